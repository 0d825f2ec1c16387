"""A wrong value must name the element that it came from."""

import ml_dtypes
import numpy as np
import pytest

from layoutfuzz.elements import Element, as_bits
from layoutfuzz.ops import Combiner, Reduce, Scan, Store
from layoutfuzz.program.data import Shuffled, Span, draw, marker, rounds_needed
from tests.support.cases import case, load, refused


def drawn(element, count, data=None):
    return draw(element, (count,), data, rounds_needed(element, count, data), np.random.default_rng(0))


@pytest.mark.parametrize("element", Element)
@pytest.mark.parametrize("count", [2, 256, 1 << 16])
def test_the_rounds_between_them_tell_every_element_apart(element, count):
    assert len(set(map(tuple, as_bits(drawn(element, count)).T.tolist()))) == count


@pytest.mark.parametrize("element", Element)
def test_no_value_looks_like_an_output_that_was_never_written(element):
    assert not (as_bits(drawn(element, 1 << 16)) == as_bits(marker(element, (1,)))).any()


@pytest.mark.parametrize("element", Element)
def test_every_bit_varies(element):
    bits = as_bits(drawn(element, 1024)).ravel()
    assert (np.bitwise_or.reduce(bits), np.bitwise_and.reduce(bits)) == ((1 << element.bits) - 1, 0)


@pytest.mark.parametrize("element", [each for each in Element if each.is_float])
def test_floats_are_normal_and_finite(element):
    sizes, limits = np.abs(drawn(element, 1 << 16).astype(np.float64)), ml_dtypes.finfo(element.dtype)
    assert float(limits.smallest_normal) <= sizes.min() <= sizes.max() <= float(limits.max)


def test_only_narrow_types_take_several_rounds():
    rounds = [rounds_needed(each, 1024, None) for each in (Element.I32, Element.FP16, Element.I8, Element.BOOL)]
    assert rounds == [1, 1, 2, 10]


def test_a_span_with_room_gives_distinct_values():
    for numbers in drawn(Element.FP16, 8, Span(-3, 4)):
        assert sorted(numbers) == list(range(-3, 5))


@pytest.mark.parametrize("count", [1, 2, 8, 512])
def test_every_bit_of_a_mask_is_on_in_one_round_and_off_in_another(count):
    for seed in range(20):
        rounds = rounds_needed(Element.BOOL, count, Span(0, 1))
        masks = draw(Element.BOOL, (count,), Span(0, 1), rounds, np.random.default_rng(seed))
        assert masks.any(axis=0).all()
        assert not masks.all(axis=0).any()


def test_a_sparse_span_limits_how_many_are_not_zero():
    assert set(np.count_nonzero(drawn(Element.I8, 512, Span(1, 3, nonzero=20)), axis=1)) == {20}


def test_shuffled_indices_are_distinct_along_their_axis():
    (indices,) = draw(Element.I32, (4, 50), Shuffled(0, 8), 1, np.random.default_rng(0))
    assert {len(set(column)) for column in indices.T} == {4}
    assert set(indices.flat) == set(range(8))


@pytest.mark.parametrize(("arguments", "field"), [((2, 1), "high"), ((0, 1 << 63), "high"), ((0, 1, 0), "nonzero")])
def test_a_span_that_cannot_be_drawn_is_refused(arguments, field):
    with refused(f"{field} is"):
        Span(*arguments)


def maximum_of(element, combiner):
    sources = ("x", "y")[: combiner.arity]
    loads = [load(name, (16, 32), element if name == "x" else Element.I32) for name in sources]
    return case(*loads, Reduce(tuple(f"m{name}" for name in sources), sources, 1, combiner), Store("mx"))


def test_a_maximum_of_bits_is_not_always_set():
    results = [values["mx"] for values in maximum_of(Element.BOOL, Combiner.MAX).rounds]
    assert set(np.concatenate(results)) == {0, 1}


@pytest.mark.parametrize("element", [Element.I32, Element.BF16])
def test_an_argmax_has_ties_to_break(element):
    rounds = maximum_of(element, Combiner.ARGMAX).rounds
    assert any(((values["x"] == values["mx"][:, None]).sum(axis=1) > 1).all() for values in rounds)


@pytest.mark.parametrize("element", [Element.I8, Element.I64])
def test_the_rounds_for_a_maximum_follow_the_usual_ones(element):
    usual, more = (maximum_of(element, combiner).rounds for combiner in (Combiner.XOR, Combiner.MAX))
    assert len(more) > len(usual)
    assert all((one["x"] == other["x"]).all() for one, other in zip(usual, more, strict=False))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("element", [Element.I32, Element.BF16])
def test_a_running_maximum_keeps_changing_and_has_winners_near_and_far(element, axis, reverse):
    shape = (256, 8) if axis == 0 else (8, 256)
    program = case(load("x", shape, element), Scan(("m",), ("x",), axis, Combiner.MAX, reverse), Store("m"))
    changes = [np.diff(as_bits(values["m"]), axis=axis) != 0 for values in program.rounds]
    liveliest = np.moveaxis(max(changes, key=np.mean), axis, 1)
    assert liveliest.mean() > 0.15
    assert max(np.diff(np.flatnonzero(row)).max(initial=0) for row in liveliest) > 32
