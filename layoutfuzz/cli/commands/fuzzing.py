"""Fuzzing, and what is done with its findings."""

import re
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from layoutfuzz.cli import options, settings
from layoutfuzz.cli.commands import call

commands = click.Group()


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"\s*([0-9]{1,6})\s*/\s*([0-9]{1,6})\s*", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter(f"{text!r} is not a shard, such as 2/4; they count from 1")
    return int(found[1]), int(found[2])


def _countable(_: click.Context, __: click.Parameter, count: int | None) -> int | None:
    """No run gets further than a `range` can count."""
    return count and min(count, sys.maxsize)


@commands.command()
@click.option("--target", metavar="T", required=True, help="The GPU to compile for, such as sm90.")
@click.option(
    "--time", "seconds", metavar="60s", callback=options.duration, help="How long to run, shrinking included."
)
@click.option(
    "--cases",
    metavar="N",
    type=click.IntRange(1),
    callback=_countable,
    help="How many cases to try.  [default: 60s of them]",
)
@click.option("--seed", metavar="S", type=int, help="Picks the cases.  [default: at random]")
@click.option("--ops", metavar="convert,reduce", help="The operations to try.  [default: all]")
@click.option(
    "--corpus",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="corpus",
    show_default=True,
    help="Where findings are saved, and known ones looked up.",
)
@click.option("--baseline", metavar="VERSION|DIR", help="Report only failures that this other Triton does not have.")
@click.option(
    "--near",
    metavar="PATH",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Vary the layouts in a TTGIR file, a Triton cache folder or corpus entries.",
)
@click.option("--guided", is_flag=True, help="Vary the cases that reach new lines of Triton, or new shapes of code.")
@click.option(
    "--focus",
    metavar="FILE[:LINES]",
    multiple=True,
    help="Spend the budget on cases that reach these lines, such as Membar.cpp:40-60,75.",
)
@click.option(
    "--diff",
    metavar="PATCH",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Focus on the lines that a patch changes; the build must have it applied.",
)
@click.option(
    "--sanitizer",
    type=click.Choice(["consan"], case_sensitive=False),
    help="Test Triton's concurrency sanitizer, on correct programs and on broken twins of them.",
)
@click.option(
    "--shard", metavar="I/N", callback=_shard, help="Try only part I of N of the seed's cases, from 1/N to N/N."
)
@click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT, or `auto`.")
@options.triton
@options.workers
@options.reports
def run(**arguments: Any) -> int:
    """Generate cases, check them, and shrink and save those that fail."""
    arguments = settings.without_clashes(arguments)
    if arguments["ray"] and click.get_current_context().get_parameter_source("jobs") is ParameterSource.DEFAULT:
        arguments["jobs"] = None  # one for each core of the cluster
    return call("run", "run", arguments)


@commands.command()
@options.paths
@options.entry_target
@click.option("--record", is_flag=True, help="Store this build's verdicts in the entries.")
@options.triton
@options.workers
@options.reports
def replay(**arguments: Any) -> int:
    """Run saved entries again, and say what has changed."""
    return call("replay", "replay", arguments)


@commands.command()
@options.paths
def accept(**arguments: Any) -> int:
    """Mark entries as known, so that they no longer fail a run."""
    return call("entries", "accept", arguments, needs_triton=False)


@commands.command()
@options.paths
@options.entry_target
@options.triton
@options.workers
def shrink(**arguments: Any) -> int:
    """Make saved cases smaller, in place, keeping their kind of failure."""
    return call("entries", "shrink", arguments)


@commands.command()
@options.paths
@options.entry_target
@click.option(
    "--triton",
    "builds",
    metavar="VERSION|DIR",
    multiple=True,
    help="A build to try; give it once for each, oldest first.  [default: every supported release]",
)
@options.workers
def bisect(**arguments: Any) -> int:
    """Find and record the first bad and the first fixed release for entries."""
    return call("replay", "bisect", arguments)


@commands.group()
def corpus() -> None:
    """Show, join and thin corpora."""


@corpus.command("list")
@options.paths
def list_entries(**arguments: Any) -> int:
    """Show each entry: its status, its failure, and the builds that have it."""
    return call("corpora", "list_entries", arguments, needs_triton=False)


@corpus.command("causes")
@options.paths
@click.option(
    "--relative-to",
    type=click.Path(file_okay=False, path_type=Path),
    default=Path(),
    help="The folder that the page will be in, for its links.",
)
def list_causes(**arguments: Any) -> int:
    """Print a Markdown table with a row for each cause."""
    return call("corpora", "list_causes", arguments, needs_triton=False)


@corpus.command()
@options.paths
@click.option(
    "--into",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The corpus to add to; made if missing.",
)
def merge(**arguments: Any) -> int:
    """Copy entries into one corpus, keeping one for each cause."""
    return call("corpora", "merge", arguments, needs_triton=False)


@corpus.command()
@options.paths
@click.option("--fixed", is_flag=True, help="Also remove entries that their newest recorded build no longer fails.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def prune(**arguments: Any) -> int:
    """Remove entries that repeat another's cause."""
    return call("corpora", "prune", arguments, needs_triton=False)


@commands.command()
def targets() -> int:
    """List each target with its layouts and operations, and the engines that it has on this machine."""
    return call("targets", "targets", {})
