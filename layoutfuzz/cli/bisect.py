"""`layoutfuzz bisect`."""

from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import complain, load_entries, require_linux
from layoutfuzz.cli.status import ExitStatus


@click.command()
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
def bisect(paths: tuple[Path, ...], target: str | None, builds: tuple[str, ...], engine: str, jobs: int) -> ExitStatus:
    """Find and record the first bad and the first fixed release for entries."""
    require_linux()
    from layoutfuzz.campaign.bisecting import bisect_entries
    from layoutfuzz.campaign.replaying import why_unchecked
    from layoutfuzz.campaign.rewriting import is_outdated, rewrite_entries
    from layoutfuzz.cli.printing import Printer
    from layoutfuzz.compiler.builds import RELEASES
    from layoutfuzz.targets import find_target
    from layoutfuzz.workers.servers import Servers

    chosen, printer = None if target is None else find_target(target), Printer()
    loaded = load_entries(paths)
    with Servers(engine, jobs, printer.say) as servers:
        bisected = bisect_entries(servers, builds or RELEASES, loaded.entries, chosen)
        list(
            rewrite_entries(servers, None, [each.saved for each in bisected if is_outdated(each.saved.entry)], printer)
        )
    for each in bisected:
        printer.terminal.bisection(each)
    error = why_unchecked(paths, loaded, [result for each in bisected for result in each.results])
    complain(error)
    return ExitStatus.first_of(bad=loaded.problems, error=error)
