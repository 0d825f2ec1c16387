"""The `layoutfuzz` command: its subcommands, and its exit statuses."""

import signal
import sys
import traceback
from typing import NoReturn

import click

from layoutfuzz.cli.commands import fuzzing, kernels, layouts, machine, pictures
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


for _family in (fuzzing, layouts, pictures, kernels, machine):
    commands.commands.update(_family.commands.commands)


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
