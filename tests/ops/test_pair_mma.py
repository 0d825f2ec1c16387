import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, NVMMAShared
from layoutfuzz.ops import Allocate, PairMma, Store
from layoutfuzz.program.data import Span
from layoutfuzz.program.features import Feature
from layoutfuzz.targets import TARGETS
from tests.support.cases import case, load, refused
from tests.support.drawing import sample_cases

DOWN, ACROSS = ((1, 0),), ((0, 1),)
FACTORS = Span(-3, 3)


def held(split):
    return Blocked((1, 4), (8, 4), (4, 1), (1, 0), split)


def product(rows=128, right_split=ACROSS, spans=(FACTORS, FACTORS)):
    return case(
        load("a", (rows, 16), Element.FP16, held(DOWN), spans[0]),
        Allocate("s0", Element.FP16, (rows, 16), NVMMAShared(32, 16, cga=DOWN), "a"),
        load("b", (16, 32), Element.FP16, held(right_split), spans[1]),
        Allocate("s1", Element.FP16, (16, 32), NVMMAShared(32, 16, cga=right_split), "b"),
        load("c", (rows, 32), Element.FP32, held(DOWN), Span(5, 5)),
        PairMma("d", "s0", "s1", Element.FP32, held(DOWN), "c"),
        Store("d"),
        warps=4,
        ctas=2,
    )


def test_it_adds_the_whole_product_to_the_start():
    assert (product(spans=(Span(2, 2), Span(-3, -3))).rounds[0].expected["out_d"] == 16 * 2 * -3 + 5).all()


def test_what_no_instruction_does_is_refused():
    with refused("no instruction makes 32 x 32"):
        product(rows=64)
    with refused("must split its columns"):
        product(right_split=((0, 0),))
    with refused("tensor memory, which sm90 lacks"):
        product().check_target(TARGETS["sm90"])


@pytest.mark.parametrize("rows", [128, 256])
def test_it_passes(bench, rows):
    if Feature.PAIR_PRODUCTS not in bench.setup("sm100").features:
        pytest.skip("this Triton has no products over pairs of CTAs")
    bench.assert_passes(product(rows), "sm100")


def test_it_is_drawn_for_one_pair_and_for_two():
    drawn = sample_cases(150, "sm100", operations=("mma",))
    assert {each.num_ctas for each in drawn if any(isinstance(step, PairMma) for step in each.steps)} == {2, 4}
