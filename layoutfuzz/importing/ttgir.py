"""Finds the operations of a TTGIR file that exercise a layout, with their types. The rest of the file is skipped."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from layoutfuzz.errors import BadInput
from layoutfuzz.importing.limits import MAX_OPERATIONS, quoted
from layoutfuzz.importing.mlir import Tokens, check_brackets, split_words
from layoutfuzz.importing.types import TYPES, Typed, read_type

# Every operation of the GPU dialects counts, so that a new one is reported and not overlooked.
_OPERATION = re.compile(
    r"(ttg|ttng|amdg|amdgpu)\.\w+|tt\.(reduce|scan|dot\w*|gather|histogram|trans|reshape|join|split|cat)", re.ASCII
)
_BOOKKEEPING = re.compile(
    r"barrier|fence|wait|commit|arrive|dealloc|memdesc_|\.warp_(specialize|yield|return|id)|sched|buffer_(load|store)$"
)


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
    words = split_words(text)
    if not any(word.startswith(("#ttg.", "ttg.", '"ttg.')) for word in words):
        raise BadInput("it has no layouts, so it is not TTGIR; Triton's cache keeps that in files named *.ttgir")
    starts = _starts(words)
    check_brackets(text)
    aliases: dict[str, Any] = {}
    # The generic form names the target after the module's body.
    target = next(filter(None, map(_target, words)), None)
    # Each is read only as far as the next one's start, so the time taken is in proportion to the file.
    for start, end in pairwise([*starts, len(words)]):
        name, tokens = words[start].strip('"'), Tokens(words[start + 1 : end])
        if name[0] == "#":
            tokens.accept("=")
            try:
                aliases[name] = tokens.value()
            except BadInput as error:
                aliases[name] = BadInput(f"{quoted(name)}: {error}")
        elif not _OPERATION.fullmatch(name):
            target = _target(words[start])
        elif _is_access(name, tokens, has_result=words[start - 1] == "="):
            try:
                details: Details | BadInput | None = _details(tokens, aliases) if name in wanted else None
            except BadInput as error:
                details = error
            yield Operation(name, target, details)


def _starts(words: list[str]) -> list[int]:
    """Where the operations, the definitions of aliases and the targets are."""
    starts, operations = [], 0
    for index, (word, second, third) in enumerate(zip(words, [*words[1:], ""], [*words[2:], "", ""], strict=False)):
        if word[0] == "#":
            if second == "=" and third[:1] == "#":
                starts.append(index)
        elif "." in word and _OPERATION.fullmatch(word.strip('"')):
            if second not in ("=", ",", "}", ")"):  # or else it is the key of an attribute
                starts.append(index)
                operations += not _BOOKKEEPING.search(word.strip('"'))
                if operations > MAX_OPERATIONS:
                    raise BadInput(f"it has more than the limit of {MAX_OPERATIONS} operations on layouts; split it")
        elif _target(word):
            starts.append(index)
    return starts


def _is_access(name: str, tokens: Tokens, *, has_result: bool) -> bool:
    """Not an allocation that stores nothing, nor a name that a message merely mentions."""
    has_operand = tokens.peek(int(tokens.peek() == "(")).startswith("%")
    return not _BOOKKEEPING.search(name) and (has_operand or (has_result and name != "ttg.local_alloc"))


def _target(word: str) -> str | None:
    found = re.fullmatch(r'"(?:cuda:([0-9]{2,3})[af]?|hip:(gfx[0-9a-f]{3,4})\S*)"', word) if word[0] == '"' else None
    return (found[2] or f"sm{found[1]}") if found else None


def _details(tokens: Tokens, aliases: dict[str, Any]) -> Details:
    """The custom and the generic form alike: operands, attributes and a region, then `: types -> type`."""
    head: list[str] = []
    while not tokens.accept(":"):
        head += tokens.group()
    operands, result = [], None
    while not tokens.accept("->"):
        if tokens.peek()[:1] in ("%", "}") or tokens.peek() == "loc":
            raise BadInput("its types cannot be read")
        if tokens.take() in TYPES:
            operands.append(read_type(tokens).resolved(aliases))
    tokens.accept("(")
    if any(map(tokens.accept, TYPES)) or tokens.peek() == "<":
        result = read_type(tokens).resolved(aliases)
    settings = {key: value for key, sign, value in zip(head, head[1:], head[2:], strict=False) if sign == "="}
    axis = int(settings["axis"]) if re.fullmatch("[0-9]", settings.get("axis", "")) else None
    body = frozenset(word.strip('"') for word in head if word.lstrip('"').startswith("arith."))
    return Details(tuple(operands), result, axis, settings.get("reverse") == "true", body)
