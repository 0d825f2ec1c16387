"""Fits a picture into the room there is: all of a small one, or a window on a large one with a map of the whole."""

from dataclasses import dataclass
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
    columns = MAX_COLUMNS
    while (window := _window(picture, columns, focus)).width > width and columns > 1:
        columns //= 2
    whole = _map(picture, width) if window.caption else None
    return [whole, window] if whole else [window]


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


def _window(picture: Picture, most_columns: int, focus: int) -> Grid:
    shape, size = picture.shape, prod(picture.shape)
    length = _row_length(shape, most_columns)
    height = -(-size // length)
    is_whole = length <= most_columns and height <= MAX_ROWS
    rows = _around(focus // length, MAX_ROWS if is_whole else WINDOW_ROWS, height)
    columns = _around(focus % length, most_columns, length)
    elements = [[row * length + column for column in columns if row * length + column < size] for row in rows]

    def cell(element: int) -> Cell:
        mark = picture.marks.get(element, Mark.NONE)
        tint = None if picture.tints is None else int(picture.tints[element]) % len(TINTS)
        return Cell(picture.label(element) + mark, tint, mark)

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
    room = max(1, min(MAP_COLUMNS, (width - len(_row_label(size - 1, shape))) // 2))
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

    rows = [
        (_row_label(row * length, shape), [cell(row, column) for column in range(0, length, wide)])
        for row in range(0, height, tall)
    ]
    if all(each.text in (".", _MIXED) for _, cells in rows for each in cells):
        return None
    covers = f"{tall * wide}" if _is_line(shape) and tall == 1 else f"{tall} x {wide}"
    owner = f", with their {picture.owner} ({_MIXED} for several)" if picture.owner else ""
    return Grid(f"The whole, {covers} elements to a cell{owner}:", [""] * len(rows[0][1]), rows)
