"""Pictures for a terminal. They are ASCII, and colour only repeats what the characters say."""

from collections.abc import Iterator

from rich.text import Text

from layoutfuzz.layouts import Shape
from layoutfuzz.report.pictures.grids import Cell, Grid, grids
from layoutfuzz.report.pictures.picture import TINTS, Mark, Sheet
from layoutfuzz.text import wrapped

MIN_WIDTH = 30
_INDENT = "  "
_MARKED = {Mark.WRONG: "bold bright_white on red", Mark.SOURCE: "bold bright_white on blue"}


def sheet_lines(sheet: Sheet, width: int, at: Shape | None = None) -> Iterator[Text]:
    width = max(width, MIN_WIDTH)

    def paragraph(text: str, indent: str = _INDENT, style: str = "") -> Iterator[Text]:
        return (Text(line, style) for line in wrapped(text, width, indent, _INDENT))

    yield from paragraph(sheet.heading, "", "bold")
    for line in sheet.lines:
        yield from paragraph(line)
    if sheet.code:
        yield from (Text(line and _INDENT + line) for line in ["", *sheet.code.splitlines()])
    for index, picture in enumerate(sheet.pictures):
        if index or sheet.heading:
            yield Text()
        yield from paragraph(picture.title, "", "bold")
        yield from paragraph(" ".join(picture.legend))
        for grid in grids(picture, width - len(_INDENT), at):
            yield from paragraph(grid.caption)
            yield from _grid_lines(grid)
        for note in picture.notes:
            yield from paragraph(note)


def _style(cell: Cell) -> str:
    return _MARKED.get(cell.mark, "" if cell.tint is None else f"#000000 on {TINTS[cell.tint]}")


def _grid_lines(grid: Grid) -> Iterator[Text]:
    margin, size = len(_INDENT) + grid.label_width, grid.cell_width + 1
    if any(grid.columns):
        yield Text(" " * margin + "".join(column.rjust(size) for column in grid.columns), "dim")
    for label, cells in grid.rows:
        yield Text.assemble((label.rjust(margin), "dim"), *((cell.text.rjust(size), _style(cell)) for cell in cells))
