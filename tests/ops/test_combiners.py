"""What makes a reduction or scan a sharp test: an exact result, which any slip in the operands changes."""

import numpy as np
import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Combiner, Reduce
from layoutfuzz.ops.combiners import exact_span
from layoutfuzz.program.data import draw
from tests.support.cases import case, evaluate, load, refused

TRIALS, LENGTH = 400, 8
ORDERED = [combiner for combiner in Combiner if not combiner.commutes]


def operands(combiner):
    random = np.random.default_rng(0)
    return tuple(draw(Element.I32, (LENGTH,), None, TRIALS, random) for _ in range(combiner.arity))


def total(combiner, rows, order=range(LENGTH)):
    return np.stack([each[:, -1] for each in combiner.accumulate(tuple(each[:, order] for each in rows), 1)])


def noticed(combiner, order):
    """In what share of trials the result changes when the operands come in `order`."""
    rows = operands(combiner)
    return (total(combiner, rows) != total(combiner, rows, order)).any(0).mean()


@pytest.mark.parametrize("combiner", Combiner)
@pytest.mark.parametrize("cut", [1, 3, 7])
def test_grouping_does_not_matter(combiner, cut):
    rows = operands(combiner)
    halves = np.stack([total(combiner, rows, range(cut)), total(combiner, rows, range(cut, LENGTH))], -1)
    assert np.array_equal(total(combiner, tuple(halves), range(2)), total(combiner, rows))


@pytest.mark.parametrize("combiner", [Combiner.SUM, Combiner.XOR, *ORDERED])
def test_a_lost_or_doubled_operand_is_noticed(combiner):
    assert noticed(combiner, [0, 1, 2, 4, 5, 6, 7]) > 0.99
    assert noticed(combiner, [0, 1, 2, 3, 3, 4, 5, 6, 7]) > 0.99


@pytest.mark.parametrize("combiner", Combiner)
def test_a_swap_is_noticed_by_just_those_that_do_not_commute(combiner):
    share = noticed(combiner, [0, 1, 2, 4, 3, 5, 6, 7])
    assert share == 0 if combiner.commutes else share > 0.6


@pytest.mark.parametrize("element", [Element.FP16, Element.BF16, Element.FP32, Element.FP64, Element.I8, Element.U16])
@pytest.mark.parametrize("length", [2, 64, 4096])
def test_sums_of_an_exact_span_neither_round_nor_overflow_in_any_order(element, length):
    random = np.random.default_rng(0)
    (numbers,) = draw(element, (length,), exact_span(element, length), 1, random)
    assert numbers.any()
    # In sorted order the partial sums stray the furthest.
    for ordered in (sorted(numbers), sorted(numbers, reverse=True)):
        running, exact = element.dtype.type(0), 0
        for number in ordered:
            running, exact = running + number, exact + int(number)
            assert int(running) == exact


@pytest.mark.parametrize(
    ("element", "numbers", "checks", "message"),
    [
        (Element.FP16, [2048, 1], False, "could round or overflow"),
        (Element.FP32, [0.5, 1], False, "could round or overflow"),
        (Element.I8, [100, 100], True, "could round or overflow"),
        (Element.FP32, [np.nan, 1], False, "a NaN"),
    ],
)
def test_data_whose_sum_depends_on_the_order_is_refused(element, numbers, checks, message):
    with refused("steps[1]", message):
        evaluate(case(load("x", (2,), element), Reduce(("y",), ("x",), 0), overflow_checks=checks), in_x=numbers)


def test_unchecked_integer_sums_wrap():
    assert evaluate(case(load("x", (2,), Element.I8), Reduce(("y",), ("x",), 0)), in_x=[100, 100])["y"] == -56
