import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMA, Blocked, DotOperand, Slice
from layoutfuzz.ops import Convert, Store
from layoutfuzz.program.features import Feature
from tests.support.cases import blocked, case, evaluate, load, refused

MMA = NVMMA((2, 0), (2, 2), (16, 8))


def converted(shape, source, result, element=Element.I32, **options):
    return case(load("x", shape, element, source), Convert("y", "x", result), Store("y", copies=True), **options)


def test_it_changes_the_layout_and_no_value():
    program = converted((4,), blocked(1), blocked(1, per_thread=2))
    assert evaluate(program, in_x=[5, 6, 7, 8])["y"].tolist() == [5, 6, 7, 8]
    assert program.scope.tensor("y").layout == blocked(1, per_thread=2)


def test_a_conversion_between_equal_layouts_is_not_counted():
    assert converted((4,), blocked(1), blocked(1)).tested_steps == []
    assert len(converted((4,), blocked(1), blocked(1, per_thread=2)).tested_steps) == 1


def test_only_a_move_between_ctas_needs_that_feature():
    split, repeated = blocked(1, cga=((1,),)), blocked(1, cga=((0,),))
    assert Feature.CROSS_CTA_CONVERT in converted((64,), repeated, split, ctas=2).needs
    assert Feature.CROSS_CTA_CONVERT not in converted((64,), split, split, ctas=2).needs


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (blocked(2), "2 entries"),
        (blocked(1, warps=2), "2 warps"),
        (Blocked((1,), (64,), (1,), (0,)), "64 lanes"),
        (blocked(1, cga=((1,),)), "2 CTAs"),
    ],
)
def test_the_layout_must_suit_the_tensor_and_the_launch(layout, message):
    with refused("steps[1]", message):
        converted((64,), blocked(1), layout)


@pytest.mark.parametrize(
    ("element", "shape", "source", "result"),
    [
        (Element.FP16, (32, 16), MMA, DotOperand(0, MMA, 2)),
        (Element.BOOL, (16,), Slice(0, MMA), blocked(1, warps=4)),
        (Element.FP8E5, (16, 8), DotOperand(1, MMA, 4), blocked(2, warps=4)),
        (Element.POINTER, (8, 1), blocked(2, warps=4), MMA),
    ],
)
def test_it_passes_when_compiled(bench, element, shape, source, result):
    bench.assert_passes(converted(shape, source, result, element, warps=4))
