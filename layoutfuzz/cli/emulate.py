"""`layoutfuzz emulate`: runs a script as Python would, with its launches on the emulator."""

import runpy
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

import click

from layoutfuzz.cli.output import require_linux
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import ToolError, Unsupported


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--target", metavar="T", required=True, help="The GPU to emulate, such as sm90.")
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def emulate(target: str, script: Path, arguments: Sequence[str]) -> int:
    """Run a Python script with its kernels on the emulator.

    Everything after SCRIPT goes to the script, and its exit status is this command's. If it launches no kernel,
    nothing was checked, and the status is 3.
    """
    require_linux()
    from layoutfuzz.targets import find_target

    find_target(target)
    try:
        from layoutfuzz.emulation.launch import launches
        from layoutfuzz.emulation.session import emulated_program

        session = emulated_program(target)
    except ImportError as error:
        raise ToolError(f"cannot emulate: {error}") from None
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    script = script.absolute()  # Triton reads a kernel's source later, perhaps from another folder
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    with session:
        try:
            runpy.run_path(str(script), run_name="__main__")
        except SystemExit as stop:
            if stop.code not in (None, 0):
                raise
        except Exception as error:
            _print_from(script, error)
            # The kernel is neither right nor wrong, and Python's own status would read as wrong.
            return ExitStatus.TOOL_ERROR if isinstance(error, Unsupported) else ExitStatus.NEW_FAILURE
    if not launches:
        raise ToolError(f"nothing was checked: {script.name} launched no kernel in this process")
    return ExitStatus.OK


def _print_from(script: Path, error: Exception) -> None:
    """The traceback, less the frames that only start the script."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != str(script):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
