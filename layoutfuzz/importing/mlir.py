"""As much of MLIR's syntax as attributes and types need. Spacing, comments and the order of keys mean nothing."""

import re
from dataclasses import dataclass, field
from typing import Any

from layoutfuzz.errors import BadInput
from layoutfuzz.importing.limits import MAX_DEPTH, MAX_DIGITS, MAX_FILE_DEPTH, quoted

_COMMENT, _STRING = r"//[^\n]*+", r'"(?:[^"\\\n]|\\.)*+"?'
_TOKEN = re.compile(rf"\s*+(?:{_COMMENT}|({_STRING}|->|[#!%@^]?[\w.$]++|\S))")
_BRACKET = re.compile(rf"{_COMMENT}|{_STRING}|([(\[{{])|([)\]}}])")
_MODULE = re.compile(
    rf'(\bmodule\s*+(?:@[\w.$]++\s*+)?(?:attributes\s*+)?(?={{)|"builtin\.module"\s*+(?=\())|{_COMMENT}'
)
_MORE_OF_MODULE = re.compile(r"\s*+[(<]?\s*+\{")  # its attributes and its body have a pair of brackets each
_FRAGMENT = re.compile(r"#\w++\s*+=\s*+#|\btt\.func\b|\Z")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_NESTING = dict.fromkeys(_CLOSERS, 1) | dict.fromkeys(_CLOSERS.values(), -1)


@dataclass
class Term:
    """`name<values, key = value>`, as in `#ttg.slice<{dim = 0, parent = #mma}>`."""

    name: str
    values: list[Any] = field(default_factory=list)
    named: dict[str, Any] = field(default_factory=dict)
    is_bare: bool = True  # it has no angle brackets, like an alias


def check_brackets(text: str) -> None:
    """Raises if a module is cut short. What stands around the modules is a log, whose brackets need not pair up."""
    end = at = 0
    while found := _MODULE.search(text, at):
        at = found.end()
        if found[1]:
            end = at = _pair_brackets(text, at, to_the_end=False)
    if not end and (first := _FRAGMENT.search(text)):
        _pair_brackets(text, first.start(), to_the_end=True)


def _pair_brackets(text: str, start: int, *, to_the_end: bool) -> int:
    """Where the module at `start` ends. Angle brackets are left out, since `->` and comparisons have them too."""

    def refusal(bracket: re.Match[str], problem: str) -> BadInput:
        line = text.count("\n", 0, bracket.start()) + 1
        return BadInput(f"line {line}: {bracket[0]!r} {problem}")

    opened: list[re.Match[str]] = []
    for found in _BRACKET.finditer(text, start):
        if found[1]:
            opened.append(found)
            if len(opened) > MAX_FILE_DEPTH:
                raise refusal(found, f"is nested deeper than the limit of {MAX_FILE_DEPTH}")
        elif found[2]:
            if not opened or _CLOSERS[opened.pop()[0]] != found[2]:
                raise refusal(found, "closes nothing, so the file is not TTGIR")
            if not (opened or to_the_end or _MORE_OF_MODULE.match(text, found.end())):
                return found.end()
    if opened:
        raise refusal(opened[-1], "is never closed; is the file cut short?")
    return len(text)


def split_words(text: str) -> list[str]:
    return list(filter(None, _TOKEN.findall(text.rstrip())))


class Tokens:
    """A cursor. Past the end, every token is empty."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        return self.words[self.at + ahead] if self.at + ahead < len(self.words) else ""

    def take(self) -> str:
        if not (word := self.peek()):
            raise BadInput("the text ends too early")
        self.at += 1
        return word

    def accept(self, word: str) -> bool:
        found = self.peek() == word
        self.at += found
        return found

    def group(self) -> list[str]:
        """One token, or if it opens a bracket, all up to its partner."""
        start, depth = self.at, _NESTING.get(self.take(), 0)
        while depth > 0:
            depth += _NESTING.get(self.take(), 0)
            if depth > MAX_FILE_DEPTH:
                raise BadInput(f"brackets are nested deeper than the limit of {MAX_FILE_DEPTH}")
        return self.words[start : self.at]

    def value(self, depth: int = 0) -> Any:
        """A number, truth value, list, dictionary or `Term`."""
        if depth > MAX_DEPTH:
            raise BadInput(f"brackets are nested more than {MAX_DEPTH} deep")
        word = self.take()
        if word in _CLOSERS:
            values, named = self._items(_CLOSERS[word], depth)
            if word in "{<" and not values:
                return named
            if word in "[(" and not named:
                return values
            raise BadInput(f"the brackets {word}{_CLOSERS[word]} mix entries with and without a key")
        if word.isascii() and word.isdigit() and len(word) <= MAX_DIGITS:
            return self._number(int(word))
        if word in ("true", "false"):
            return word == "true"
        if not re.match(r'[#!"]?\w', word):
            raise BadInput(f"unexpected {quoted(word)}")
        return Term(word, *self._items(">", depth), is_bare=False) if self.accept("<") else Term(word)

    def _number(self, number: int) -> int | list[Any]:
        """`4`, `4 : i32`, or a padded layout's `4:+1`."""
        if not self.accept(":"):
            return number
        if self.take() != "+":
            return number
        padding = self.take()
        if not re.fullmatch(f"[0-9]{{1,{MAX_DIGITS}}}", padding):
            raise BadInput(f"the padding {quoted(padding)} is not a number")
        return [number, int(padding)]

    def _items(self, closer: str, depth: int) -> tuple[list[Any], dict[str, Any]]:
        values: list[Any] = []
        pairs: list[tuple[str, Any]] = []
        while not self.accept(closer):
            if self.peek(1) == "=":
                key, _ = self.take(), self.take()
                pairs.append((key.strip('"'), self.value(depth + 1)))
            elif isinstance(value := self.value(depth + 1), dict):
                pairs += value.items()
            else:
                values.append(value)
            # Only a dictionary follows without a comma.
            if not self.accept(",") and self.peek() not in (closer, "{", ""):
                raise BadInput(f"expected ',' or '{closer}', not {quoted(self.peek())}")
        if len(named := dict(pairs)) < len(pairs):
            raise BadInput("a key stands twice in one attribute")
        return values, named
