"""`layoutfuzz emulate`: runs a script as Python would, with its launches on the emulator."""

import runpy
import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import ToolError, Unsupported
from layoutfuzz.targets import find_target


def emulate(target: str, script: Path, arguments: Sequence[str]) -> int:
    find_target(target)
    try:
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
        except Exception as error:
            _print_from(script, error)
            # The kernel is neither right nor wrong, and Python's own status would read as wrong.
            return ExitStatus.TOOL_ERROR if isinstance(error, Unsupported) else ExitStatus.NEW_FAILURE
    return ExitStatus.OK


def _print_from(script: Path, error: Exception) -> None:
    """The traceback, less the frames that only start the script."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename != str(script):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
