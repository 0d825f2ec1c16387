"""What a picture says is held against layouts whose meaning is worked out by hand."""

import re
from xml.etree import ElementTree

import pytest

from layoutfuzz.check.evidence import Origin, Slip, Wrong
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked, Padded, Swizzled, TensorMemory
from layoutfuzz.ops import Convert, Store
from layoutfuzz.report.pictures.findings import pictures_of
from layoutfuzz.report.pictures.layouts import banks_of, picture_of, placed
from layoutfuzz.report.pictures.picture import Sheet
from layoutfuzz.report.pictures.svg import svg_text
from layoutfuzz.report.pictures.text import sheet_lines
from layoutfuzz.store import corpus
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import TARGETS
from tests.support.cases import blocked, case, load


def picture(layout, shape, element=Element.I32, target=None):
    return picture_of("title", placed(layout, shape, element), banks_of(target))


def drawn(*pictures, width=80, at=None):
    return "\n".join(line.plain for line in sheet_lines(Sheet("", (), pictures), width, at))


def test_a_cell_names_the_warp_lane_and_register():
    label = picture(Blocked((1, 2), (8, 4), (2, 1), (1, 0)), (16, 16)).label
    assert [label(row * 16 + column) for row, column in [(0, 1), (1, 2), (9, 8)]] == ["0:0:1", "0:5:0", "1:4:2"]


def test_copies_are_counted():
    assert "4 lanes hold each element" in drawn(picture(blocked(1), (8,)), width=200)


@pytest.mark.parametrize(
    ("layout", "shape", "element", "target", "at", "label"),
    [
        (Swizzled(8, 1, 8, (1, 0)), (8, 64), Element.FP16, None, 64, "144/4"),
        (Swizzled(8, 1, 8, (1, 0)), (8, 64), Element.FP16, "gfx950", 64, "144/36"),
        (Padded(((2, 1),), ((1,), (2,), (4,)), (), (8,)), (8,), Element.I32, None, 5, "28/7"),
        (Swizzled(1, 1, 1, (0,), ((1,),)), (16,), Element.I64, None, 9, "1:8/2"),
        (TensorMemory((64, 16)), (64, 16), Element.FP16, None, 17 * 16 + 5, "33:2"),
    ],
)
def test_places_in_memory(layout, shape, element, target, at, label):
    assert picture(layout, shape, element, target).label(at) == label


def test_a_small_tensor_is_shown_whole_on_a_narrow_terminal():
    text = drawn(picture(Blocked((1, 1), (1, 32), (2, 1), (1, 0)), (2, 32)), width=40)
    assert sorted(re.findall(r"\d+:\d+:0", text)) == sorted(f"{warp}:{lane}:0" for warp in (0, 1) for lane in range(32))


def test_the_window_on_a_large_tensor_moves():
    text = drawn(picture(Blocked((1, 8), (4, 8), (4, 1), (1, 0)), (256, 256)), at=(100, 77))
    assert "Elements [96, 72] to [111, 79], 128 of 65536" in text
    assert len(text.splitlines()) < 45


def test_one_wrong_element_of_a_large_tensor_is_found_without_colour():
    shape = (128, 128)
    program = case(load("x0", shape), Convert("x1", "x0", blocked(2, per_thread=2)), Store("x1"))
    slip = Slip("7", "9", 0, False, Origin("in_x0", shape, 5))
    text = drawn(*pictures_of(program, (Wrong("out_x1", shape, {100 * 128 + 70: slip}),), 32))
    assert re.search(r"^ +100 [ .]+<0,5 ", text, re.MULTILINE)
    assert re.search(r"96\.\.103 \|( \.){17} !", text)
    assert "5:0*" in text
    assert "3:402!" in text


def shipped_cases():
    return [saved.entry.case for saved in corpus.load([corpus.shipped_folder()], evaluate=False).entries]


def tensor_memory_cases():
    source = CaseSource(Recipe(TARGETS["sm100"], ("tmem",)), 1)
    return [source.case(index) for index in range(5)]


@pytest.mark.parametrize(("cases", "word"), [(shipped_cases, "byte/bank"), (tensor_memory_cases, "row:column")])
def test_every_case_fits_80_columns_of_ascii(cases, word):
    text = "\n".join(drawn(*pictures_of(each, (), 32)) for each in cases())
    assert word in text
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= 80


def test_the_svg_has_every_cell():
    root = ElementTree.fromstring(svg_text(Sheet("", (), (picture(blocked(1), (32,)),))))
    assert {f"{lane}:0" for lane in range(32)} <= {node.text for node in root}
