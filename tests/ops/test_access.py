"""Flat arrays, and every way to reach them."""

import numpy as np
import pytest

from layoutfuzz.elements import Element
from layoutfuzz.ops import (
    Arange,
    Assume,
    AtomicUpdate,
    Barrier,
    BlockLoad,
    BlockStore,
    FlatArray,
    Full,
    Hint,
    HostDescriptor,
    If,
    MakeDescriptor,
    Offset,
    ProgramId,
    Promise,
    Read,
    Rmw,
    Scalar,
    Workspace,
    Write,
)
from layoutfuzz.program.data import Span
from tests.support.cases import refused
from tests.support.computed import op, plain, source, stored, storing, undefined

I32 = Element.I32
SOURCE, RANGE = FlatArray("src", I32, Span(-99, 99)), Arange("i", (8,))


def test_an_array_is_as_long_as_its_accesses_and_starts_before_the_lowest(bench):
    gather = op("j", "-", "i", "n"), Offset("p", "src", "j"), Read("x", "p")
    case = plain(SOURCE, Scalar("n", (20, 2)), RANGE, *gather, *storing("x", 8), launches=2)
    assert source(case)[0] == "src += 32"
    first, second = (values.inputs["src"][0] for values in case.rounds)
    assert (len(first), len(second)) == (33, 38)
    assert (stored(case, 0), stored(case, 1)) == (first[12:20].tolist(), second[30:].tolist())
    bench.assert_passes(case)


def test_a_masked_lane_reaches_nothing():
    masked = op("m", "<", "i", 3), Offset("p", "src", "i"), Read("x", "p", "m", "100")
    case = plain(SOURCE, RANGE, *masked, *storing("x", 8))
    assert stored(case) == [*case.rounds[0].inputs["src"][0].tolist(), *[100] * 5]
    with refused("other"):
        plain(SOURCE, RANGE, *masked[:2], Read("x", "p", "m"))


def test_stores_that_meet_are_refused():
    output = FlatArray("dst", I32)
    with undefined("twice"):
        plain(output, RANGE, op("j", "//", "i", 2), Offset("p", "dst", "j"), Write("p", "i")).rounds  # noqa: B018
    with undefined("twice"):
        plain(output, ProgramId("pid"), Write("dst", "pid"), grid=(2,)).rounds  # noqa: B018
    with undefined("races"):
        plain(SOURCE, Read("x", "src"), Write("src", "x")).rounds  # noqa: B018


def test_a_workspace_takes_turns_at_barriers(bench):
    start = Workspace("w", I32, Span(5, 5)), RANGE, Offset("p", "w", "i"), Read("x", "p"), op("y", "+", "x", "i")
    back = op("j", "-", 7, "i"), Offset("q", "w", "j"), Read("z", "q"), *storing("z", 8)
    case = plain(*start, Barrier(), Write("p", "y"), Barrier(), *back, warps=4)
    assert stored(case) == stored(case, port="w")[::-1] == list(range(12, 4, -1))
    bench.assert_passes(case)
    for middle in ((Write("p", "y"), Barrier()), (Barrier(), Write("p", "y"))):
        with undefined("races"):
            plain(*start, *middle, *back).rounds  # noqa: B018
    with undefined("races"):
        plain(*start, Barrier(), Write("p", "y"), Barrier(), grid=(2,)).rounds  # noqa: B018


def test_atomics_may_meet_unless_their_order_shows(bench):
    steps = FlatArray("dst", I32, Span(1, 1)), RANGE, op("j", "%", "i", 2), Offset("p", "dst", "j")
    case = plain(*steps, AtomicUpdate(Rmw.ADD, "p", "i"), grid=(3,))
    assert stored(case) == [1 + 3 * 12, 1 + 3 * 16]
    bench.assert_passes(case)
    for updates in (
        [AtomicUpdate(Rmw.ADD, "p", "i", result="x")],
        [AtomicUpdate(each, "p", "i") for each in list(Rmw)[:2]],
    ):
        with undefined("twice|races"):
            plain(*steps, *updates).rounds  # noqa: B018


@pytest.mark.parametrize(
    ("promise", "operator", "text"),
    [
        (Promise.MULTIPLE, "*", "tl.multiple_of(i * n, 4)"),
        (Promise.CONTIGUOUS, "%", "tl.max_contiguous(i % n, 4)"),
        (Promise.CONSTANT, "//", "tl.max_constancy(i // n, 4)"),
        (Promise.MULTIPLE, "+", "tl.multiple_of(i + n, 1)"),
        (Promise.ALIGNED_RUNS, "+", "tl.max_contiguous(tl.multiple_of(i + n, 4), 8)"),
    ],
)
def test_a_hint_is_the_strongest_that_holds_on_every_launch(promise, operator, text):
    steps = Scalar("n", (8, 4)), RANGE, op("j", operator, "i", "n"), Hint("h", "j", promise), op("x", "+", "h", "i")
    assert text in "".join(source(plain(*steps, *storing("x", 8), launches=2)))


def test_an_assumption_holds_where_it_stands():
    branch = op("c", ">", "n", 0), If("c", (Assume("n"),))
    assert "    tl.assume(n >= 3)" in source(plain(Scalar("n", (5, -2, 3)), *branch, *storing("n", 0), launches=3))


@pytest.mark.parametrize("target", ["sm90", "gfx942"])
def test_a_block_is_padded_and_clipped_at_the_edges_of_its_tensor(bench, target):
    ragged = HostDescriptor("desc", I32, Span(1, 9), None, shape=(2, 4), extents=(1, 3))
    output = FlatArray("dst", I32), MakeDescriptor("d", "dst", (2, 4), (3, 4))
    case = plain(ragged, *output, BlockLoad("desc", ("-1", "0"), "x"), BlockStore("d", ("1", "0"), "x"), warps=4)
    row = case.rounds[0].inputs["desc"][0].tolist()
    assert np.reshape(stored(case), (3, 4))[1:].tolist() == [[0] * 4, [*row, 0]]
    bench.assert_passes(case, target)


def test_what_tma_cannot_do_is_refused():
    def moving(offset, extent):
        output = HostDescriptor("desc", I32, shape=(8,), extents=(extent,))
        return plain(output, RANGE, BlockStore("desc", (offset,), "i")).rounds

    assert moving("4", 8)
    for offset, extent, why in [("1", 8, "multiple of 16"), ("-4", 8, "negative"), ("0", 7, "rows")]:
        with undefined(why):
            moving(offset, extent)


def test_a_pointer_moves_back_by_the_value_of_an_unsigned_offset():
    steps = Full("k", Element.U8, (), "200"), Offset("end", "dst", "201"), Offset("p", "end", "k", backwards=True)
    assert stored(plain(FlatArray("dst", I32), *steps, Write("p", "7")))[1:] == [7]
