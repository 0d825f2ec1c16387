import pytest

from layoutfuzz.layouts import NVMMA, Blocked, Slice
from layoutfuzz.ops import Branch, Broadcast, ExpandDims, Join, Permute, Reshape, Split, Store
from tests.support.cases import blocked, case, evaluate, load, refused

PAIRS = Blocked((1, 2), (32, 1), (1, 1), (1, 0))


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (Reshape("z", "x", (4,)), [1, 2, 3, 4]),
        (Permute("z", "x", (1, 0)), [[1, 3], [2, 4]]),
        (Join("z", "x", "y"), [[[1, 5], [2, 6]], [[3, 7], [4, 8]]]),
        (Split(("z", "w"), "x"), [1, 3]),
        (Split(("w", "z"), "x"), [2, 4]),
    ],
)
def test_worked_examples(step, expected):
    program = case(load("x", (2, 2), layout=PAIRS), load("y", (2, 2), layout=PAIRS), step)
    assert evaluate(program, in_x=[[1, 2], [3, 4]], in_y=[[5, 6], [7, 8]])["z"].tolist() == expected


def test_a_slice_expands_to_its_parent_and_then_broadcasts():
    program = case(load("x", (2,), layout=Slice(1, PAIRS)), ExpandDims("y", "x"), Broadcast("z", "y", (2, 2)))
    values = evaluate(program, in_x=[1, 2])
    assert (values["y"].tolist(), values["z"].tolist()) == ([[1], [2]], [[1, 1], [2, 2]])
    assert program.scope.tensor("z").layout == PAIRS


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (Reshape("z", "x", (8,)), "must hold 4 elements"),
        (Permute("z", "x", (0, 0)), "order is [0, 0]"),
        (Join("z", "x", "y"), "must have the type of x"),
        (Split(("z", "w"), "y"), "2 registers"),
        (Split(("z",), "x"), "there must be 2"),
        (ExpandDims("z", "x"), "must be a slice"),
        (Broadcast("z", "x", (2, 4)), "only where that is 1"),
    ],
)
def test_misuse_is_refused(step, message):
    with refused("steps[2]", message):
        case(load("x", (2, 2), layout=PAIRS), load("y", (2, 2), layout=blocked(2)), step)


@pytest.mark.parametrize("layout", [blocked(2, per_thread=2), NVMMA((2, 0), (1, 1), (16, 8))], ids=str)
def test_triton_infers_the_layouts_that_we_do(bench, layout):
    steps = Reshape("a", "x", (4, 2, 16)), Permute("b", "a", (2, 0, 1)), Join("c", "b", "b"), Split(("d", "e"), "c")
    bench.assert_passes(case(load("x", (16, 8), layout=layout), *steps, *map(Store, "abcde")))


def test_a_broadcast_passes_when_compiled(bench):
    steps = load("x", (16,), layout=Slice(1, PAIRS)), ExpandDims("y", "x"), Broadcast("z", "y", (16, 4))
    bench.assert_passes(case(*steps, Store("z", copies=True)))


def test_broadcasts_to_two_shapes_can_stand_on_both_sides_of_a_branch(bench):
    inner = Branch(True, (Broadcast("z", "x", (4,)), Store("z")))
    bench.assert_passes(case(load("x", (1,)), Broadcast("y", "x", (8,)), Store("y"), inner))
