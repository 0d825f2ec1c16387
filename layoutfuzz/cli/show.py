"""`layoutfuzz show`."""

import os
from pathlib import Path

from layoutfuzz.campaign.reruns import Rerun, Rerunner, own_release, own_target
from layoutfuzz.cli.output import write_text
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.importing.layouts import parse_element, parse_layout, parse_shape
from layoutfuzz.layouts import NVMMAShared, Shape
from layoutfuzz.report.pictures.findings import pictures_of
from layoutfuzz.report.pictures.grids import is_within
from layoutfuzz.report.pictures.layouts import banks_of, natural_shape, picture_of, placed
from layoutfuzz.report.pictures.picture import Sheet
from layoutfuzz.report.pictures.svg import svg_text
from layoutfuzz.report.pictures.text import sheet_lines
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store import corpus
from layoutfuzz.store.report import describe
from layoutfuzz.targets import find_target


def show(
    *,
    what: str,
    shape: str | None,
    dtype: str | None,
    target: str | None,
    triton: str | None,
    no_run: bool,
    at: Shape | None,
    svg_file: Path | None,
) -> ExitStatus:
    terminal, chosen = Terminal(), None if target is None else find_target(target).name
    if os.path.exists(what):
        sheet = _of_entry(Path(what), chosen, triton, no_run, terminal)
    elif any(sign in what for sign in "(<#"):
        sheet = _of_layout(what, shape, dtype, chosen)
    else:
        raise BadInput(f"{what} is neither an entry nor a layout, such as 'BlockedLayout([4], [32], [2], [0])'")
    if at is not None and not any(is_within(at, picture.shape) for picture in sheet.pictures):
        shapes = ", ".join(dict.fromkeys("x".join(map(str, picture.shape)) for picture in sheet.pictures))
        raise BadInput(f"--at {','.join(map(str, at))} is no element of {shapes}")
    if svg_file:
        write_text(svg_file, svg_text(sheet, at))
    for line in sheet_lines(sheet, terminal.console.width, at):
        terminal.console.print(line, soft_wrap=True)
    return ExitStatus.OK


def _of_layout(text: str, shape_text: str | None, dtype: str | None, target: str | None) -> Sheet:
    given = None if shape_text is None else parse_shape(shape_text)
    layout = parse_layout(text, given)
    if not (shape := given or natural_shape(layout)):
        raise BadInput(f"{layout} fits many shapes; choose one with --shape, such as {'x'.join(['64'] * layout.rank)}")
    width = layout.element_bits if isinstance(layout, NVMMAShared) else 32
    element = parse_element(dtype) if dtype else Element(f"i{width}")
    try:
        value = placed(layout, shape, element)
        return Sheet("", (), (picture_of(str(value), value, banks_of(target)),))
    except Invalid as error:
        raise BadInput(f"{layout} does not fit {'x'.join(map(str, shape))}: {error}") from None


def _of_entry(path: Path, target: str | None, triton: str | None, no_run: bool, terminal: Terminal) -> Sheet:
    loaded = corpus.load([path])
    if (count := len(loaded.entries) + len(loaded.problems)) != 1:
        raise BadInput(f"{path} holds {count} entries; `show` draws one, and `layoutfuzz report` many")
    if loaded.problems:
        raise BadInput(loaded.problems[0])
    entry = loaded.entries[0].entry
    finding, target = entry.finding, target or own_target(entry)
    rerun = Rerun("It was not run again, so nothing is marked.")
    if not no_run:
        with Rerunner(terminal.say) as rerunner:
            rerun = rerunner.rerun(entry, triton or own_release(entry), target)
    heading, detail = f"regression case {entry.id}", []
    if finding:
        heading = (
            f"{finding.kind} in {finding.op} on {finding.target}, Triton {finding.build} ({', '.join(finding.engines)})"
        )
        detail = [f"As found: {finding.detail}"]
    pictures = pictures_of(entry.case, rerun.wrong, banks_of(target))
    return Sheet(heading, (describe(entry.case), *detail, rerun.said), pictures)
