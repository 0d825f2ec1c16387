"""Fits a picture into the room there is: all of a small one, or a window on a large one with a map of the whole."""

from dataclasses import dataclass
from itertools import groupby
from math import prod

import numpy as np

from layoutfuzz.layouts import Shape
from layoutfuzz.layouts.bases import flatten
from layoutfuzz.report.pictures.picture import TINTS, Mark, Picture, coordinates

MAX_ROWS, MAX_COLUMNS = 32, 32
WINDOW_ROWS = 16  # of a picture that does not fit anyway
MAP_ROWS, MAP_COLUMNS = 16, 32
_DIGITS = "0123456789abcdefghijklmnopqrstuv"
_MIXED = "+"


@dataclass(frozen=True)
class Cell:
    text: str
    tint: int | None = None  # an index into TINTS
    mark: Mark = Mark.NONE


@dataclass(frozen=True)
class Grid:
    caption: str
    columns: list[str]  # empty strings on a map
    rows: list[tuple[str, list[Cell]]]

    @property
    def label_width(self) -> int:
        return max(len(label) for label, _ in self.rows)

    @property
    def cell_width(self) -> int:
        return max(*map(len, self.columns), *(len(cell.text) for _, cells in self.rows for cell in cells))

    @property
    def width(self) -> int:
        """In characters, with a space before each cell."""
        return self.label_width + len(self.columns) * (self.cell_width + 1)


def grids(picture: Picture, width: int, at: Shape | None = None) -> list[Grid]:
    """No wider than `width` characters. The window holds the element `at`, or else the first that is marked."""
    shape = picture.shape
    if at is not None and is_within(at, shape):
        focus = flatten(at, shape)
    else:
        focus = min(picture.marks, key=lambda each: (picture.marks[each] is not Mark.WRONG, each), default=0)
    columns, bands = MAX_COLUMNS, _bands(picture, MAX_COLUMNS, focus)
    while max(band.width for band in bands) > width and columns > 1:
        columns //= 2
        bands = _bands(picture, columns, focus)
    whole = _map(picture, width) if bands[0].caption else None
    return [whole, *bands] if whole else bands


def is_within(at: Shape, shape: Shape) -> bool:
    return len(at) == len(shape) and all(0 <= index < size for index, size in zip(at, shape, strict=True))


def _is_line(shape: Shape) -> bool:
    return max(shape) == prod(shape)


def _row_length(shape: Shape, fold: int) -> int:
    """Elements along a single dimension are folded into rows; else a row is the last dimension that has several."""
    return min(prod(shape), fold) if _is_line(shape) else [size for size in shape if size > 1][-1]


def _row_label(first: int, shape: Shape) -> str:
    if _is_line(shape):
        return str(first)
    across = max(dim for dim, size in enumerate(shape) if size > 1)
    return ",".join(coordinates(first, shape, ",").split(",")[:across])


def _around(index: int, count: int, total: int) -> range:
    start = index // count * count
    return range(start, min(start + count, total))


def _bands(picture: Picture, columns: int, focus: int) -> list[Grid]:
    """A picture that is only too wide is cut into bands, one below the other, if they are few enough."""
    size, length = prod(picture.shape), _row_length(picture.shape, columns)
    height, starts = -(-size // length), range(0, length, columns)
    if height * len(starts) <= MAX_ROWS:
        return [_part(picture, length, range(height), _around(start, columns, length), True) for start in starts]
    rows = _around(focus // length, WINDOW_ROWS, height)
    return [_part(picture, length, rows, _around(focus % length, columns, length), False)]


def _part(picture: Picture, length: int, rows: range, columns: range, is_whole: bool) -> Grid:
    shape, size = picture.shape, prod(picture.shape)
    height = -(-size // length)
    elements = [[row * length + column for column in columns if row * length + column < size] for row in rows]

    def cell(element: int) -> Cell:
        mark = picture.marks.get(element, Mark.NONE)
        tint = None if picture.tints is None else int(picture.tints[element]) % len(TINTS)
        return Cell(picture.label(element) + mark * picture.signs, tint, mark)

    corners = f"[{coordinates(elements[0][0], shape)}] to [{coordinates(elements[-1][-1], shape)}]"
    return Grid(
        "" if is_whole else f"Elements {corners}, {sum(map(len, elements))} of {size}:",
        [f"{'+' * (_is_line(shape) and height > 1)}{column}" for column in columns],
        [
            (_row_label(row * length, shape) if height > 1 else "", [cell(element) for element in own])
            for row, own in zip(rows, elements, strict=True)
        ],
    )


def _map(picture: Picture, width: int) -> Grid | None:
    """None if it would show nothing: no marks, and no owner that has whole cells to itself."""
    shape, size = picture.shape, prod(picture.shape)
    length = _row_length(shape, 1 << (max(size // MAP_ROWS, MAP_COLUMNS).bit_length() - 1))
    height = -(-size // length)
    room = max(1, min(MAP_COLUMNS, (width - len(".. |") - 2 * len(_row_label(size - 1, shape))) // 2))
    tall, wide = -(-height // MAP_ROWS), -(-length // (1 << (room.bit_length() - 1)))
    marked = {mark: np.zeros(size, bool) for mark in (Mark.WRONG, Mark.SOURCE)}
    for element, mark in picture.marks.items():
        marked[mark][element] = True

    def cell(row: int, column: int) -> Cell:
        block = np.arange(row, row + tall)[:, None] * length + np.arange(column, min(column + wide, length))
        block = block[block < size]
        if mark := next((mark for mark, where in marked.items() if where[block].any()), None):
            return Cell(mark.value, None, mark)
        if not picture.owner or picture.tints is None:
            return Cell(".")
        owners = np.unique(picture.tints[block])
        return Cell(_DIGITS[owners[0]], int(owners[0]) % len(TINTS)) if len(owners) == 1 else Cell(_MIXED)

    # Neighbouring rows that look alike are drawn once.
    rows = []
    for cells, alike in groupby(range(0, height, tall), lambda row: [cell(row, at) for at in range(0, length, wide)]):
        starts = list(alike)
        ends = (starts[0] * length, min((starts[-1] + tall) * length, size) - 1)
        rows.append(("..".join(dict.fromkeys(_row_label(end, shape) for end in ends)) + " |", cells))
    if all(each.text in (".", _MIXED) for _, cells in rows for each in cells):
        return None
    owner = f", with the {picture.owner} of each part ({_MIXED} for several)" if picture.owner else ""
    return Grid(f"The whole, {wide} across to a cell{owner}:", [""] * len(rows[0][1]), rows)
