"""`layoutfuzz coverage`."""

from pathlib import Path
from typing import Any

import click

from layoutfuzz.cli import defaults, options
from layoutfuzz.cli.output import Reports, complain, json_text, load_entries, require_linux
from layoutfuzz.cli.run import run, settings_from
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput

_NOT_FROM_RUN = ("target", "ray", "json_file", "junit_file", "html_file")
_FOR_A_BUDGET = ("ops", "guided", "shard", "near", "sanitizer", "baseline")


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path))
@click.option("--target", metavar="sm90,gfx942", help="Each gets the whole budget.  [default: each entry's own]")
@click.option("--files", metavar="Membar.cpp,...", help="The C++ files to measure.  [default: by --language]")
@options.report_file("--json", "json_file", "Write each function's lines, reached or not, as JSON.")
@options.report_file("--lcov", "lcov_file", "Write them as an LCOV tracefile.")
def coverage(
    paths: tuple[Path, ...],
    target: str | None,
    files: str | None,
    json_file: Path | None,
    lcov_file: Path | None,
    **arguments: Any,
) -> ExitStatus:
    """Say which lines of Triton's lowerings and passes a run, or the entries in PATH, reach.

    With both PATH and a budget, it counts the two together.
    """
    require_linux()
    from layoutfuzz.campaign.measuring import Measurement, check_campaigns
    from layoutfuzz.cli.printing import Printer
    from layoutfuzz.report import lines
    from layoutfuzz.report.steering import show_steering
    from layoutfuzz.store.corpus import nothing_in
    from layoutfuzz.targets import find_target

    arguments = defaults.without_clashes(arguments)
    settings, printer = settings_from(arguments), Printer()
    targets = list(dict.fromkeys(map(find_target, options.listed(target))))
    fuzzes = bool(settings.seconds or settings.cases or not paths)
    if fuzzes and not targets:
        raise BadInput("coverage needs --target to run a budget, or a corpus and no budget to replay it")
    if fuzzes:
        check_campaigns(settings, targets)
    elif idle := [name for name in _FOR_A_BUDGET if arguments[name] and defaults.was_typed(name)]:
        raise BadInput(f"--{idle[0]} needs a budget: add --time or --cases")
    measurement = Measurement(settings, targets, options.listed(files), printer)
    loaded = load_entries(paths)
    if paths and not loaded.entries:
        complain(None if loaded.problems else f"nothing was checked: {nothing_in(paths)}")
        return ExitStatus.first_of(bad=loaded.problems, error=True)
    if paths:
        measurement.compile_entries(loaded.entries)
    if fuzzes:
        measurement.run_campaigns(printer.finished)
    measured = measurement.result()
    summary = lines.of_measured(measured, loaded.problems)
    reports = Reports()
    reports.write(json_file, lambda: json_text(summary))
    if not measured.error:
        reports.write(lcov_file, lambda: lines.lcov_text(summary["files"]))
        lines.show_coverage(printer.terminal, summary)
        show_steering(printer.terminal, summary)
    elif fuzzes or not measured.problem:
        complain(measured.error)
    return ExitStatus.first_of(
        interrupted=any(each.interrupted for each in measured.runs),
        new=any(each.has_new_failure for each in measured.runs),
        bad=loaded.problems or any(each.damaged for each in measured.runs),
        error=measured.error or reports.failed or any(each.error for each in measured.runs),
    )


coverage.params += [each for each in run.params if each.name not in _NOT_FROM_RUN]
