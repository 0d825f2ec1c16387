"""`layoutfuzz shrink`."""

from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import load_some_entries, require_linux
from layoutfuzz.cli.status import ExitStatus


@click.command()
@options.paths
@options.entry_target
@options.triton
@options.workers
def shrink(paths: tuple[Path, ...], target: str | None, triton: str | None, engine: str, jobs: int) -> ExitStatus:
    """Make saved cases smaller, in place, keeping their kind of failure."""
    require_linux()
    from layoutfuzz.campaign.shrinking import shrink_entries
    from layoutfuzz.campaign.tasks import start
    from layoutfuzz.cli.printing import Printer
    from layoutfuzz.report.summary import shown_path
    from layoutfuzz.store.titles import describe
    from layoutfuzz.targets import find_target
    from layoutfuzz.workers.servers import Servers

    chosen = None if target is None else find_target(target)
    loaded, printer, shrunk = load_some_entries(paths), Printer(), 0
    with Servers(engine, jobs, printer.say, start) as servers:
        for saved, failing in shrink_entries(servers, triton, loaded.entries, chosen, printer):
            printer.say(f"{shown_path(saved.path)}\n  {describe(failing.case)}: {failing.failure.detail}")
            printer.terminal.blame(saved.entry)
            shrunk += 1
    return ExitStatus.first_of(bad=loaded.problems, error=shrunk < len(loaded.entries))
