"""A layout, a shape or an element type, as a person writes it."""

import re
from math import prod

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, Invalid, unknown
from layoutfuzz.importing.attributes import parse_encoding
from layoutfuzz.importing.gluon import parse_gluon
from layoutfuzz.importing.limits import MAX_DIGITS, MAX_LAYOUT_CHARACTERS, quoted
from layoutfuzz.layouts import Distributed, Layout, Shape, Shared, Tiling
from layoutfuzz.layouts.bases import MAX_ELEMENTS, MAX_RANK, is_power_of_two

TTGIR_ELEMENTS = {
    "i1": Element.BOOL,
    "i8": Element.I8,
    "i16": Element.I16,
    "i32": Element.I32,
    "i64": Element.I64,
    "f16": Element.FP16,
    "bf16": Element.BF16,
    "f32": Element.FP32,
    "f64": Element.FP64,
    "f8E5M2": Element.FP8E5,
    "f8E4M3FN": Element.FP8E4NV,
    "f8E4M3FNUZ": Element.FP8E4B8,
    "f8E5M2FNUZ": Element.FP8E5B16,
    "!tt.ptr": Element.POINTER,
}
_ELEMENTS = {
    **{name.lower(): element for name, element in TTGIR_ELEMENTS.items()},
    **{element.gluon.removeprefix("gl."): element for element in Element},
    **{element.value: element for element in Element},
}


def parse_layout(text: str, shape: Shape | None = None) -> Layout:
    """Written as in Gluon, as in TTGIR, or as findings print it. Given a `shape`, the layout must fit it."""
    if len(text) > MAX_LAYOUT_CHARACTERS:
        raise BadInput(f"the layout is longer than the limit of {MAX_LAYOUT_CHARACTERS} characters")
    plain = text.removeprefix("\ufeff").strip().removesuffix(",")
    layout = parse_encoding(plain, shape) if plain.startswith("#") else parse_gluon(plain)
    if shape is not None:
        check_fit(layout, shape)
    return layout


def check_fit(layout: Layout, shape: Shape) -> None:
    shown = "x".join(map(str, shape))
    if layout.rank != len(shape):
        raise BadInput(f"the layout has rank {layout.rank}, and the shape {shown} has rank {len(shape)}")
    try:
        if isinstance(layout, Distributed):
            layout.linear(shape)
        elif isinstance(layout, Shared | Tiling):
            layout.bases(shape)
    except Invalid as error:
        raise BadInput(f"the layout does not fit the shape {shown}: its {error}") from None


def parse_shape(text: str) -> Shape:
    """`64x64`, `64 x 64`, `64,64` or `[64, 64]`."""
    sizes = re.split(r"[x\u00d7,*]", text.strip().lower().lstrip("[(").rstrip(")]").removesuffix(","))
    if len(sizes) > MAX_RANK or not all(re.fullmatch(f"[0-9]{{1,{MAX_DIGITS}}}", size.strip()) for size in sizes):
        raise BadInput(f"{quoted(text)} is not a shape of 1 to {MAX_RANK} dimensions, such as 128 or 64x64")
    shape = tuple(int(size.strip()) for size in sizes)
    check_shape(shape)
    return shape


def check_shape(shape: Shape) -> None:
    shown = "x".join(map(str, shape))
    if not all(map(is_power_of_two, shape)):
        raise BadInput(f"the shape {shown} has a size that is not a power of two")
    if prod(shape) > MAX_ELEMENTS:
        raise BadInput(f"the shape {shown} has more than the limit of {MAX_ELEMENTS} elements")


def parse_element(text: str) -> Element:
    """`fp16` as in Triton's signatures, `f16` as in TTGIR, or `gl.float16`."""
    name = re.sub(r"^(gl|ttgl|tl|torch)\.", "", text.strip().lower())
    if name not in _ELEMENTS:
        raise unknown("element type", text[:60], map(str, Element))
    return _ELEMENTS[name]
