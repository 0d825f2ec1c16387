"""The `layoutfuzz` command: its subcommands, and its exit statuses."""

import signal
import sys
import traceback
from typing import NoReturn

import click

from layoutfuzz.cli import defaults
from layoutfuzz.cli.accept import accept
from layoutfuzz.cli.bisect import bisect
from layoutfuzz.cli.check import check
from layoutfuzz.cli.completion import add_suggestions, completion
from layoutfuzz.cli.corpus import corpus
from layoutfuzz.cli.coverage import coverage
from layoutfuzz.cli.doctor import doctor
from layoutfuzz.cli.emulate import emulate
from layoutfuzz.cli.import_ import import_cases
from layoutfuzz.cli.replay import replay
from layoutfuzz.cli.report import report
from layoutfuzz.cli.rewrite import rewrite
from layoutfuzz.cli.run import run
from layoutfuzz.cli.show import show
from layoutfuzz.cli.shrink import shrink
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.cli.targets import targets
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.text import one_line, printable
from layoutfuzz.version import __version__


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="layoutfuzz")
@click.option("--no-config", is_flag=True, help="Take no defaults from [tool.layoutfuzz] in pyproject.toml.")
@click.pass_context
def commands(context: click.Context, no_config: bool) -> None:
    """Fuzz the Triton compiler, on a GPU or on any Linux CPU.

    Exit status: 0 all is well; 1 a failure that is not known; 2 bad usage or a bad file; 3 the tool could not do
    its job; 130 interrupted.
    """
    if not no_config and (path := defaults.nearest_file()):
        context.default_map = defaults.read_defaults(path, commands)


for _command in (
    accept,
    bisect,
    check,
    completion,
    corpus,
    coverage,
    doctor,
    emulate,
    import_cases,
    replay,
    report,
    rewrite,
    run,
    show,
    shrink,
    targets,
):
    commands.add_command(_command)
add_suggestions(commands)


def _stop(status: ExitStatus, message: str) -> NoReturn:
    click.echo(f"layoutfuzz: {printable(message)}", err=True)
    sys.exit(status)


def _usage_problem(error: click.ClickException) -> str:
    """A value that the user did not type is traced to its file."""
    said = " ".join(error.format_message().split())
    if isinstance(error, click.BadParameter) and error.ctx and error.param and error.param.name:
        source = error.ctx.get_parameter_source(error.param.name)
        if source is click.core.ParameterSource.DEFAULT_MAP:
            return f"{defaults.nearest_file()}: {said}"
    return said


def main() -> NoReturn:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(commands.main(prog_name="layoutfuzz", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(ExitStatus.BAD_INPUT)
    except click.ClickException as error:
        _stop(ExitStatus.BAD_INPUT, _usage_problem(error))
    except BadInput as error:
        _stop(ExitStatus.BAD_INPUT, one_line(str(error)))
    except ToolError as error:
        _stop(ExitStatus.TOOL_ERROR, str(error))
    except (click.Abort, KeyboardInterrupt):
        _stop(ExitStatus.INTERRUPTED, "interrupted")
    except Exception:
        # Python's own status for this, 1, would read as a finding.
        _stop(ExitStatus.TOOL_ERROR, f"internal error\n{traceback.format_exc().rstrip()}")
