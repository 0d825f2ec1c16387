import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked
from layoutfuzz.ops import (
    Allocate,
    AtomicLoad,
    AtomicPoll,
    AtomicStore,
    SharedAtomic,
    SharedLoad,
    Store,
    Update,
)
from tests.support.cases import blocked, case, evaluate, load, refused, unswizzled


def accesses(layout):
    """Four elements, so that most threads hold copies."""
    flags = load("f", (4,), layout=layout, span=AtomicPoll.flags)
    loading = AtomicLoad("x", Element.I32, (4,), layout), Store("x", copies=True)
    return case(*loading, AtomicStore("x"), flags, AtomicPoll("p", "f"), Store("p", copies=True), warps=2)


def scattering(layout, **options):
    filled = load("x", (4,), layout=layout), Allocate("s", Element.I32, (4,), unswizzled(1), "x")
    update = SharedAtomic("s", "n", 0, **options)
    results = [Store("o", copies=True)] * bool(update.result)
    return case(
        *filled, load("n", (2,), layout=layout), update, *results, SharedLoad("y", "s", layout), Store("y"), warps=2
    )


def test_atomic_accesses_heed_their_masks_and_a_poll_compares():
    masks = {"mask_x": [1, 1, 0, 1], "mask_for_x": [0, 1, 1, 1]}
    values = evaluate(accesses(blocked(1, 2)), in_x=[5, 6, 7, 8], **masks, in_f=[0, 0, 1, 1], flags_p=[0, 1, 0, 1])
    assert values.output("part_x")[1:].tolist() == [6, 1, 8]
    assert values.output("part_x")[0] != 5
    assert values["p"].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("options", "old", "new"),
    [
        ({}, [4, 1], [21, 2, 3, 14]),
        ({"update": Update.EXCHANGE, "masked": True}, [0, 1], [20, 2, 3, 4]),
        ({"ones": True}, [4, 1], [2, 2, 3, 5]),
    ],
)
def test_a_shared_atomic_gives_what_was_there(options, old, new):
    mask = {"mask_for_n": [0, 1]} if options.get("masked") else {}
    program = scattering(blocked(1, 2), result="o", **options)
    values = evaluate(program, in_x=[1, 2, 3, 4], in_n=[10, 20], places_n=[3, 0], **mask)
    assert (values["o"].tolist(), values["y"].tolist()) == (old, new)


@pytest.mark.parametrize(("target", "lanes"), [("sm90", 32), ("gfx942", 64), ("gfx1250", 32)])
def test_they_pass_when_compiled(bench, target, lanes):
    layout = Blocked((1,), (lanes,), (2,), (0,))
    for program in (accesses(layout), scattering(layout, result="o", masked=True), scattering(layout, ones=True)):
        if not program.needs <= bench.setup(target).features:
            pytest.skip("the installed Triton lacks these atomics")
        bench.assert_passes(program, target)


def test_elements_that_triton_does_not_take_are_refused():
    with refused("16 bits or more"):
        case(load("f", (4,), Element.I8), AtomicPoll("p", "f"))
    with refused("an integer or a float"):
        case(AtomicLoad("x", Element.POINTER, (4,), blocked(1)))
