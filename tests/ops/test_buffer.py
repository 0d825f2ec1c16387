import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked
from layoutfuzz.ops import BufferLoad, BufferStore, Store
from layoutfuzz.program.data import MARKER
from layoutfuzz.targets import TARGETS
from tests.support.cases import blocked, case, evaluate, load, refused


def test_a_masked_load_gives_one_where_the_mask_is_clear():
    program = case(BufferLoad("x", Element.I32, (4,), blocked(1), masked=True), Store("x"))
    assert evaluate(program, in_x=[5, 6, 7, 8], mask_x=[1, 0, 0, 1]).expected["out_x"].tolist() == [[5, 1, 1, 8]]


def test_a_masked_store_leaves_the_rest_untouched():
    program = case(load("x", (2,), Element.U8), BufferStore("x", masked=True))
    assert evaluate(program, in_x=[5, 6], mask_buffer_x=[0, 1]).expected["buffer_x"].tolist() == [[MARKER, 6]]


@pytest.mark.parametrize(
    ("target", "element", "masked"), [("gfx942", Element.FP16, False), ("gfx1200", Element.I8, True)]
)
def test_both_accesses_go_through_a_buffer_resource(bench, target, element, masked):
    layout = Blocked((4,), (TARGETS[target].lanes,), (1,), (0,))
    program = case(BufferLoad("x", element, (128,), layout, masked=masked), BufferStore("x", masked))
    bench.assert_passes(program, target)
    assembly = bench.binary(program, target).assembly
    assert "raw.ptr.buffer.load" in assembly
    assert "raw.ptr.buffer.store" in assembly


def test_nvidia_targets_lack_them():
    with refused("buffer accesses", "sm90"):
        case(load("x", (2,)), BufferStore("x")).check_target(TARGETS["sm90"])
