import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Swizzled
from layoutfuzz.ops import Allocate, SharedGather, SharedLoad, SharedScatter, Store
from layoutfuzz.program.features import Feature
from tests.support.cases import blocked, case, evaluate, load, refused

FILLED = load("x", (2, 4)), Allocate("s", Element.I32, (2, 4), Swizzled(1, 1, 2, (1, 0)), "x")
DATA = [[1, 2, 3, 4], [5, 6, 7, 8]]
GATHER = case(*FILLED, SharedGather("y", "s", 1, (2, 2), blocked(2)), Store("y"))
SCATTER = case(*FILLED, load("n", (2, 2)), SharedScatter("s", "n", 1), SharedLoad("y", "s", blocked(2)), Store("y"))


def test_a_gather_picks_by_index():
    assert evaluate(GATHER, in_x=DATA, index_y=[[3, 3], [0, 2]])["y"].tolist() == [[4, 4], [5, 7]]


def test_a_scatter_leaves_the_rest_alone():
    values = evaluate(SCATTER, in_x=DATA, in_n=[[10, 20], [30, 40]], places_n=[[3, 0], [1, 2]])
    assert values["y"].tolist() == [[20, 2, 3, 10], [5, 30, 40, 8]]


def test_no_two_elements_are_scattered_to_one_place():
    program = case(*FILLED, load("n", (2, 4)), SharedScatter("s", "n", 1))
    for values in program.rounds:
        assert [sorted(row) for row in values.input("places_n")] == [[0, 1, 2, 3]] * 2


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([SharedGather("y", "s", 1, (4, 4), blocked(2))], "only along the axis"),
        ([load("n", (2, 8)), SharedScatter("s", "n", 1)], "must fit in s"),
        ([load("n", (2, 4), Element.I8), SharedScatter("s", "n", 1)], "must fit in s"),
    ],
)
def test_misuse_is_refused(steps, message):
    with refused(message):
        case(*FILLED, *steps)


@pytest.mark.parametrize("program", [GATHER, SCATTER], ids=["gather", "scatter"])
def test_it_passes_when_compiled(bench, program):
    assert Feature.SHARED_GATHER in program.needs
    if Feature.SHARED_GATHER not in bench.setup().features:
        pytest.skip("the installed Triton has no shared gather")
    bench.assert_passes(program)
