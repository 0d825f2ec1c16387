import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import NVMMAShared, Padded, Swizzled
from layoutfuzz.layouts.bases import identity
from layoutfuzz.ops import (
    Allocate,
    IndexView,
    PermuteView,
    Reinterpret,
    ReshapeView,
    SharedLoad,
    SharedStore,
    SliceView,
    Store,
)
from tests.support.cases import blocked, case, evaluate, load, refused, unswizzled

U8 = Element.U8
DATA = [[1, 2, 3, 4], [5, 6, 7, 8]]
SWIZZLED = Swizzled(2, 1, 2, (1, 0))  # the second row's halves change places


def filled(layout, shape=(2, 4)):
    return load("x", shape, U8), Allocate("s", U8, shape, layout, "x")


@pytest.mark.parametrize(
    ("view", "rank", "expected"),
    [
        (SliceView("v", "s", 1, 2, 2), 2, [[3, 4], [7, 8]]),
        (PermuteView("v", "s", (1, 0)), 2, [[1, 5], [2, 6], [3, 7], [4, 8]]),
        (ReshapeView("v", "s", (8,)), 1, [1, 2, 3, 4, 5, 6, 7, 8]),
        (Reinterpret("v", "s", U8, (8,), unswizzled(1)), 1, [1, 2, 3, 4, 7, 8, 5, 6]),
        (Reinterpret("v", "s", Element.U16, (4,), unswizzled(1)), 1, [0x0201, 0x0403, 0x0807, 0x0605]),
    ],
)
def test_worked_examples(view, rank, expected):
    program = case(*filled(SWIZZLED), view, SharedLoad("y", "v", blocked(rank)))
    assert evaluate(program, in_x=DATA)["y"].tolist() == expected


def test_a_store_through_a_view_changes_just_its_part():
    steps = SliceView("v", "s", 0, 1, 1), load("n", (1, 4), U8), SharedStore("v", "n"), SharedLoad("y", "s", blocked(2))
    values = evaluate(case(*filled(unswizzled(2)), *steps), in_x=DATA, in_n=[0, 0, 9, 9])
    assert values["y"].tolist() == [[1, 2, 3, 4], [0, 0, 9, 9]]


def stages(dynamic):
    views = Allocate("s", U8, (3, 4), unswizzled(1)), IndexView("u", "s", 1), IndexView("v", "s", 2, dynamic)
    stores = load("a", (4,), U8), SharedStore("v", "a"), load("b", (4,), U8), SharedStore("u", "b")
    again = SliceView("t", "s", 0, 2, 1), IndexView("w", "t", 0), SharedLoad("y", "w", blocked(1)), Store("y")
    return case(*views, *stores, *again)


def test_stages_do_not_overlap():
    assert evaluate(stages(False), in_a=DATA[0], in_b=DATA[1])["y"].tolist() == DATA[0]


@pytest.mark.parametrize(
    ("layout", "steps", "message"),
    [
        (SWIZZLED, [SliceView("v", "s", 0, 0, 1)], "no less than 2"),
        (SWIZZLED, [SliceView("v", "s", 2, 0, 1)], "dim is 2"),
        (SWIZZLED, [SliceView("v", "s", 1, 1, 2)], "start is 1"),
        (SWIZZLED, [SliceView("v", "s", 1, 4, 2)], "start is 4"),
        (SWIZZLED, [IndexView("v", "s", 0)], "must have stages"),
        (SWIZZLED, [PermuteView("v", "s", (0,))], "order is [0]"),
        (SWIZZLED, [ReshapeView("v", "s", (4,))], "must hold 8"),
        (SWIZZLED, [SliceView("u", "s", 1, 0, 2), ReshapeView("v", "u", (4,))], "buffer is u"),
        (SWIZZLED, [Reinterpret("v", "s", Element.U16, (8,), unswizzled(1))], "must fill 8 bytes"),
        (
            Padded(((4, 4),), identity((2, 4), (1, 0)), (), (2, 4)),
            [Reinterpret("v", "s", U8, (2, 4), SWIZZLED)],
            "is s",
        ),
        (NVMMAShared(0, 8, transposed=True), [Reinterpret("v", "s", U8, (2, 4), SWIZZLED)], "every release"),
    ],
)
def test_misuse_is_refused(layout, steps, message):
    with refused(message):
        case(*filled(layout), *steps)


def test_a_chain_of_views_passes_when_compiled(bench):
    views = ReshapeView("t", "s", (2, 8, 16)), PermuteView("u", "t", (2, 0, 1)), SliceView("v", "u", 1, 1, 1)
    store = load("n", (16, 1, 8), U8), SharedStore("v", "n")
    flat = Reinterpret("w", "s", Element.U32, (64,), unswizzled(1)), SharedLoad("y", "w", blocked(1)), Store("y")
    bench.assert_passes(case(*filled(Swizzled(4, 1, 4, (1, 0)), (16, 16)), *views, *store, *flat))


def test_stages_pass_when_compiled(bench):
    bench.assert_passes(stages(dynamic=True))
