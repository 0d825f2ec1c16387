from dataclasses import replace

import pytest

from layoutfuzz.layouts import Blocked, Linear
from layoutfuzz.layouts.bases import cga_for, dimension, span, split_over_ctas

EXAMPLE = Linear(((1,),), ((2,), (0,), (4,)), ((0,),), (), (8,))


def test_a_holder_is_found_for_every_copy():
    assert EXAMPLE.holder(7) == {"register": 1, "lane": 5, "warp": 0, "block": 0}
    assert EXAMPLE.holder(7, copy=3) == {"register": 1, "lane": 7, "warp": 1, "block": 0}


def test_copies_are_numbered_as_holders_are():
    held = span(EXAMPLE.with_copies().flat()).reshape(2, 8, 2)
    for copy in range(4):
        for element in range(8):
            place = EXAMPLE.holder(element, copy)
            assert held[place["warp"], place["lane"], place["register"]] == copy * 8 + element


@pytest.mark.parametrize(
    ("changes", "level"),
    [
        ({}, None),
        ({"register": ((0,), (1,))}, "register"),
        ({"register": ((2,),), "lane": ((1,), (0,), (4,))}, "lane"),
        ({"lane": ((2,), (0,), (0,)), "warp": ((4,),)}, "lane"),  # each warp already holds it all
    ],
)
def test_the_widest_move_is_the_narrowest_that_will_do(changes, level):
    assert EXAMPLE.widest_move(replace(EXAMPLE, **changes)) == level


def test_gathering_what_warps_split_crosses_warps():
    assert replace(EXAMPLE, lane=((2,), (0,), (0,)), warp=((4,),)).widest_move(EXAMPLE) == "warp"


def test_a_tile_repeats_a_smaller_tensor_and_is_repeated_over_a_larger():
    layout = Blocked((1,), (4,), (2,), (0,))
    assert layout.linear((2,)) == Linear((), ((1,), (0,)), ((0,),), (), (2,))
    assert layout.linear((32,)) == Linear(((8,), (16,)), ((1,), (2,)), ((4,),), (), (32,))


def test_ctas_are_named_only_when_they_take_the_highest_bits():
    assert split_over_ctas((8, 4), ((1, 0), (0, 0))) == ((4, 4), ((4, 0), (0, 0)))
    assert cga_for(((4, 0), (0, 0)), (8, 4)) == ((1, 0), (0, 0))
    assert cga_for(((2, 0),), (8, 4)) is None


def test_dimension_counts_independent_vectors():
    assert [dimension(vectors) for vectors in ([], [0], [3, 5, 6], [3, 5, 7])] == [0, 0, 2, 3]
