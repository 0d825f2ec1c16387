"""Holds the emulator to what a GPU did with each sample."""

import re

import numpy as np
import pytest

from layoutfuzz.emulator.ptx.control import SPECIAL_REGISTERS
from layoutfuzz.emulator.ptx.decoder import decode_ptx
from layoutfuzz.emulator.ptx.table import TABLE
from layoutfuzz.engines.emulated import run_emulated
from tests.emulator.hardware.cooperation import FAULTS, WRONG_CTA
from tests.emulator.hardware.recording import SAMPLES, load, outcome

# By instruction and modifier; None stands for the whole instruction. test_later_targets.py has these.
NOT_ON_SM90 = "needs sm100 or later"
UNRECORDED = {
    ("ldmatrix.m16n16.trans", None): NOT_ON_SM90,
    ("stmatrix.m16n8.trans", None): NOT_ON_SM90,
    ("redux.sync", "NaN"): NOT_ON_SM90,
    ("ld", "v8"): NOT_ON_SM90,
    ("st", "v8"): NOT_ON_SM90,
}
# What ordinary kernels and their maths library use. test_ordinary_instructions.py holds these to the manual.
FROM_THE_MANUAL = "not recorded yet"
UNRECORDED |= {
    (name, None): FROM_THE_MANUAL
    for names in (
        "add.cc addc sub.cc subc mad.lo.cc madc.lo mad.hi.cc madc.hi fma.rz fma.rm fma.rp cvt.sat testp",
        "ld.local st.local cvta.param createpolicy.fractional",
    )
    for name in names.split()
}
UNRECORDED |= {(name, "L2::cache_hint"): FROM_THE_MANUAL for name in ("ld", "st")}
# These were held to a GPU in whole programs, whose outputs NumPy predicts; tests/ops runs such programs.
IN_WHOLE_PROGRAMS = ("cp.async", "fence.proxy", "mbarrier", "tensormap", "mma", "wgmma", "setmaxnreg", "__case")
IN_WHOLE_PROGRAMS += ("fence.mbarrier_init", "st.async")
UNRECORDED |= {("fence", order): "has no effect here" for order in ("acquire", "release")}
ON_BLACKWELL = ("tcgen05",)  # no GPU has checked these


@pytest.fixture(scope="module")
def recorded():
    return load()


def _comparable(sample, said):
    """Each result as bits, or as numbers where the manual leaves room."""
    rows = np.frombuffer(bytes.fromhex(said["results"]), np.uint64).reshape(len(sample.results), -1)
    if sample.tolerance:
        return rows.astype(np.uint32).view(np.float32)
    # Which NaN comes out of an f64 instruction depends on how ptxas orders the operands.
    any_nan = np.isnan(rows.view(np.float64)) & np.array([kind == "f64" for kind in sample.results])[:, None]
    return np.where(any_nan, np.uint64(0x7FF8 << 48), rows)


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name[:80])
def test_the_emulator_does_what_the_gpu_did(sample, recorded):
    assert sample.digest in recorded, "this sample is new or changed: record again, as docs/emulator.md says"
    (run,) = run_emulated(sample.binary(), [sample.memory])
    ours, theirs = outcome(run), recorded[sample.digest]
    assert run.hazard is None
    assert ("fault" in ours) == ("fault" in theirs) == (sample in FAULTS)
    assert ours.get("fault") == theirs.get("fault") or sample in WRONG_CTA
    if "results" in theirs:
        ours, theirs = _comparable(sample, ours), _comparable(sample, theirs)
        if sample.tolerance:
            np.testing.assert_allclose(ours, theirs, rtol=sample.tolerance, atol=sample.tolerance)
        else:
            np.testing.assert_array_equal(ours, theirs)


def test_the_recording_holds_nothing_but_the_samples(recorded):
    assert recorded.keys() <= {sample.digest for sample in SAMPLES}


def test_every_instruction_and_modifier_has_a_sample_or_a_reason():
    used = {
        (operation.definition, modifier)
        for sample in SAMPLES
        for operation in decode_ptx(sample.ptx).operations
        for modifier in (None, *operation.modifiers)
    }
    missing = set()
    for definition in (each for definitions in TABLE.values() for each in definitions):
        wanted = definition.allowed if (definition, None) in used else [None]
        missing |= {(definition.name, modifier) for modifier in wanted if (definition, modifier) not in used}
    assert {each for each in missing if not each[0].startswith(IN_WHOLE_PROGRAMS + ON_BLACKWELL)} == UNRECORDED.keys()


def test_every_special_register_has_a_sample():
    sampled = {name for sample in SAMPLES for name in re.findall(r"%[\w.]+", sample.ptx)}
    assert SPECIAL_REGISTERS.keys() - sampled == {"%globaltimer"}  # no two runs read the same time
