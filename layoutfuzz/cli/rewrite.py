"""`layoutfuzz rewrite`."""

from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import load_some_entries, require_linux
from layoutfuzz.cli.status import ExitStatus


@click.command()
@options.paths
@options.triton
@options.workers
def rewrite(paths: tuple[Path, ...], triton: str | None, engine: str, jobs: int) -> ExitStatus:
    """Write entries' scripts, tests, IR and reports again.

    Each is written for the newest release that it is recorded to fail on, unless --triton names a build.
    """
    require_linux()
    from layoutfuzz.campaign.rewriting import rewrite_entries
    from layoutfuzz.campaign.tasks import start
    from layoutfuzz.cli.printing import Printer
    from layoutfuzz.report.summary import shown_path
    from layoutfuzz.workers.servers import Servers

    loaded, printer, written = load_some_entries(paths), Printer(), 0
    with Servers(engine, jobs, printer.say, start) as servers:
        for saved in rewrite_entries(servers, triton, loaded.entries, printer):
            printer.say(shown_path(saved.path))
            written += 1
    return ExitStatus.first_of(bad=loaded.problems, error=written < len(loaded.entries))
