"""`layoutfuzz replay` and `layoutfuzz bisect`."""

import time
from collections.abc import Sequence
from pathlib import Path

from layoutfuzz.campaign import replaying
from layoutfuzz.campaign.replaying import Change, Replayed
from layoutfuzz.cli.output import complain, load_entries, nothing_in, write_reports
from layoutfuzz.cli.report import write_html
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.compiler.builds import RELEASES
from layoutfuzz.report import summary as summaries
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store import corpus
from layoutfuzz.targets import find_target
from layoutfuzz.workers.servers import Servers


def _why_unchecked(paths: Sequence[Path], loaded: corpus.Loaded, results: Sequence[Replayed]) -> str | None:
    if not results:
        return None if loaded.problems else nothing_in(paths)
    if all(result.change is Change.NOT_CHECKED for result in results):
        return f"nothing was checked: {results[0].outcome.message or 'this engine cannot show these failures'}"
    return None


def replay(
    *,
    paths: Sequence[Path],
    target: str | None,
    record: bool,
    triton: str | None,
    engine: str,
    jobs: int,
    ignore_known: bool,
    json_file: Path | None,
    junit_file: Path | None,
    html_file: Path | None,
) -> ExitStatus:
    chosen, terminal = None if target is None else find_target(target), Terminal()
    loaded, results, started = load_entries(paths), [], time.monotonic()
    with Servers(engine, jobs, terminal.say) as servers:
        for result in replaying.replay(servers, triton, loaded.entries, chosen, ignore_known):
            results.append(result)
            terminal.entry(summaries.of_entry(result))
    for saved in loaded.entries if record else ():
        entry = replaying.with_records(saved.entry, [result for result in results if result.saved is saved])
        if entry != saved.entry:
            corpus.update(saved, entry)
    error = _why_unchecked(paths, loaded, results)
    summary = summaries.of_replay(results, loaded.problems, time.monotonic() - started) | {"error": error}
    write_reports(summary, json_file, junit_file)
    terminal.replay_summary(summary)
    write_html(summary, html_file, triton)
    complain(error)
    return ExitStatus.first_of(new=any(result.is_alarm for result in results), bad=loaded.problems, error=error)


def bisect(*, paths: Sequence[Path], target: str | None, builds: Sequence[str], engine: str, jobs: int) -> ExitStatus:
    chosen, terminal = None if target is None else find_target(target), Terminal()
    loaded = load_entries(paths)
    results: list[Replayed] = []
    with Servers(engine, jobs, terminal.say) as servers:
        for build in builds or RELEASES:
            results += replaying.replay(servers, build, loaded.entries, chosen, ignore_known=True)
    for saved in loaded.entries:
        own = [result for result in results if result.saved is saved]
        first_target = chosen.name if chosen else next(iter(saved.entry.targets), own[0].target)
        ranged = [result for result in own if result.target == first_target]
        entry = replaying.with_range(replaying.with_records(saved.entry, own), ranged)
        corpus.update(saved, entry)
        terminal.bisection(summaries.shown_path(saved.path), own, entry.first_bad, entry.first_fixed)
    error = _why_unchecked(paths, loaded, results)
    complain(error)
    return ExitStatus.first_of(bad=loaded.problems, error=error)
