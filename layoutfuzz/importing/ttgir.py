"""Finds the operations of a TTGIR file that exercise a layout, with their types. The rest of the file is skipped."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput
from layoutfuzz.importing.attributes import ROTATING, encoding
from layoutfuzz.importing.layouts import TTGIR_ELEMENTS, check_fit, check_shape
from layoutfuzz.importing.limits import MAX_DIGITS, quoted
from layoutfuzz.importing.mlir import Term, Tokens, check_brackets
from layoutfuzz.layouts import Layout, Shape

# Every operation of the GPU dialects counts, so that a new one is reported and not overlooked.
_OPERATION = re.compile(
    r"(ttg|ttng|amdg|amdgpu)\.\w+|tt\.(reduce|scan|dot\w*|gather|histogram|trans|reshape|join|split|cat)", re.ASCII
)
_BOOKKEEPING = re.compile(
    r"barrier|fence|wait|commit|arrive|dealloc|memdesc_|\.warp_(specialize|yield|return|id)|sched|buffer_(load|store)$"
)
_SIZES = rf"(?:[0-9]{{1,{MAX_DIGITS}}}x)"
_TYPES = ("tensor", "!ttg.memdesc")
_MAX_HEAD = 200  # tokens and bracketed groups between an operation's name and its result type


@dataclass(frozen=True)
class Typed:
    """A tensor or a buffer."""

    element: Element
    shape: Shape
    layout: Layout
    allocated: Shape  # what the layout applies to: more than `shape` for a slice of a buffer
    is_rotating: bool = False


@dataclass(frozen=True)
class Details:
    """Of an operation, with nothing about where it stands, so that two alike are equal."""

    operands: tuple[Typed, ...]
    result: Typed | None
    axis: int | None
    reverse: bool
    body: frozenset[str]  # the arithmetic in its region


@dataclass(frozen=True)
class Operation:
    name: str
    target: str | None  # as `--target` would have it
    details: Details | BadInput | None  # None if they were not wanted


def read_operations(text: str, wanted: frozenset[str]) -> Iterator[Operation]:
    """A file may hold several modules, each with its own aliases and target. Raises if it is not TTGIR at all."""
    check_brackets(text)
    tokens = Tokens(text)
    if not any(word.startswith(("#ttg.", "ttg.", '"ttg.')) for word in tokens.words):
        raise BadInput("it has no layouts, so it is not TTGIR; Triton's cache keeps that in files named *.ttgir")
    aliases: dict[str, Any] = {}
    # The generic form names the target after the module's body.
    target = next(filter(None, map(_target, tokens.words)), None)
    for index, word in enumerate(tokens.words):
        tokens.at, name = index + 1, word.strip('"')
        target = _target(word) or target
        if word[0] == "#" and tokens.accept("=") and tokens.peek().startswith("#"):
            try:
                aliases[word] = tokens.value()
            except BadInput as error:
                aliases[word] = BadInput(f"{quoted(word)}: {error}")
        elif _OPERATION.fullmatch(name) and tokens.peek() not in ("=", ",", "}", ")") and not _BOOKKEEPING.search(name):
            if name == "ttg.local_alloc" and _has_no_operand(tokens):
                continue
            try:
                details: Details | BadInput | None = _details(tokens, aliases) if name in wanted else None
            except BadInput as error:
                details = error
            yield Operation(name, target, details)


def _has_no_operand(tokens: Tokens) -> bool:
    """An allocation that stores nothing is no access."""
    return not tokens.peek(int(tokens.peek() == "(")).startswith("%")


def _target(word: str) -> str | None:
    found = re.fullmatch(r'"(?:cuda:([0-9]{2,3})[af]?|hip:(gfx[0-9a-f]{3,4})\S*)"', word) if word[0] == '"' else None
    return (found[2] or f"sm{found[1]}") if found else None


def _details(tokens: Tokens, aliases: dict[str, Any]) -> Details:
    """The custom and the generic form alike: operands, attributes and a region, then `: types -> type`."""
    head: list[str] = []
    for _ in _steps():
        if tokens.accept(":"):
            break
        head += tokens.group()
    operands, result = [], None
    for _ in _steps():
        if tokens.accept("->"):
            break
        if tokens.peek()[:1] in ("%", "}") or tokens.peek() == "loc":
            raise BadInput("its types cannot be read")
        if tokens.take() in _TYPES:
            operands.append(_type(tokens, aliases))
    tokens.accept("(")
    if any(map(tokens.accept, _TYPES)) or tokens.peek() == "<":
        result = _type(tokens, aliases)
    settings = {key: value for key, sign, value in zip(head, head[1:], head[2:], strict=False) if sign == "="}
    axis = int(settings["axis"]) if re.fullmatch("[0-9]", settings.get("axis", "")) else None
    body = frozenset(word.strip('"') for word in head if word.lstrip('"').startswith("arith."))
    return Details(tuple(operands), result, axis, settings.get("reverse") == "true", body)


def _steps() -> Iterator[int]:
    yield from range(_MAX_HEAD)
    raise BadInput("its types cannot be read")


def _type(tokens: Tokens, aliases: dict[str, Any]) -> Typed:
    """`<64x64xf16, #layout>`, and for a buffer `#smem, mutable, 3x64x128` after that."""
    if not tokens.accept("<"):
        raise BadInput("its types cannot be read")
    first = re.fullmatch(rf"({_SIZES}+)([\w!.]+)(<.*>)?", _field(tokens))
    if not first or not tokens.accept(","):
        raise BadInput("a type has no shape or no layout")
    if first[2] not in TTGIR_ELEMENTS:
        raise BadInput(f"layoutfuzz has no element type {quoted(first[2])}")
    shape = allocated = _shape(first[1])
    term = tokens.value()
    while tokens.accept(","):
        if re.fullmatch(f"{_SIZES}+", field := _field(tokens) + "x"):
            allocated = _shape(field)[-len(shape) :]
    if not tokens.accept(">"):
        raise BadInput("its types cannot be read")
    defined = aliases.get(term.name, term) if isinstance(term, Term) else term
    is_rotating = isinstance(defined, Term) and defined.name == ROTATING
    if len(allocated) < len(shape):
        raise BadInput("a buffer has more dimensions than its allocation")
    check_shape(shape)
    check_shape(allocated)
    layout = encoding(term, aliases, allocated)
    check_fit(layout, allocated)
    return Typed(TTGIR_ELEMENTS[first[2]], shape, layout, allocated, is_rotating)


def _field(tokens: Tokens) -> str:
    words: list[str] = []
    for _ in _steps():
        if tokens.peek() in (",", ">"):
            break
        words += tokens.group()
    return "".join(words)


def _shape(sizes: str) -> Shape:
    return tuple(map(int, sizes.split("x")[:-1]))
