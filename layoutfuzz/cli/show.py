"""`layoutfuzz show`."""

import os
import re
from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import require_linux, write_text
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput


def _coordinates(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"[\[(]?\s*[0-9]{1,9}(\s*,\s*[0-9]{1,9})*\s*[\])]?", text.strip()):
        raise click.BadParameter(f"{text!r} is not an element's coordinates, such as 64,8")
    return tuple(map(int, re.findall("[0-9]+", text)))


class _TakingListings(click.Command):
    """A printed `LinearLayout` starts with a dash and a space, which no option does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [f" {each}" if each.startswith("- ") else each for each in args])


@click.command(cls=_TakingListings)
@click.argument("what", metavar="ENTRY|LAYOUT", type=click.Path(readable=False))
@click.option("--shape", metavar="64x64", help="Of a layout's tensor.  [default: what the layout covers once]")
@click.option("--dtype", metavar="TYPE", help="Of a layout's elements, for bytes and banks.  [default: 32 bits]")
@click.option("--target", metavar="T", help="To run an entry on, and for the number of banks.  [default: its own]")
@click.option(
    "--triton", metavar="VERSION|DIR", help="To run an entry on.  [default: the installed one if it has the bug]"
)
@options.no_run
@click.option("--at", metavar="ROW,COL", callback=_coordinates, help="Show the part of a large tensor around here.")
@options.report_file("--svg", "svg_file", "Write the picture as SVG too.")
def show(
    what: str,
    shape: str | None,
    dtype: str | None,
    target: str | None,
    triton: str | None,
    no_run: bool,
    at: tuple[int, ...] | None,
    svg_file: Path | None,
) -> ExitStatus:
    """Draw a layout, or an entry with its wrong elements.

    A layout is written as in Gluon or as in TTGIR.
    """
    require_linux()
    from layoutfuzz.report.pictures.grids import is_within
    from layoutfuzz.report.pictures.sheets import sheet_of_entry, sheet_of_layout
    from layoutfuzz.report.pictures.svg import svg_text
    from layoutfuzz.report.pictures.text import sheet_lines
    from layoutfuzz.report.terminal import Terminal
    from layoutfuzz.targets import find_target

    terminal, chosen = Terminal(), None if target is None else find_target(target).name
    if os.path.exists(what):
        sheet = sheet_of_entry(Path(what), chosen, triton, no_run, terminal.say)
    elif any(sign in what for sign in "(<#"):
        sheet = sheet_of_layout(what, shape, dtype, chosen)
    else:
        raise BadInput(f"{what} is neither an entry nor a layout, such as 'BlockedLayout([4], [32], [2], [0])'")
    if at is not None and not any(is_within(at, picture.shape) for picture in sheet.pictures):
        shapes = ", ".join(dict.fromkeys("x".join(map(str, picture.shape)) for picture in sheet.pictures))
        raise BadInput(f"--at {','.join(map(str, at))} is no element of {shapes or 'any picture'}")
    if svg_file:
        write_text(svg_file, svg_text(sheet, at))
    for line in sheet_lines(sheet, terminal.console.width, at):
        terminal.console.print(line, soft_wrap=True)
    return ExitStatus.OK
