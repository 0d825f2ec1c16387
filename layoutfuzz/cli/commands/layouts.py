"""Checking a user's own layouts."""

from pathlib import Path
from typing import Any

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.commands import call

commands = click.Group()
_FOLDER = click.Path(file_okay=False, path_type=Path)


@commands.command("import")
@options.paths
@click.option("--corpus", "folder", type=_FOLDER, default="corpus", show_default=True, help="Where the cases go.")
@click.option("--target", metavar="T", help="Use this target, not each module's own.")
def import_cases(**arguments: Any) -> int:
    """Make cases for replay from the layouts of TTGIR files, or of a Triton cache folder.

    Each conversion, shared access, reduction and scan becomes a case. What is left out is listed, with the reason.
    """
    return call("importing", "import_cases", arguments, needs_triton=False)


@commands.command()
@click.option("--src", "source", metavar="EXPR", required=True, help="The layout that the data starts in.")
@click.option("--dst", "destination", metavar="EXPR", required=True, help="The layout that it moves to.")
@click.option("--shape", metavar="64x64", required=True, help="The tensor's shape.")
@click.option("--dtype", metavar="fp16", required=True, help="The type of its elements.")
@click.option("--target", metavar="T", default="sm90", show_default=True, help="The GPU to compile for.")
@click.option("--corpus", "folder", type=_FOLDER, help="Save a failure here, shrunk, and look up known ones.")
@click.option("--ignore-known", is_flag=True, help="Disregard every record: any failure is new.")
@options.triton
@options.workers
def check(**arguments: Any) -> int:
    """Check one pair of layouts: a conversion, or a store to or a load from shared memory.

    Write each as in Gluon, as in TTGIR, or as a finding prints it. The text is parsed, and never evaluated.

    \b
    layoutfuzz check --shape 64x64 --dtype fp16 \\
        --src 'BlockedLayout([1, 8], [4, 8], [4, 1], [1, 0])' \\
        --dst '#ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>'
    """
    return call("checking", "check", arguments)
