"""The lines that a user asks about, and which of them have code."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from layoutfuzz.coverage.table import Table, files_named
from layoutfuzz.errors import BadInput

MAX_LINE = 1_000_000
_RANGE = re.compile(r"\s*([0-9]{1,7})\s*(?:-\s*([0-9]{1,7})\s*)?")


@dataclass(frozen=True)
class Place:
    file: str
    numbers: frozenset[int] | None = None  # None is the whole file


def parse_place(text: str) -> Place:
    """FILE or FILE:LINES, such as Membar.cpp:40-60,75."""
    file, colon, ranges = text.strip().partition(":")
    if not file:
        raise BadInput(f"--focus {text!r} names no file; write FILE or FILE:LINES, such as Membar.cpp:40-60,75")
    numbers: set[int] = set()
    for part in ranges.split(",") if colon else ():
        found = _RANGE.fullmatch(part)
        if not found or not 1 <= int(found[1]) <= int(found[2] or found[1]) <= MAX_LINE:
            raise BadInput(f"--focus {text!r}: {part!r} is not a line or a range of lines, such as 75 or 40-60")
        numbers.update(range(int(found[1]), int(found[2] or found[1]) + 1))
    return Place(posixpath.normpath(file), frozenset(numbers) if colon else None)


@dataclass(frozen=True)
class Focus:
    lines: frozenset[int]  # of a table
    without_code: dict[str, frozenset[int]]  # numbers, by file

    @classmethod
    def of(cls, places: Sequence[Place], table: Table) -> Self:
        indices: dict[str, dict[int, int]] = defaultdict(dict)
        for index, line in enumerate(table.lines):
            indices[line.file][line.number] = index
        lines: set[int] = set()
        without_code: dict[str, frozenset[int]] = defaultdict(frozenset)
        for place in places:
            for file in files_named(place.file, list(indices)) or [place.file]:
                known = indices.get(file, {})
                numbers = frozenset(known) if place.numbers is None else place.numbers
                lines.update(known[number] for number in numbers if number in known)
                if bare := numbers.difference(known):
                    without_code[file] |= bare
        return cls(frozenset(lines), dict(without_code))
