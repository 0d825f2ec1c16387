"""A layout, a shape or an element type, as a person writes it."""

import re
from typing import Any, NamedTuple

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, unknown
from layoutfuzz.importing.attributes import encoding
from layoutfuzz.importing.gluon import parse_gluon
from layoutfuzz.importing.limits import MAX_DIGITS, MAX_LAYOUT_CHARACTERS, quoted
from layoutfuzz.importing.linear import is_listing, parse_listing
from layoutfuzz.importing.mlir import Tokens, split_words
from layoutfuzz.importing.types import TTGIR_ELEMENTS, TYPES, check_fit, check_shape, read_type
from layoutfuzz.layouts import Layout, Shape
from layoutfuzz.layouts.bases import MAX_RANK

_ELEMENTS = {
    **{name.lower(): element for name, element in TTGIR_ELEMENTS.items()},
    **{element.gluon.removeprefix("gl."): element for element in Element},
    **{element.value: element for element in Element},
}
_TTGIR = re.compile(r"(?://.*\s*)*+(?:#\w[\w.]*+\s*+(?:[=<]|\Z)|(?:tensor|!ttg\.memdesc)\s*+<)")
# As Markdown and the compiler's messages quote it.
_QUOTED = re.compile(r"```\w*+\s(.*)```|`(.*)`|'(.*)'|\"(.*)\"", re.DOTALL)
_VALUE_NAME = re.compile(r"\A(?:%[\w.$#]++\s*+)?:\s*+")  # before a type
# As Gluon prints the type of a tensor, and of a buffer.
_GLUON_TYPES = (
    re.compile(r"<(?P<shape>[\[(][^])]*+[])]), (?P<element>\w++), (?P<layout>.*)>", re.DOTALL),
    re.compile(
        r"shared_memory_descriptor<(?P<element>\w++), \[[^]]*+\], (?P<layout>.*), (?P<shape>\[[^]]*+\])>", re.DOTALL
    ),
)


class Pasted(NamedTuple):
    """A layout, with what a `tensor<...>` or `!ttg.memdesc<...>` around it says."""

    layout: Layout
    shape: Shape | None  # one that was asked for comes before the type's
    element: Element | None = None


def parse_pasted(text: str, shape: Shape | None = None) -> Pasted:
    """As in Gluon or TTGIR, or as `LinearLayout` or a finding prints it. Given a `shape`, the layout must fit it."""
    if len(text) > MAX_LAYOUT_CHARACTERS:
        raise BadInput(f"the layout is longer than the limit of {MAX_LAYOUT_CHARACTERS} characters")
    plain = _unwrapped(text)
    if _TTGIR.match(plain):
        pasted = _parse_ttgir(plain, shape)
    elif typed := next(filter(None, (pattern.fullmatch(plain) for pattern in _GLUON_TYPES)), None):
        layout = parse_gluon(typed["layout"])
        shape = shape or parse_shape(
            ",".join(typed["shape"].replace("'", "").strip("[](),").split(",")[-layout.rank :])
        )
        pasted = Pasted(layout, shape, _ELEMENTS.get(typed["element"]))
    else:
        pasted = Pasted(parse_listing(plain) if is_listing(plain) else parse_gluon(plain), shape)
    if pasted.shape is not None:
        check_fit(pasted.layout, pasted.shape)
    return pasted


def _unwrapped(text: str) -> str:
    """Without what a copy from a page, a message or a line of IR takes along."""
    plain = text.removeprefix("\ufeff").replace("\xa0", " ").strip().removesuffix(",")
    if found := _QUOTED.fullmatch(plain):
        plain = found[found.lastindex or 0].strip()
    return _VALUE_NAME.sub("", plain)


def _skip_location(tokens: Tokens) -> bool:
    if found := tokens.accept("loc"):
        tokens.group()
    return found


def _parse_ttgir(text: str, shape: Shape | None) -> Pasted:
    """An attribute or a type, after the definitions of any aliases. The last layout defined counts as the attribute."""
    tokens = Tokens(split_words(text))
    aliases: dict[str, Any] = {}
    value = None
    while tokens.peek(1) == "=":
        name, _ = tokens.take(), tokens.take()
        if not (_skip_location(tokens) or tokens.accept("#ttg.shared_memory") or tokens.accept("#ttng.tensor_memory")):
            value = aliases[name] = tokens.value()
    if any(map(tokens.accept, TYPES)):
        written = read_type(tokens)
        layout = encoding(written.term, aliases, shape or written.allocated)
        # A buffer's stages lead its shape, and its layout is that of one stage.
        shape = shape or written.allocated[-layout.rank :]
        check_shape(shape)
        pasted = Pasted(layout, shape, TTGIR_ELEMENTS.get(written.element))
    else:
        pasted = Pasted(encoding(tokens.value() if tokens.peek() else value, aliases, shape), shape)
    _skip_location(tokens)
    if tokens.peek():
        raise BadInput(f"unexpected {quoted(tokens.peek())} after the layout")
    return pasted


def parse_shape(text: str) -> Shape:
    """`64x64`, `64 x 64`, `64,64` or `[64, 64]`."""
    sizes = re.split(r"[x\u00d7,*]", text.strip().lower().lstrip("[(").rstrip(")]").removesuffix(","))
    if len(sizes) > MAX_RANK or not all(re.fullmatch(f"[0-9]{{1,{MAX_DIGITS}}}", size.strip()) for size in sizes):
        raise BadInput(f"{quoted(text)} is not a shape of 1 to {MAX_RANK} dimensions, such as 128 or 64x64")
    shape = tuple(int(size.strip()) for size in sizes)
    check_shape(shape)
    return shape


def parse_element(text: str) -> Element:
    """`fp16` as in Triton's signatures, `f16` as in TTGIR, or `gl.float16`."""
    name = re.sub(r"^(gl|ttgl|tl|torch)\.", "", text.strip().lower())
    if name not in _ELEMENTS:
        raise unknown("element type", text[:60], map(str, Element))
    return _ELEMENTS[name]
