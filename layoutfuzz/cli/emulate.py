"""`layoutfuzz emulate`: runs a script as Python would, with its launches on the emulator."""

import runpy
import signal
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import Reports, complain, json_text, require_linux
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.emulation.settings import FOLDER, Settings
from layoutfuzz.errors import Unsupported


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--target", metavar="T", required=True, help="The GPU to emulate, such as sm90.")
@options.triton
@click.option(
    "--against",
    metavar="interpreter|VERSION|DIR",
    help="Run each launch on Triton's interpreter or another build too, and compare the results.",
)
@click.option("--keep-going", is_flag=True, help="Go on after a fault, a race or a hang, and list them all at the end.")
@click.option("--suppress", metavar="KERNEL:KIND", multiple=True, help="Let an alarm pass, such as matmul:race.")
@click.option(
    "--autotune",
    metavar="all|first|N",
    default="all",
    show_default=True,
    help="Which configurations of an autotuned kernel to run. N is a random sample.",
)
@click.option("--seed", metavar="S", type=int, default=0, show_default=True, help="Picks that sample.")
@click.option(
    "--save", type=options.FOLDER, default=FOLDER, show_default=True, help="Where a difference's script goes."
)
@options.report_file("--json", "json_file", "Write the table and the alarms as JSON.")
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def emulate(script: Path, arguments: Sequence[str], json_file: Path | None, **settings: Any) -> int:
    """Run a Python script with its kernels on the emulator.

    Everything after SCRIPT goes to the script. The status is 1 if there is an alarm, and otherwise the script's own.
    If no kernel was launched, or under --against none was compared, nothing was checked and the status is 3.
    """
    require_linux()
    from layoutfuzz.emulation.launch import launches
    from layoutfuzz.emulation.program import emulated_program
    from layoutfuzz.report.launches import as_json, as_lines

    say, json_file = partial(click.echo, err=True), json_file and json_file.absolute()
    with emulated_program(Settings(**settings), say) as program:
        if settings["triton"]:
            say(f"Triton {program.build.name} from {program.build.path}")
        status = _run(script.absolute(), arguments)  # Triton reads a kernel's source later, perhaps from elsewhere
    tally = program.watch.tally
    for line in as_lines(program):
        click.echo(line)
    reports = Reports()
    reports.write(json_file, lambda: json_text(as_json(program)))
    if tally.has_failed and status != ExitStatus.INTERRUPTED:
        return ExitStatus.NEW_FAILURE
    if status:
        return status
    if not launches or (program.against and not tally.compared):
        lack = "no launch was compared" if launches else f"{script.name} launched no kernel in this process"
        complain(f"nothing was checked: {lack}")
        return ExitStatus.TOOL_ERROR
    return ExitStatus.first_of(error=reports.failed)


def _run(script: Path, arguments: Sequence[str]) -> int:
    """The status that Python would give."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.argv = [str(script), *arguments]
    sys.path.insert(0, str(script.resolve().parent))
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as stop:
        if isinstance(stop.code, int | None):
            return stop.code or 0
        click.echo(stop.code, err=True)
        return ExitStatus.NEW_FAILURE
    except KeyboardInterrupt:
        complain("interrupted")
        return ExitStatus.INTERRUPTED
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
    sys.excepthook(type(error), error.with_traceback(frames), frames)  # the script may have set its own
