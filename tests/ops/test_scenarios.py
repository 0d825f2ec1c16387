"""The hazards for which Triton tests its own sanitizer, and its copy of scales, as cases of ours.

Each is a function of a flaw: with none it must pass, and with one it must be reported.
"""

from dataclasses import replace

import numpy as np
import pytest

from layoutfuzz.elements import Element
from layoutfuzz.emulator.pending import IN_FLIGHT
from layoutfuzz.layouts import Blocked, SharedLinear, TensorScales
from layoutfuzz.ops import (
    Allocate,
    AsyncCopy,
    AsyncWait,
    IndexView,
    Mma,
    SharedStore,
    Store,
    TensorMma,
    TmaLoad,
    TmaStore,
    TmemAllocate,
    TmemCells,
    TmemCopy,
    TmemLoad,
    TmemStore,
)
from layoutfuzz.program.flaws import Flaw
from tests.support.asynchronous import FP16, ROWS, SWIZZLED, TILE, read_back, wgmma
from tests.support.blackwell import BY_ROW, FP32, SUMS, accumulator, factors, read_sums, tma_to_product
from tests.support.cases import case, evaluate, load, unswizzled


def two_stages(layout=SWIZZLED):
    return Allocate("s", Element.I32, (2, *TILE), layout), IndexView("v0", "s", 0), IndexView("v1", "s", 1)


def tma_in(number, buffer, flaw=None, extent=TILE):
    return TmaLoad(number, buffer, extent, (0, 0), fenced=True, flaw=flaw)


def tma_twice(flaw):
    """Triton's own form neither expects the second copy's bytes nor waits for its phase. Here it does both."""
    buffer = Allocate("s", Element.I32, TILE, SWIZZLED)
    return case(buffer, tma_in(0, "s", flaw), tma_in(1, "s"), TmaStore(2, "s", TILE, (0, 0)), warps=4)


def tma_to_two_stages(flaw):
    rounds = tma_in(0, "v0"), tma_in(1, "v1", flaw), tma_in(2, "v0"), tma_in(3, "v1")
    return case(*two_stages(), *rounds, TmaStore(4, "v0", TILE, (0, 0)), warps=4)


def copy_again(flaw):
    """The last copy brings the very bytes that the first did, and is a race all the same."""
    first = AsyncCopy("v0", "x"), AsyncCopy("v1", "x"), AsyncWait("v0", flaw=flaw)
    again = AsyncCopy("v0", "x"), AsyncWait("v1"), AsyncWait("v0")
    return case(load("x", TILE, layout=ROWS), *two_stages(unswizzled(2)), *first, *again, *read_back("v0"), warps=4)


def after_tcgen05(*access):
    def make(flaw):
        return case(*factors(), *accumulator(), TensorMma("s0", "s1", "t", commits=True, flaw=flaw), *access, warps=4)

    return make


def wgmma_times(times):
    def make(flaw):
        program = wgmma(is_async=True)
        steps = (replace(step, times=times, flaw=flaw) if isinstance(step, Mma) else step for step in program.steps)
        return replace(program, steps=tuple(steps))

    return make


def two_accumulators(flaws, touched):
    """A last product is waited for, so that nothing is in flight at the end."""
    products = (TensorMma("s0", "s1", name, flaw=flaw) for name, flaw in zip(("t0", "t1"), flaws, strict=True))
    memories = *accumulator("t0", "c0"), *accumulator("t1", "c1")
    return case(*factors(), *memories, *products, TmemStore(touched, "c0"), TensorMma("s0", "s1", "t1"), warps=4)


SCENARIOS = {
    "TMA twice to one buffer": ("sm90", tma_twice, Flaw.NO_WAIT),
    "TMA to two stages in turn": ("sm90", tma_to_two_stages, Flaw.NO_WAIT),
    "cp.async to a stage again": ("sm80", copy_again, Flaw.HIGH_COUNT),
    "TMA to an operand of tcgen05": ("sm100", after_tcgen05(tma_in(0, "s0", extent=SUMS), *read_sums()), Flaw.NO_WAIT),
    "a store to an operand of tcgen05": (
        "sm100",
        after_tcgen05(load("z", SUMS, FP16, ROWS), SharedStore("s0", "z"), *read_back("s0")),
        Flaw.NO_WAIT,
    ),
    "a load of tcgen05's accumulator": ("sm100", after_tcgen05(*read_sums()), Flaw.NO_WAIT),
    "a store to tcgen05's accumulator": (
        "sm100",
        after_tcgen05(load("z", SUMS, FP32, BY_ROW), TmemStore("t", "z")),
        Flaw.NO_WAIT,
    ),
    "a store to an operand of wgmma": ("sm90", wgmma_times(1), Flaw.HIGH_COUNT),
    "the same, after the first of two": ("sm90", wgmma_times(2), Flaw.HIGH_COUNT),
    "the second of two accumulators": ("sm100", lambda flaw: two_accumulators((None, flaw), "t1"), Flaw.NO_WAIT),
    "a ring that tcgen05 reads": ("sm100", lambda flaw: tma_to_product("sm100", flaw=flaw), Flaw.EARLY_RELEASE),
    "a ring that wgmma reads": ("sm90", lambda flaw: tma_to_product("sm90", 1, flaw=flaw), Flaw.EARLY_RELEASE),
}


@pytest.mark.parametrize("name", SCENARIOS)
def test_the_correct_form_passes_and_the_broken_one_is_reported(bench, name):
    target, make, flaw = SCENARIOS[name]
    bench.assert_passes(make(None), target)
    failure = bench.check(make(flaw), target).failure
    # The race may have done its harm, and then the wrong value is reported with it.
    assert failure.kind in ("race", "wrong-result")
    assert IN_FLIGHT in failure.detail


@pytest.mark.parametrize("flaws", [(Flaw.NO_WAIT, None), (None, Flaw.NO_WAIT)])
def test_a_commit_covers_earlier_products_and_owes_nothing_to_later_ones(bench, flaws):
    bench.assert_passes(two_accumulators(flaws, "t0"), "sm100")


def test_a_barrier_that_no_product_reports_to_is_a_deadlock(bench):
    assert bench.check(after_tcgen05(*read_sums())(Flaw.WRONG_BARRIER), "sm100").failure.symptom == "deadlock"


def test_a_copy_of_scales_gives_each_warp_the_same_rows(bench):
    shape, (rows, columns) = (64, 16), TensorScales().bases((64, 16))
    layout = SharedLinear((*columns[:4], *rows[:5], *columns[4:]))
    buffer = load("x", shape, Element.I8, ROWS), Allocate("s", Element.I8, shape, layout, "x")
    copied = TmemAllocate("t", Element.I8, shape, TensorScales()), TmemCopy("t", "s"), TmemCells("u", "t")
    program = case(*buffer, *copied, TmemLoad("y", "u", Blocked((1, 32), (32, 1), (4, 1), (0, 1))), Store("y"), warps=4)
    cells = evaluate(program, in_x=np.arange(64).repeat(16))["y"]
    assert cells[[3, 35, 67, 99], :8].tolist() == [[3] * 4 + [35] * 4] * 4
    bench.assert_passes(program, "sm100")
    assert "warpx4.32x128b" in bench.binary(program, "sm100").assembly
