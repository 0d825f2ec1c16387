"""Faults planted in Triton's real LLVM IR must be caught, and the cross-lane paths must be the ones that run."""

import re
from dataclasses import replace

import pytest

from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.verdicts import judge
from layoutfuzz.elements import Element
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.layouts import AMDMFMA, AMDWMMA, Blocked, DotOperand, Linear, Swizzled
from layoutfuzz.ops import Allocate, Combiner, Convert, Load, Reduce, SharedLoad, Store
from layoutfuzz.outcome import EMULATOR, Kind
from tests.support.bench import Bench
from tests.support.cases import case

MFMA = AMDMFMA(3, (16, 16, 16), False, (2, 2))
WMMA = AMDWMMA(3, False, (1, 1), (16, 16, 64))
ACROSS_WAVES = case(
    Load("x", Element.I32, (32, 32), MFMA),
    Convert("y", "x", Blocked((1, 4), (8, 8), (4, 1), (1, 0))),
    Store("y"),
    warps=4,
)


def reduction(lanes, rows=1):
    layout = Blocked((1, 1), (rows, lanes // rows), (1, 1), (1, 0))
    return case(Load("x", Element.I32, (2, lanes), layout), Reduce(("y",), ("x",), 1, Combiner.XOR), Store("y"))


def traded(lane_bit):
    """A conversion in which the one register bit and one lane bit change places."""
    lanes = [(2 << bit,) for bit in range(6)]
    source = Linear(((1,),), tuple(lanes), (), (), (128,))
    register, lanes[lane_bit] = lanes[lane_bit], (1,)
    result = Linear((register,), tuple(lanes), (), (), (128,))
    return case(Load("x", Element.I32, (128,), source), Convert("y", "x", result), Store("y"))


def staged(element, parent, lanes):
    """The second operand, from a buffer in which N is contiguous."""
    source = Load("x", element, (64, 32), Blocked((1, 4), (lanes // 8, 8), (1, 1), (1, 0)))
    buffer = Allocate("s", element, (64, 32), Swizzled(1, 1, 1, (1, 0)), "x")
    return case(source, buffer, SharedLoad("y", "s", DotOperand(1, parent, 8)), Store("y"))


def failure_of(program, binary):
    runs = run_emulated(binary, [initial_memory(values) for values in program.rounds])
    return judge(EMULATOR, program.rounds, runs, {})


def planted(binary, pattern, replacement, count=1):
    assembly, found = re.subn(pattern, replacement, binary.assembly, count=count)
    assert found
    return replace(binary, assembly=assembly)


@pytest.mark.parametrize(
    ("target", "program", "intrinsic"),
    [
        ("gfx942", reduction(64), "update.dpp"),
        ("gfx942", reduction(64, rows=2), "ds.bpermute"),
        ("gfx950", traded(4), "permlane16.swap"),
        ("gfx950", traded(5), "permlane32.swap"),
        ("gfx1100", reduction(32), "permlanex16"),
        ("gfx950", staged(Element.FP16, replace(MFMA, warps_per_cta=(1, 1)), 64), "ds.read.tr16.b64"),
        ("gfx950", staged(Element.I8, replace(MFMA, warps_per_cta=(1, 1)), 64), "ds.read.tr8.b64"),
        ("gfx1250", staged(Element.FP16, WMMA, 32), "ds.load.tr16.b128"),
        ("gfx1250", staged(Element.I8, WMMA, 32), "ds.load.tr8.b64"),
    ],
)
def test_tritons_use_of_an_intrinsic_gives_numpys_answer(bench, target, program, intrinsic):
    binary = bench.binary(program, target)
    assert f"@llvm.amdgcn.{intrinsic}" in binary.assembly
    assert failure_of(program, binary) is None


def test_a_changed_shuffle_lane(bench):
    program = traded(5)
    binary = bench.binary(program, "gfx942")
    assert failure_of(program, binary) is None
    wrong = planted(binary, r"  (%\S+ = .*ds\.bpermute\(i32) (%[\w.]+)", r"  %wrong = xor i32 \2, 4\n  \1 %wrong")
    assert failure_of(program, wrong).kind is Kind.WRONG_RESULT


def test_a_changed_dpp_control(bench):
    program = reduction(64)
    wrong = planted(bench.binary(program, "gfx942"), r"(call i32 @llvm.amdgcn.update.dpp.*, i32) 273,", r"\1 274,")
    assert failure_of(program, wrong).kind is Kind.WRONG_RESULT


@pytest.mark.parametrize(
    ("bit", "symptom"), [(64, "wrong output"), (1, "misaligned address"), (1 << 15, "out-of-bounds access")]
)
def test_a_changed_address_bit(bench, bit, symptom):
    flipped = (
        r"  %number = ptrtoint ptr addrspace(3) \2 to i32\n"
        rf"  %flipped = xor i32 %number, {bit}\n"
        r"  %wrong = inttoptr i32 %flipped to ptr addrspace(3)\n  \1 %wrong"
    )
    wrong = planted(bench.binary(ACROSS_WAVES, "gfx942"), r"  (%\S+ = load .*, ptr addrspace\(3\)) (%[\w.]+)", flipped)
    assert failure_of(ACROSS_WAVES, wrong).symptom == symptom


def test_a_removed_barrier(bench):
    binary = bench.binary(ACROSS_WAVES, "gfx942")
    assert failure_of(ACROSS_WAVES, binary) is None
    wrong = planted(binary, r"  .*call void @llvm.amdgcn.s.barrier\(\).*\n", "", count=0)
    assert failure_of(ACROSS_WAVES, wrong).kind is Kind.RACE


def test_poison_in_place_of_a_stored_value(bench):
    wrong = planted(bench.binary(ACROSS_WAVES, "gfx942"), r"(store <\d+ x i32>) %[\w.]+", r"\1 poison")
    assert failure_of(ACROSS_WAVES, wrong).symptom == "use of poison or undef"


@pytest.mark.slow
def test_the_swizzles_that_only_older_releases_emit_give_numpys_answer():
    program = reduction(64, rows=2)
    with Bench("3.6.0") as old:
        binary = old.binary(program, "gfx942")
    assert "@llvm.amdgcn.ds.swizzle" in binary.assembly
    assert failure_of(program, binary) is None
