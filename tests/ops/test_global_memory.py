import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Linear
from layoutfuzz.ops import Atomic, MaskedLoad, MaskedStore, Store, Update
from layoutfuzz.program.data import MARKER, Span
from layoutfuzz.targets import TARGETS
from tests.support.cases import blocked, case, evaluate, load, refused

# Each element is held by 2 registers of 8 lanes of 2 warps.
REPEATED = Linear(((0,), (1,)), ((0,), (2,), (0,), (4,), (0,)), ((0,),), (), (8,))


def test_every_copy_is_expected_to_hold_the_element():
    values = evaluate(case(load("x", (8,), layout=REPEATED), Store("x", copies=True), warps=2), in_x=range(8))
    assert values.output("out_x").tolist() == [list(range(8))] * 16


def test_a_masked_load_gives_1_elsewhere():
    program = case(MaskedLoad("x", Element.I32, (4,), blocked(1)))
    assert evaluate(program, in_x=[5, 6, 7, 8], mask_x=[0, 1, 1, 0])["x"].tolist() == [1, 6, 7, 1]


def test_a_masked_store_leaves_the_marker_elsewhere():
    values = evaluate(case(load("x", (2,), Element.U8), MaskedStore("x")), in_x=[5, 6], mask_for_x=[0, 1])
    assert values.output("part_x").tolist() == [MARKER, 6]


@pytest.mark.parametrize(
    ("update", "memory"), [(Update.ADD, [9, 4]), (Update.XOR, [5, -6]), (Update.MAX, [6, 5]), (Update.EXCHANGE, [3, 5])]
)
def test_an_atomic_gives_what_was_there(update, memory):
    values = evaluate(case(load("x", (2,)), Atomic("y", "x", update)), in_x=[3, 5], words_y=[6, -1])
    assert (values["y"].tolist(), values.output("words_y").tolist()) == ([6, -1], memory)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([load("x", (2,), Element.I8, span=Span(0, 200))], "span is 0 to 200"),
        ([load("x", (2,), Element.FP16, span=Span(0, 4096))], "span is 0 to 4096"),
        ([load("x", (2,), Element.I8), Atomic("y", "x")], "source is i8"),
        ([load("x", (2,)), Store("x"), Store("x")], "a second time"),
        ([Store("x")], "uses x"),
    ],
)
def test_misuse_is_refused(steps, message):
    with refused(message):
        case(*steps)


def test_every_element_type_comes_back_in_every_copy(bench):
    elements = {f"x{index}": element for index, element in enumerate(TARGETS["sm90"].elements)}
    steps = [step for name in elements for step in (load(name, (8,), elements[name], REPEATED), Store(name, True))]
    bench.assert_passes(case(*steps, warps=2))


def test_masks_pass_when_compiled(bench):
    bench.assert_passes(case(MaskedLoad("x", Element.FP16, (128,), blocked(1, per_thread=4)), MaskedStore("x")))


@pytest.mark.parametrize("update", [Update.ADD, Update.MAX])
def test_an_atomic_on_repeated_elements_passes_when_compiled(bench, update):
    bench.assert_passes(case(load("x", (8,), layout=REPEATED), Atomic("y", "x", update), Store("y", True), warps=2))
