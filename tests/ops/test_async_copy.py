import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Allocate, AsyncCopy, AsyncWait, Call
from layoutfuzz.targets import TARGETS
from tests.support.asynchronous import ROWS, TILE, copies, read_back
from tests.support.cases import case, load, refused, unswizzled


def started(element=Element.I32):
    return load("x", TILE, element, ROWS), Allocate("s", element, TILE, unswizzled(2)), AsyncCopy("s", "x")


@pytest.mark.parametrize("masked", [False, True])
def test_copies_pass(bench, masked):
    bench.assert_passes(copies(masked), "sm80")


def test_a_wait_lets_later_copies_go_on():
    kernel = copies().kernel(frozenset()).body
    assert kernel.index("wait_group(1)") < kernel.index("s0.load") < kernel.index("wait_group(0)")


def test_masked_elements_become_zero():
    (values,) = copies(masked=True).rounds[:1]
    assert (values.expected["out_y0"] == values.inputs["in_x0"] * values.inputs["mask_to_s0_x0"]).all()


def test_a_program_that_would_race_is_no_case():
    with refused("in flight"):
        assert case(*started(), *read_back("s"), AsyncWait("s"), warps=4).rounds
    for rest in ((), (Call(read_back("s")), AsyncWait("s"))):
        with refused("does not wait"):
            case(*started(), *rest, warps=4)


def test_what_cp_async_cannot_do_is_refused():
    with refused("4 bytes in a row"):
        case(*started(Element.I16), AsyncWait("s"), warps=4)
    with refused("cp.async, which gfx1100 lacks"):
        copies().check_target(TARGETS["gfx1100"])
