"""Measuring what the fuzzer reaches."""

from pathlib import Path
from typing import Any

import click

from layoutfuzz.cli import options, settings
from layoutfuzz.cli.commands import call, fuzzing

commands = click.Group()
_NOT_FROM_RUN = ("target", "ray", "json_file", "junit_file", "html_file")


@commands.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path))
@click.option("--target", metavar="sm90,gfx942", help="Each gets the whole budget.  [default: each entry's own]")
@click.option("--files", metavar="Membar.cpp,...", help="The C++ files to measure.  [default: the layout lowerings]")
@options.report_file("--json", "json_file", "Write each function's lines, reached or not, as JSON.")
@options.report_file("--lcov", "lcov_file", "Write them as an LCOV tracefile.")
def coverage(**arguments: Any) -> int:
    """Say which lines of Triton's layout code a run, or the entries in PATH, reach.

    With both PATH and a budget, it counts the two together.
    """
    return call("coverage", "coverage", settings.without_clashes(arguments) | {"ray": None})


coverage.params += [each for each in fuzzing.run.params if each.name not in _NOT_FROM_RUN]
