"""The `layoutfuzz` command: its subcommands' arguments, and its exit statuses."""

import signal
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="layoutfuzz")
def commands() -> None:
    """Fuzz the Triton compiler's layout lowerings, on a GPU or on any Linux CPU.

    Exit status: 0 all is well; 1 a failure that is not known; 2 bad usage or a bad file; 3 the tool could not do
    its job; 130 interrupted.
    """


def _call(module: str, function: str, arguments: dict[str, Any]) -> int:
    if sys.platform != "linux" and function != "accept":
        raise ToolError("Triton exists only for Linux; run layoutfuzz there, or in WSL or a Linux container")
    return int(getattr(import_module(f"layoutfuzz.cli.{module}"), function)(**arguments))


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
    return _call("run", "run", arguments)


@commands.command()
@options.paths
@options.entry_target
@click.option("--record", is_flag=True, help="Store this build's verdicts in the entries.")
@options.triton
@options.workers
@options.reports
def replay(**arguments: Any) -> int:
    """Run saved entries again, and say what has changed."""
    return _call("replay", "replay", arguments)


@commands.command()
@options.paths
def accept(**arguments: Any) -> int:
    """Mark entries as known, so that they no longer fail a run."""
    return _call("entries", "accept", arguments)


@commands.command()
@options.paths
@options.entry_target
@options.triton
@options.workers
def shrink(**arguments: Any) -> int:
    """Make saved cases smaller, in place, keeping their kind of failure."""
    return _call("entries", "shrink", arguments)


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
    return _call("replay", "bisect", arguments)


@commands.command()
def targets() -> int:
    """List each target with its layouts and operations, and the engines that it has on this machine."""
    return _call("targets", "targets", {})


def _stop(status: ExitStatus, message: str) -> NoReturn:
    click.echo(f"layoutfuzz: {message}", err=True)
    sys.exit(status)


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(commands.main(prog_name="layoutfuzz", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(ExitStatus.BAD_INPUT)
    except click.ClickException as error:
        _stop(ExitStatus.BAD_INPUT, " ".join(error.format_message().split()))
    except BadInput as error:
        _stop(ExitStatus.BAD_INPUT, str(error))
    except ToolError as error:
        _stop(ExitStatus.TOOL_ERROR, str(error))
    except (click.Abort, KeyboardInterrupt):
        _stop(ExitStatus.INTERRUPTED, "interrupted")
    except Exception:
        # Python's own status for this, 1, would read as a finding.
        _stop(ExitStatus.TOOL_ERROR, f"internal error\n{traceback.format_exc().rstrip()}")
