"""Pictures of layouts and findings."""

import re
from pathlib import Path
from typing import Any

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.commands import call

commands = click.Group()
_no_run = click.option("--no-run", is_flag=True, help="Draw the layouts only, and run nothing.")


def _coordinates(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    if not re.fullmatch(r"[\[(]?\s*[0-9]{1,9}(\s*,\s*[0-9]{1,9})*\s*[\])]?", text.strip()):
        raise click.BadParameter(f"{text!r} is not an element's coordinates, such as 64,8")
    return tuple(map(int, re.findall("[0-9]+", text)))


@commands.command()
@click.argument("what", metavar="ENTRY|LAYOUT", type=click.Path(readable=False))
@click.option("--shape", metavar="64x64", help="Of a layout's tensor.  [default: what the layout covers once]")
@click.option("--dtype", metavar="TYPE", help="Of a layout's elements, for bytes and banks.  [default: 32 bits]")
@click.option("--target", metavar="T", help="To run an entry on, and for the number of banks.  [default: its own]")
@click.option(
    "--triton", metavar="VERSION|DIR", help="To run an entry on.  [default: the release that it was found on]"
)
@_no_run
@click.option("--at", metavar="ROW,COL", callback=_coordinates, help="Show the part of a large tensor around here.")
@options.report_file("--svg", "svg_file", "Write the picture as SVG too.")
def show(**arguments: Any) -> int:
    """Draw a layout, or an entry with its wrong elements.

    A layout is written as in Gluon or as in TTGIR.
    """
    return call("show", "show", arguments)


@commands.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--result",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Report on what --json wrote for a run or a replay, and not on entries.",
)
@options.report_file("--html", "html_file", "The page to write.  [default: layoutfuzz-report.html, without --markdown]")
@options.report_file("--markdown", "markdown_file", "Write a summary in Markdown.")
@click.option(
    "--triton", metavar="VERSION|DIR", help="To run wrong results on.  [default: a release at hand that has each]"
)
@_no_run
def report(**arguments: Any) -> int:
    """Write one self-contained page about entries, or about a run."""
    return call("report", "report", arguments)
