"""A sheet as one SVG image, with a background of its own so that it reads on a dark page too."""

from xml.etree import ElementTree

from layoutfuzz.layouts import Shape
from layoutfuzz.report.pictures.grids import Grid, grids
from layoutfuzz.report.pictures.picture import SOURCE_COLOUR, TINTS, WRONG_COLOUR, Mark, Sheet
from layoutfuzz.text import printable, wrapped

COLUMNS = 112  # characters
_CHARACTER, _LINE, _ROW, _MARGIN = 8, 18, 22, 16  # pixels
_INK, _FAINT, _PAPER, _BLANK = "#1f2328", "#59636e", "#ffffff", "#f6f8fa"
_MARKED = {Mark.WRONG: WRONG_COLOUR, Mark.SOURCE: SOURCE_COLOUR}


class _Canvas:
    def __init__(self) -> None:
        font = {"font-family": "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace", "font-size": "13"}
        self.root = ElementTree.Element("svg", font, xmlns="http://www.w3.org/2000/svg", role="img")
        self.y = _MARGIN

    def add(self, tag: str, text: str | None = None, **attributes: object) -> None:
        named = {key.replace("_", "-"): str(value) for key, value in attributes.items()}
        ElementTree.SubElement(self.root, tag, named).text = text

    def paragraph(self, text: str, fill: str = _INK, **attributes: object) -> None:
        for line in wrapped(text, COLUMNS):
            self.y += _LINE
            self.add("text", line, x=_MARGIN, y=self.y - 5, fill=fill, **attributes)

    def grid(self, grid: Grid) -> None:
        self.paragraph(grid.caption, _FAINT)
        left, size = _MARGIN + (grid.label_width + 1) * _CHARACTER, (grid.cell_width + 1) * _CHARACTER
        # A small grid may spread out.
        size += _CHARACTER * 2 * (grid.width + 2 * len(grid.columns) < COLUMNS and any(grid.columns))
        for index, column in enumerate(filter(None, grid.columns)):
            self.add(
                "text", column, x=left + index * size + size // 2, y=self.y + 15, fill=_FAINT, text_anchor="middle"
            )
        self.y += _ROW if any(grid.columns) else 4
        for label, cells in grid.rows:
            if label:
                self.add("text", label, x=left - _CHARACTER, y=self.y + 15, fill=_FAINT, text_anchor="end")
            for index, cell in enumerate(cells):
                x, fill = left + index * size, _MARKED.get(cell.mark, _BLANK if cell.tint is None else TINTS[cell.tint])
                self.add("rect", x=x, y=self.y, width=size - 1, height=_ROW - 1, fill=fill)
                ink = _PAPER if cell.mark else _INK
                self.add("text", cell.text, x=x + size // 2, y=self.y + 15, fill=ink, text_anchor="middle")
            self.y += _ROW
        self.y += 6


def svg_text(sheet: Sheet, at: Shape | None = None) -> str:
    canvas = _Canvas()
    canvas.add("title", printable(sheet.heading or sheet.pictures[0].title))
    canvas.add("rect", width="100%", height="100%", fill=_PAPER, rx=6)
    canvas.paragraph(sheet.heading, font_weight="bold")
    for line in sheet.lines:
        canvas.paragraph(line)
    for line in filter(None, sheet.code.splitlines()):
        canvas.y += _LINE
        indent = len(line) - len(line.lstrip())
        canvas.add("text", line.lstrip(), x=_MARGIN + indent * _CHARACTER, y=canvas.y - 5, fill=_FAINT)
    for picture in sheet.pictures:
        canvas.y += _LINE * (canvas.y > _MARGIN)
        canvas.paragraph(picture.title, font_weight="bold")
        canvas.paragraph(" ".join(picture.legend), _FAINT)
        for grid in grids(picture, COLUMNS - 1, at):
            canvas.grid(grid)
        for note in picture.notes:
            canvas.paragraph(note)
    width, height = COLUMNS * _CHARACTER + 2 * _MARGIN, canvas.y + _MARGIN
    canvas.root.attrib |= {"width": str(width), "height": str(height), "viewBox": f"0 0 {width} {height}"}
    ElementTree.indent(canvas.root)
    return ElementTree.tostring(canvas.root, encoding="unicode") + "\n"
