"""`layoutfuzz run`."""

import re
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from layoutfuzz.campaign.settings import Settings
from layoutfuzz.cli import defaults, options
from layoutfuzz.cli.output import Reports, complain, json_text, require_linux
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.program.language import CHOICES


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


def settings_from(arguments: dict[str, Any]) -> Settings:
    """Each option of `run` sets the field of its name."""
    if click.get_current_context().get_parameter_source("jobs") is ParameterSource.DEFAULT:
        arguments["jobs"] = None  # a cluster has other cores than this machine
    if arguments["ops"] is not None:
        arguments["ops"] = options.listed(arguments["ops"])
    return Settings(**arguments)


@click.command()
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
@click.option(
    "--language",
    type=click.Choice(CHOICES, case_sensitive=False),
    default="both",
    show_default=True,
    help="Gluon tests the lowerings, and plain Triton the passes that pick layouts.",
)
@click.option("--ops", metavar="convert,reduce", help="The operations to try.  [default: all]")
@click.option(
    "--corpus",
    type=options.FOLDER,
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
    type=click.Choice(Sanitizer, case_sensitive=False),
    help="Test Triton's concurrency sanitizer, on correct programs and on broken twins of them.",
)
@click.option(
    "--shard", metavar="I/N", callback=_shard, help="Try only part I of N of the seed's cases, from 1/N to N/N."
)
@click.option("--ray", metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT, or `auto`.")
@options.triton
@options.workers
@options.reports
def run(json_file: Path | None, junit_file: Path | None, html_file: Path | None, **arguments: Any) -> ExitStatus:
    """Generate cases, check them, and shrink and save those that fail."""
    require_linux()
    from layoutfuzz.campaign.running import run_campaign
    from layoutfuzz.cli.printing import Printer, page_text
    from layoutfuzz.report.junit import junit_text
    from layoutfuzz.report.steering import show_steering
    from layoutfuzz.report.summary import of_run

    settings, printer = settings_from(defaults.without_clashes(arguments)), Printer()
    result = run_campaign(settings, printer)
    summary = of_run(result)
    reports = Reports()
    reports.write(json_file, lambda: json_text(summary))
    reports.write(junit_file, lambda: junit_text(summary))
    printer.terminal.run_summary(result)
    show_steering(printer.terminal, summary)
    complain(result.error)
    reports.write(html_file, lambda: page_text(summary, settings.triton))
    return ExitStatus.first_of(
        interrupted=result.interrupted,
        new=result.has_new_failure,
        bad=result.damaged,
        error=result.error or reports.failed,
    )
