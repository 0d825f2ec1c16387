"""Fuzzing, and what is done with its findings."""

from pathlib import Path
from typing import Any

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.commands import call

commands = click.Group()


@commands.command()
@click.option("--target", metavar="T", required=True, help="The GPU to compile for, such as sm90.")
@click.option(
    "--time", "seconds", metavar="60s", callback=options.duration, help="How long to run, shrinking included."
)
@click.option("--cases", metavar="N", type=click.IntRange(1), help="How many cases to try.  [default: 60s of them]")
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
@options.triton
@options.workers
@options.reports
def run(**arguments: Any) -> int:
    """Generate cases, check them, and shrink and save those that fail."""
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


@commands.command()
def targets() -> int:
    """List each target with its layouts and operations, and the engines that it has on this machine."""
    return call("targets", "targets", {})
