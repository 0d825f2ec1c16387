"""Holds the emulator to what a GPU did with each sample."""

import re

import numpy as np
import pytest

from layoutfuzz.emulator.ptx.control import SPECIAL_REGISTERS
from layoutfuzz.engines.emulated import run_emulated
from tests.emulator.hardware.cooperation import WRONG_CTA
from tests.emulator.hardware.operands import FLOATS
from tests.emulator.hardware.recording import FAULTY, SAMPLES, load, outcome


@pytest.fixture(scope="module")
def recorded():
    return load()


def _comparable(sample, said):
    """Each result as bits, or as numbers where the manual leaves room."""
    rows = np.frombuffer(bytes.fromhex(said["results"]), np.uint64).reshape(len(sample.results), -1)
    if sample.tolerance:
        dtype = np.dtype(FLOATS[sample.results[0].removesuffix("x2")])
        return rows.view(dtype).astype(np.float64)
    # Which NaN comes out of an f64 instruction depends on how ptxas orders the operands.
    any_nan = np.isnan(rows.view(np.float64)) & np.array([kind == "f64" for kind in sample.results])[:, None]
    return np.where(any_nan, np.uint64(0x7FF8 << 48), rows)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name[:80])
def test_the_emulator_does_what_the_gpu_did(sample, recorded):
    assert sample.digest in recorded, "this sample is new or changed: record again, as docs/emulator.md says"
    (run,) = run_emulated(sample.binary(), [sample.memory])
    ours, theirs = outcome(run), recorded[sample.digest]
    assert run.hazard is None
    assert ("fault" in ours) == ("fault" in theirs) == (sample in FAULTY)
    assert ours.get("fault") == theirs.get("fault") or sample in WRONG_CTA
    if "results" in theirs:
        ours, theirs = _comparable(sample, ours), _comparable(sample, theirs)
        if sample.tolerance:
            np.testing.assert_allclose(ours, theirs, rtol=sample.tolerance, atol=sample.tolerance)
        else:
            np.testing.assert_array_equal(ours, theirs)


def test_the_recording_holds_nothing_but_the_samples(recorded):
    assert recorded.keys() <= {sample.digest for sample in SAMPLES}


def test_every_special_register_has_a_sample():
    sampled = {name for sample in SAMPLES for name in re.findall(r"%[\w.]+", sample.ptx)}
    assert SPECIAL_REGISTERS.keys() - sampled == {"%globaltimer"}  # no two runs read the same time
