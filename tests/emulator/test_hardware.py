"""Holds the emulator to what a GPU did with each sample."""

import re
from fnmatch import fnmatchcase

import numpy as np
import pytest

from layoutfuzz.emulator.ptx.control import SPECIAL_REGISTERS
from layoutfuzz.emulator.ptx.decoder import decode_ptx
from layoutfuzz.emulator.ptx.table import TABLE, expand
from layoutfuzz.engines.emulated import run_emulated
from tests.emulator.hardware.cooperation import WRONG_CTA
from tests.emulator.hardware.operands import FLOATS
from tests.emulator.hardware.recording import FAULTY, SAMPLES, load, outcome

# Patterns of an instruction and a modifier or its types. test_later_targets.py and test_products.py have these.
NOT_ON_SM90 = (
    "<add,sub,mul,fma> <f32x2,f32.f16,f32.bf16>",
    "<ld,st> v8",
    "redux <f32,abs,NaN>",
    "cvt <*e2m1*,*ue8m0*,bf16x2.e*,e*.bf16x2>",
    "mma <block_scale,kind::*,scale_vec::*,m16n8k64,*.ue*>",
    "<ldmatrix,stmatrix> <b8,m16n16,m16n8>",
    "cp <cta_group::*,tile::*>",
    "<tcgen05,clusterlaunchcontrol> *",
    "mov b128",
)
# These were held to a GPU in whole programs, whose outputs NumPy predicts; tests/ops runs such programs.
IN_WHOLE_PROGRAMS = (
    "wgmma m64n*",
    "st <async,mbarrier::complete_tx::bytes>",
    "cp multicast::cluster",
    "<setmaxnreg,__case> *",
)
PRINTS = ("__vprintf *",)  # a recording keeps no text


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
    (run,) = run_emulated(sample.binary(), [sample.launch])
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


def _features(stem, modifiers, types):
    return {f"{stem} {word}" for word in (*modifiers, ".".join(kind.name for kind in types))}


def test_every_modifier_and_type_of_every_instruction_has_a_sample_or_a_reason():
    operations = (each for sample in SAMPLES for each in decode_ptx(sample.ptx).operations)
    missing = set()
    for stem, definitions in TABLE.items():
        for each in definitions:
            for types, forms in each.forms.items():
                missing |= _features(stem, each.allowed.union(*forms), types)
    missing.difference_update(*(_features(each.stem, each.modifiers, each.types) for each in operations))
    reasons = [each for pattern in (*NOT_ON_SM90, *IN_WHOLE_PROGRAMS, *PRINTS) for each in expand(pattern)]
    assert {each for each in missing if not any(fnmatchcase(each, reason) for reason in reasons)} == set()


def test_every_special_register_has_a_sample():
    sampled = {name for sample in SAMPLES for name in re.findall(r"%[\w.]+", sample.ptx)}
    assert SPECIAL_REGISTERS.keys() - sampled == {"%globaltimer"}  # no two runs read the same time
