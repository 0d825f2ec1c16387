"""What a picture holds, whatever it is drawn on."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from layoutfuzz.elements import Array
from layoutfuzz.layouts import Shape
from layoutfuzz.layouts.bases import unflatten

# Light enough for black text, and never red, which is kept for what is wrong.
TINTS = ("#cfe3f7", "#d5edcf", "#fbeeb8", "#e3d7f4", "#c8ece8", "#e6e6e6", "#e9f2b4", "#eedfc8")
WRONG_COLOUR, SOURCE_COLOUR = "#b3261e", "#174ea6"


class Mark(StrEnum):
    """Each is written after a cell's text too, so that it shows without colour."""

    NONE = ""
    WRONG = "!"
    SOURCE = "*"


@dataclass(frozen=True)
class Picture:
    """A label for each element of a tensor or buffer. Elements go by their row-major number."""

    title: str
    legend: tuple[str, ...]
    shape: Shape
    label: Callable[[int], str]
    tints: Array | None = None  # elements with equal numbers here have one colour
    owner: str = ""  # what the tints number, if a map of them is worth drawing
    marks: dict[int, Mark] = field(default_factory=dict)
    signs: bool = True  # whether marks are written out; not where the labels say as much
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sheet:
    """All that is shown of one entry or layout."""

    heading: str
    lines: tuple[str, ...]
    pictures: tuple[Picture, ...]
    code: str = ""


def coordinates(element: int, shape: Shape, separator: str = ", ") -> str:
    return separator.join(map(str, unflatten(element, shape)))
