import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import Allocate, Branch, Loop, SharedLoad, Store
from tests.support.cases import blocked, case, evaluate, load, refused, unswizzled

LOADS = load("x", (2,)), load("y", (2,))
SWAPPING = case(*LOADS, Loop(3, (Store("a"),), ("a", "b"), ("x", "y"), ("b", "a")), Store("b"))
NESTED = case(Loop(2, (Loop(3, (load("x", (1,)), Store("x"))),)))


def branching(taken):
    buffers = (Allocate(name, Element.I32, (2,), unswizzled(1), source) for name, source in ("sx", "ty"))
    branch = Branch(taken, (Store("x"),), (load("n", (2,), Element.I8), Store("n")), ("r", "u"), ("x", "t"), ("y", "s"))
    return case(*LOADS, *buffers, branch, Store("r"), SharedLoad("z", "u", blocked(1)), Store("z"))


def test_carried_values_change_all_at_once():
    values = evaluate(SWAPPING, in_x=[1, 2], in_y=[3, 4])
    assert values.expected["out_a"].tolist() == [[1, 2], [3, 4], [1, 2]]
    assert values["b"].tolist() == [1, 2]


def test_each_trip_of_nested_loops_has_its_own_input_and_output():
    assert evaluate(NESTED, in_x=range(6)).expected["out_x"].ravel().tolist() == list(range(6))


@pytest.mark.parametrize(("taken", "tensor", "buffer"), [(True, [1, 2], [3, 4]), (False, [3, 4], [1, 2])])
def test_a_branch_runs_one_side(taken, tensor, buffer):
    values = evaluate(branching(taken), in_x=[1, 2], in_y=[3, 4], in_n=[5, 6])
    assert (values["r"].tolist(), values["z"].tolist()) == (tensor, buffer)
    assert (values.output("out_x").tolist() == [1, 2]) == taken
    assert (values.output("out_n").tolist() == [5, 6]) != taken


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([Loop(0, ())], "trips is 0"),
        ([Loop(99, ())], "trips is 99"),
        ([Loop(2, (), ("a",), (), ("x",))], "initial is []"),
        ([Loop(2, (load("n", (4,)),), ("a",), ("x",), ("n",))], "updated is [n]"),
        ([Loop(2, (load("n", (2,)),)), Store("n")], "uses n"),
        ([Branch(True, (load("n", (2,)),), (Store("n"),))], "otherwise[0] uses n"),
        ([Branch(True, (), (), ("r",), ("x",), ())], "otherwise_gives is []"),
        ([Branch(True, (), (), (), ("x",), ("y",))], "results is []"),
    ],
)
def test_misuse_is_refused(steps, message):
    with refused(message):
        case(*LOADS, *steps)


@pytest.mark.parametrize("program", [SWAPPING, NESTED, branching(True), branching(False)])
def test_it_passes_when_compiled(bench, program):
    bench.assert_passes(program)
