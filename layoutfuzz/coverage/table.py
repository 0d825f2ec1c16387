"""The statement lines of some source files, and where their code lies in a library."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from layoutfuzz.errors import ToolError

_BACKEND = re.compile(r"third_party/(?![^/]*triton)")  # a larger project may keep Triton itself there


class NoCoverage(ToolError):
    """Lines cannot be measured in this build, or on this machine."""


@dataclass(frozen=True)
class Line:
    file: str  # from the root of Triton's source
    number: int
    function: str
    offsets: tuple[int, ...]  # in the library's file; inlining and unrolling make several


@dataclass(frozen=True)
class Table:
    """Elsewhere a line is known by its index in `lines`, which are in the order of their files and numbers."""

    library: str
    lines: tuple[Line, ...]

    @property
    def files(self) -> list[str]:
        return list(dict.fromkeys(line.file for line in self.lines))

    def by_file(self, indices: Iterable[int]) -> dict[str, list[int]]:
        files: dict[str, list[int]] = {}
        for index in indices:
            files.setdefault(self.lines[index].file, []).append(index)
        return files


def files_named(name: str, files: Sequence[str]) -> list[str]:
    """A whole path names one file, and the end of a path names all that end so."""
    if name in files:
        return [name]
    if ending := [file for file in files if file.endswith(f"/{name}")]:
        return ending
    # A path from outside the checkout, such as ~/triton/lib/Analysis/Membar.cpp. A backend has folders of those names.
    inside = (file for file in files if name.endswith(f"/{file}") and not _BACKEND.search(name.removesuffix(file)))
    return sorted(inside, key=len)[-1:]


def as_ranges(numbers: Iterable[int]) -> str:
    """As `--focus` takes them: 3-5,9."""
    runs: list[list[int]] = []
    for number in sorted(numbers):
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)
