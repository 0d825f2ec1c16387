"""Runs a few lines of PTX, in the frame that the hardware samples use."""

import numpy as np

from layoutfuzz.engines.emulated import run_emulated
from tests.emulator.hardware.sample import Sample

CLUSTER_SYNC = "barrier.cluster.arrive; barrier.cluster.wait;"


def run(body, results=1, **settings):
    sample = Sample(f"mov.b32 d0, 0; {body}", results=("b32",) * results, **settings)
    (done,) = run_emulated(sample.binary(), [sample.memory])
    return done


def outputs(body, results=1, **settings):
    """A row for each result of a kernel that must run cleanly."""
    done = run(body, results, **settings)
    assert (done.fault, done.hazard) == (None, None)
    return done.memory["results"].view(np.uint64).reshape(results, -1).tolist()


def only(thread, instruction):
    return f"setp.eq.u32 p0, thread, {thread}; @p0 {instruction};"
