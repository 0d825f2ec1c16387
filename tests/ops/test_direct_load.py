import pytest

from layoutfuzz.elements import Element
from layoutfuzz.emulator.pending import IN_FLIGHT
from layoutfuzz.layouts import Blocked, Swizzled
from layoutfuzz.ops import Allocate, AsyncWait, DirectLoad, SharedLoad, Store
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.targets import TARGETS
from tests.support.cases import case, load, refused

SHAPE, COLUMNS = (16, 32), Blocked((1, 1), (16, 4), (1, 2), (0, 1))


def direct(run=1, flaw=None, layout=None, **options):
    source = load("x", SHAPE, layout=layout or Blocked((1, run), (2 * run, 32 // run), (2, 1), (1, 0)))
    copy = Allocate("s", Element.I32, SHAPE, Swizzled(4, 1, 4, (1, 0))), DirectLoad("s", "x", **options)
    return case(source, *copy, AsyncWait("s", flaw=flaw), SharedLoad("y", "s", COLUMNS), Store("y"), warps=2)


@pytest.mark.parametrize("by_offsets", [False, True])
def test_each_wave_fills_its_run(bench, by_offsets):
    bench.assert_passes(direct(run=4, by_offsets=by_offsets), "gfx950")
    bench.assert_passes(direct(masked=True, by_offsets=by_offsets), "gfx942")


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_a_read_before_the_wait_is_a_race(bench, target):
    assert bench.check(direct(flaw=Flaw.HIGH_COUNT), target).failure.symptom == IN_FLIGHT


def test_what_hardware_cannot_do_is_refused():
    with refused("each wave must fill one run"):
        direct(layout=COLUMNS)
    with refused("loads of 16 bytes, which gfx942 lacks"):
        direct(run=4).check_target(TARGETS["gfx942"])
