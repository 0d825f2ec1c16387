"""Running a user's own kernels."""

from pathlib import Path
from typing import Any

import click

from layoutfuzz.cli.commands import call

commands = click.Group()


@commands.command(context_settings={"allow_interspersed_args": False})
@click.option("--target", metavar="T", required=True, help="The GPU to emulate, such as sm90.")
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def emulate(**arguments: Any) -> int:
    """Run a Python script with its kernels on the emulator.

    Everything after SCRIPT goes to the script, and its exit status is this command's.
    """
    return call("emulate", "emulate", arguments)
