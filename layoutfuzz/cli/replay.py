"""`layoutfuzz replay`."""

from pathlib import Path
from typing import Any

import click

from layoutfuzz.campaign.settings import ReplaySettings
from layoutfuzz.cli import options
from layoutfuzz.cli.output import complain, require_linux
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
    from layoutfuzz.cli.printing import Printer, write_html, write_reports
    from layoutfuzz.report.summary import of_entry, of_replay

    settings, printer = ReplaySettings(**arguments), Printer()
    result = replay_entries(settings, printer, lambda replayed: printer.terminal.entry(of_entry(replayed)))
    summary = of_replay(result)
    write_reports(summary, json_file, junit_file)
    printer.terminal.replay_summary(summary)
    write_html(summary, html_file, settings.triton)
    complain(result.error)
    return ExitStatus.first_of(new=result.alarms, bad=result.damaged, error=result.error)
