from math import prod

import pytest
from hypothesis import given
from hypothesis import strategies as st
from triton.experimental.gluon import language as gl

from layoutfuzz.errors import BadInput
from layoutfuzz.layouts import Padded
from layoutfuzz.strategies import cases, distributed_layouts, layout_pairs, shapes, shared_layouts
from layoutfuzz.targets import TARGETS


def assert_is_gluon(layout):
    made = layout.to_gluon()
    assert type(made) is getattr(gl, layout.constructor)
    assert made == eval(layout.source(), {"gl": gl})
    assert made.mangle()


@given(st.data(), shapes(), st.sampled_from([1, 4, 32]))
def test_distributed_layouts_suit_the_shape_and_the_warps(data, shape, num_warps):
    alone = data.draw(distributed_layouts(shape, num_warps=num_warps))
    for layout in (alone, *data.draw(layout_pairs(shape, num_warps=num_warps))):
        assert_is_gluon(layout)
        linear = layout.linear(shape)
        assert (len(linear.lane), 1 << len(linear.warp), linear.block) == (5, num_warps, ())


@given(st.data(), shapes(), st.sampled_from(["i8", "fp16", "fp64"]))
def test_shared_layouts_give_each_element_a_place(data, shape, element):
    layout = data.draw(shared_layouts(shape, element=element))
    assert_is_gluon(layout)
    assert sorted(layout.offsets(shape).flat) == list(range(prod(shape)))


def test_a_padded_layout_split_over_ctas_is_spelt_as_this_release_wants():
    assert_is_gluon(Padded(((2, 2),), ((1,), (2,)), ((4,),), (8,)))


@given(shapes(rank=3, max_elements=100))
def test_shapes_keep_to_their_limits(shape):
    assert len(shape) == 3
    assert prod(shape) <= 100


@given(cases("a100", ["scan"]))
def test_cases_keep_to_their_target_and_operations(case):
    case.check_target(TARGETS["sm80"])
    assert "scan" in case.operations


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: shapes(rank=0), "rank is 0"),
        (lambda: shapes(max_elements=0), "max_elements is 0"),
        (lambda: distributed_layouts([3]), "power of two"),
        (lambda: distributed_layouts([4], num_warps=64), "num_warps is 64"),
        (lambda: layout_pairs([4], target="sm91"), "did you mean sm90"),
        (lambda: shared_layouts([4], element="float16"), "unknown element"),
        (lambda: shared_layouts([4], element="bool"), "unknown element"),
        (lambda: cases(operations=["covert"]), "did you mean convert"),
    ],
)
def test_bad_arguments_are_refused_before_any_draw(make, message):
    with pytest.raises(BadInput, match=message):
        make()
