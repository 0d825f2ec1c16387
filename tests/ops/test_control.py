import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import (
    Assign,
    Cast,
    Copy,
    FlatArray,
    For,
    Full,
    If,
    Invoke,
    LoopOptions,
    Operator,
    ReturnIf,
    Scalar,
    While,
    Write,
)
from tests.support.cases import refused
from tests.support.computed import op, plain, source, stored, storing, undefined

ZERO = Full("acc", Element.I32, ())
ADD_COUNTER = op("x", "+", "acc", "i"), Assign(("acc",), ("x",))


def totals(*steps, values):
    case = plain(Scalar("n", values), ZERO, *steps, *storing("acc", 0), launches=len(values))
    return case, [stored(case, launch)[0] for launch in range(len(values))]


def test_a_range_may_be_empty_inverted_or_run_down(bench):
    up, sums = totals(For("i", "n", ADD_COUNTER, start="2", options=LoopOptions(num_stages=2)), values=(5, 2, -3))
    assert sums == [9, 0, 0]
    assert source(up) == ["acc = 0", "for i in tl.range(2, n, num_stages=2):", "    acc += i", "tl.store(dst, acc)"]
    down, sums = totals(For("i", "n", ADD_COUNTER, start="3", stride="-2"), values=(-4, 3))
    assert sums == [0, 0]
    bench.assert_passes(up)
    bench.assert_passes(down, "gfx942")


def test_a_copy_keeps_its_value_and_a_swap_is_at_once():
    swap = op("x", "+", "acc", "b"), Assign(("acc", "b"), ("b", "x"))
    _, numbers = totals(Full("a", Element.I32, (), "1"), Copy("b", "a"), For("i", "n", swap), values=(7,))
    assert numbers == [13]


def test_a_while_tests_its_variable_on_every_trip(bench):
    case, sums = totals(While("acc", Operator.LESS, "n", (op("x", "+", "acc", 3), ADD_COUNTER[1])), values=(7, 0))
    assert sums == [9, 0]
    bench.assert_passes(case)


@pytest.mark.parametrize(
    "loop", [For("i", "n", ADD_COUNTER), While("acc", Operator.LESS, "n", ()), For("i", "3", (), stride="acc")]
)
def test_a_loop_that_might_not_end_is_refused(loop):
    with undefined("trips|stride"):
        totals(loop, values=(1000,))


def test_a_return_leaves_only_its_own_function(bench):
    early = Invoke((op("c", "<", "n", 0), op("y", "+", "n", 10), ReturnIf("c", ("n",))), ("r",), ("y",), noinline=True)
    case, results = totals(early, Assign(("acc",), ("r",)), values=(-2, 2))
    assert results == [-2, 12]
    bench.assert_passes(case)


def test_after_a_return_nothing_is_stored():
    steps = Scalar("n", (2, 3)), FlatArray("dst", Element.U8), op("c", "==", "n", 3), ReturnIf("c"), Write("dst", "7")
    case = plain(*steps, launches=2)
    assert [stored(case, 0), stored(case, 1)] == [[7], [0xA5]]


@pytest.mark.parametrize(
    ("step", "why"),
    [
        (For("i", "2", (op("c", "<", "i", 1), ReturnIf("c"))), "inside a loop"),
        (For("i", "2", (Assign(("i",), ("acc",)),)), "counter"),
        (Invoke((op("x", "+", "acc", 1), Assign(("acc",), ("x",)))), "caller"),
        (For("i", "2", (Full("x", Element.I32, (2,)), Assign(("acc",), ("x",)))), "type of acc"),
        (If("acc", ()), "bool"),
    ],
)
def test_what_triton_does_not_allow_is_refused(step, why):
    with refused(why):
        plain(ZERO, step)


@pytest.mark.parametrize(("element", "start"), [(Element.U8, 126), (Element.U32, 2**31 - 2)])
def test_unsigned_bounds_may_lie_where_the_top_bit_turns_on(element, start):
    count = op("x", "+", "acc", 1), ADD_COUNTER[1]
    steps = Cast("k", "n", element), op("stop", "+", "k", start), For("i", "stop", count, start=str(start))
    assert totals(*steps, values=(4, 0))[1] == [4, 0]


def test_a_counter_keeps_its_last_value_if_it_had_one():
    steps = For("i", "n", (), outlives=True), Assign(("acc",), ("i",))
    assert totals(*steps, values=(3,))[1] == [2]
    with undefined("no value"):
        totals(*steps, values=(0,))
