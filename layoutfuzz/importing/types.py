"""The types of TTGIR's tensors and buffers: a shape, an element type and a layout that fits them."""

import re
from dataclasses import dataclass
from math import prod
from typing import Any

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.importing.attributes import ROTATING, Aliases, encoding
from layoutfuzz.importing.limits import MAX_DIGITS, quoted
from layoutfuzz.importing.mlir import Term, Tokens
from layoutfuzz.layouts import Distributed, Layout, Shape, Shared, Tiling
from layoutfuzz.layouts.bases import MAX_ELEMENTS, is_power_of_two

TYPES = ("tensor", "!ttg.memdesc")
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
_SIZES = rf"(?:[0-9]{{1,{MAX_DIGITS}}}x)"


@dataclass(frozen=True)
class Typed:
    """A tensor or a buffer."""

    element: Element
    shape: Shape
    layout: Layout
    allocated: Shape  # what the layout applies to: more than `shape` for a slice of a buffer
    is_rotating: bool = False


@dataclass(frozen=True)
class WrittenType:
    """A type whose syntax has been read. layoutfuzz may yet lack its element type, or its layout."""

    element: str
    shape: Shape
    term: Any
    allocated: Shape

    def resolved(self, aliases: Aliases) -> Typed:
        if self.element not in TTGIR_ELEMENTS:
            raise BadInput(f"layoutfuzz has no element type {quoted(self.element)}")
        if len(self.allocated) < len(self.shape):
            raise BadInput("a buffer has more dimensions than its allocation")
        check_shape(self.shape)
        check_shape(self.allocated)
        layout = encoding(self.term, aliases, self.allocated)
        check_fit(layout, self.allocated)
        defined = aliases.get(self.term.name, self.term)
        is_rotating = isinstance(defined, Term) and defined.name == ROTATING
        return Typed(TTGIR_ELEMENTS[self.element], self.shape, layout, self.allocated, is_rotating)


def read_type(tokens: Tokens) -> WrittenType:
    """`<64x64xf16, #layout>`, and for a buffer `#smem, mutable, 3x64x128` after that."""
    if not tokens.accept("<"):
        raise BadInput("its types cannot be read")
    first = re.fullmatch(rf"({_SIZES}+)([\w!.]+)(<.*>)?", _field(tokens))
    if not first or not tokens.accept(","):
        raise BadInput("a type has no shape or no layout")
    shape = allocated = _shape(first[1])
    term = tokens.value()
    while tokens.accept(","):
        if re.fullmatch(f"{_SIZES}+", field := _field(tokens) + "x"):
            allocated = _shape(field)[-len(shape) :]
    if not tokens.accept(">"):
        raise BadInput("a type lacks its closing '>'")
    return WrittenType(first[2], shape, term, allocated)


def _field(tokens: Tokens) -> str:
    words: list[str] = []
    while tokens.peek() not in (",", ">"):
        words += tokens.group()
    return "".join(words)


def _shape(sizes: str) -> Shape:
    return tuple(map(int, sizes.split("x")[:-1]))


def check_shape(shape: Shape) -> None:
    shown = "x".join(map(str, shape))
    if not all(map(is_power_of_two, shape)):
        raise BadInput(f"the shape {shown} has a size that is not a power of two")
    if prod(shape) > MAX_ELEMENTS:
        raise BadInput(f"the shape {shown} has more than the limit of {MAX_ELEMENTS} elements")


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
