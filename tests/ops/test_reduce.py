import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMA, Slice
from layoutfuzz.ops import Combiner, ExpandDims, Reduce, Store
from layoutfuzz.ops.combiners import exact_span
from layoutfuzz.program.data import Span
from layoutfuzz.program.features import Feature
from layoutfuzz.program.types import ScalarType, TensorType
from tests.support.cases import blocked, case, evaluate, load, refused

MMA = NVMMA((2, 0), (2, 2), (16, 8))


@pytest.mark.parametrize(
    ("combiner", "axis", "expected"),
    [
        (Combiner.SUM, 0, [7, 12]),
        (Combiner.SUM, 1, [10, 9]),
        (Combiner.SUM, None, 19),
        (Combiner.MAX, 0, [6, 9]),
        (Combiner.XOR, 1, [8, 5]),
    ],
)
def test_worked_examples(combiner, axis, expected):
    program = case(load("x", (2, 2)), Reduce(("y",), ("x",), axis, combiner))
    assert evaluate(program, in_x=[[1, 9], [6, 3]])["y"].tolist() == expected


def test_argmax_gives_a_tie_to_the_lower_index():
    program = case(load("x", (4,)), load("i", (4,)), Reduce(("y", "j"), ("x", "i"), 0, Combiner.ARGMAX))
    values = evaluate(program, in_x=[7, 3, 7, 7], in_i=[5, 0, 2, 4])
    assert (values["y"], values["j"]) == (7, 2)


def test_the_result_is_a_slice_and_then_a_scalar():
    types = case(load("x", (2, 4)), Reduce(("y",), ("x",), 0), Reduce(("z",), ("y",), 0)).scope.types
    assert types["y"] == TensorType(Element.I32, (4,), Slice(0, blocked(2)))
    assert types["z"] == ScalarType(Element.I32)


@pytest.mark.parametrize(("axis", "crosses"), [(0, True), (1, False), (None, True)])
def test_only_a_reduction_across_ctas_needs_that_feature(axis, crosses):
    program = case(load("x", (2, 4), layout=blocked(2, cga=((1, 0),))), Reduce(("y",), ("x",), axis), ctas=2)
    assert (Feature.CROSS_CTA_REDUCE in program.needs) == crosses


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Reduce(("y",), ("x",), 1), "axis is 1"),
        (Reduce(("y",), ("x",), -1), "axis is -1"),
        (Reduce(("y",), ("x",), 0, Combiner.TWIST), "may swap its operands"),
        (Reduce(("y",), ("f",), 0, Combiner.XOR), "cannot take fp32"),
        (Reduce(("y",), ("x",), 0, Combiner.ARGMAX), "argmax has 2"),
        (Reduce(("y", "z"), ("f", "x"), 0, Combiner.ARGMAX), "one shape and layout"),
    ],
)
def test_misuse_is_refused(step, message):
    with refused("steps[2]", message):
        case(load("x", (4,)), load("f", (8,), Element.FP32), step)


@pytest.mark.parametrize(
    ("element", "combiner", "axis", "checks"),
    [
        (Element.FP16, Combiner.SUM, 0, False),
        (Element.I32, Combiner.SUM, None, True),
        (Element.BF16, Combiner.MAX, 1, False),
        (Element.BOOL, Combiner.XOR, 1, False),
    ],
)
def test_it_passes_when_compiled(bench, element, combiner, axis, checks):
    span = exact_span(element, 32 * 16) if combiner.adds else None
    steps = load("x", (32, 16), element, MMA, span), Reduce(("y",), ("x",), axis, combiner), Store("y", copies=True)
    bench.assert_passes(case(*steps, warps=4, overflow_checks=checks))


def test_argmax_passes_when_compiled_and_expanded_again(bench):
    loads = load("x", (32, 16), Element.FP32, MMA, Span(0, 3)), load("i", (32, 16), layout=MMA)
    steps = Reduce(("y", "j"), ("x", "i"), 1, Combiner.ARGMAX), Store("y"), ExpandDims("k", "j"), Store("k")
    bench.assert_passes(case(*loads, *steps, warps=4))
