from layoutfuzz.elements import Element
from layoutfuzz.ops import Allocate, Barrier, Call, SharedLoad, SharedStore, Store
from layoutfuzz.program.step import free_names
from tests.support.cases import blocked, case, evaluate, load, refused, unswizzled

FILLED = load("x", (2,)), Allocate("s", Element.I32, (2,), unswizzled(1), "x")
CALL = Call((SharedLoad("a", "s", blocked(1)), Store("a"), load("n", (2,)), SharedStore("s", "n"), Barrier()))
PROGRAM = case(*FILLED, CALL, SharedLoad("b", "s", blocked(1, per_thread=2)), Store("b"))


def test_the_callee_reads_and_writes_the_buffers_of_its_caller():
    values = evaluate(PROGRAM, in_x=[1, 2], in_n=[3, 4])
    assert (values.output("out_a").tolist(), values.output("out_b").tolist()) == ([1, 2], [3, 4])
    assert free_names(CALL) == ["s"]


def test_a_tensor_cannot_be_passed_in():
    with refused("steps[2]", "uses x, which is not a shared buffer"):
        case(*FILLED, Call((Store("x"),)))


def test_what_the_callee_defines_stays_inside():
    with refused("steps[3]", "uses n"):
        case(*FILLED, CALL, Store("n"))


def test_an_error_inside_names_its_place():
    with refused("steps[0].body[1]", "shape is [3]"):
        case(Call((load("x", (2,)), load("y", (3,)))))


def test_it_passes_as_a_real_call(bench):
    bench.assert_passes(PROGRAM)
    assert "call.uni" in bench.binary(PROGRAM).assembly


def test_a_nested_call_gets_the_buffers_and_parameters_that_it_needs(bench):
    bench.assert_passes(case(*FILLED, Call((CALL,))))
