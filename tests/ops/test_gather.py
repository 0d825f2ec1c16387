import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Gather, Store
from tests.support.cases import blocked, case, evaluate, load, refused


@pytest.mark.parametrize(
    ("axis", "shape", "indices", "expected"),
    [(0, (1, 2), [[1, 0]], [[7, 6]]), (1, (2, 4), [[1, 1, 0, 1], [0, 1, 0, 0]], [[6, 6, 5, 6], [7, 8, 7, 7]])],
)
def test_worked_examples(axis, shape, indices, expected):
    program = case(load("x", (2, 2)), Gather("y", "x", axis, shape, blocked(2)))
    assert evaluate(program, in_x=[[5, 6], [7, 8]], index_y=indices)["y"].tolist() == expected


def test_drawn_indices_reach_the_whole_axis_and_no_further():
    program = case(load("x", (4,)), Gather("y", "x", 0, (64,), blocked(1)))
    assert set(program.rounds[0].inputs["index_y"].flat) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("axis", "shape", "message"), [(2, (2, 2), "axis is 2"), (0, (2, 4), "only along the axis"), (0, (4,), "shape is")]
)
def test_misuse_is_refused(axis, shape, message):
    with refused("steps[1]", message):
        case(load("x", (2, 2)), Gather("y", "x", axis, shape, blocked(len(shape))))


def test_ctas_may_not_split_the_axis():
    split = blocked(1, cga=((1,),))
    with refused("not along the axis"):
        case(load("x", (64,), layout=split), Gather("y", "x", 0, (64,), split), ctas=2)


@pytest.mark.parametrize(("warps", "instruction"), [(1, "shfl.sync"), (2, "ld.shared")])
def test_it_passes_within_a_warp_and_through_shared_memory(bench, warps, instruction):
    layout = blocked(2, warps)
    steps = load("x", (2, 64), Element.FP16, layout), Gather("y", "x", 1, (2, 64), layout), Store("y")
    bench.assert_passes(case(*steps, warps=warps))
    assert instruction in bench.binary(case(*steps, warps=warps)).assembly


def test_indices_must_reach_the_end_of_the_axis():
    with refused("reaches the axis's end"):
        case(load("x", (256,)), Gather("y", "x", 0, (256,), blocked(1), Element.I8))
