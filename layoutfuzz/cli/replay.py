"""`layoutfuzz replay`."""

from pathlib import Path
from typing import Any

import click

from layoutfuzz.campaign.settings import ReplaySettings
from layoutfuzz.cli import options
from layoutfuzz.cli.output import Reports, complain, json_text, require_linux
from layoutfuzz.cli.status import ExitStatus


@click.command()
@options.paths
@options.entry_target
@click.option("--record", is_flag=True, help="Store this build's verdicts in the entries.")
@options.triton
@options.workers
@options.reports
def replay(json_file: Path | None, junit_file: Path | None, html_file: Path | None, **arguments: Any) -> ExitStatus:
    """Run saved entries again, and say what has changed."""
    require_linux()
    from layoutfuzz.campaign.replaying import replay_entries
    from layoutfuzz.cli.printing import Printer, page_text
    from layoutfuzz.report.junit import junit_text
    from layoutfuzz.report.summary import of_entry, of_replay

    settings, printer = ReplaySettings(**arguments), Printer()
    result = replay_entries(settings, printer, lambda replayed: printer.terminal.entry(of_entry(replayed)))
    summary = of_replay(result)
    reports = Reports()
    reports.write(json_file, lambda: json_text(summary))
    reports.write(junit_file, lambda: junit_text(summary))
    printer.terminal.replay_summary(summary)
    complain(result.error)
    reports.write(html_file, lambda: page_text(summary, settings.triton))
    return ExitStatus.first_of(new=result.alarms, bad=result.damaged, error=result.error or reports.failed)
