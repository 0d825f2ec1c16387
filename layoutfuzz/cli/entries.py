"""`layoutfuzz accept` and `layoutfuzz shrink`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from layoutfuzz.campaign.tasks import Plan, Shrink
from layoutfuzz.cli.output import complain, load_entries
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.report.summary import shown_path
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Loaded, Saved
from layoutfuzz.store.entry import Status
from layoutfuzz.store.report import describe
from layoutfuzz.targets import find_target
from layoutfuzz.triage.saving import entry_files
from layoutfuzz.triage.shrinking import FailingCase
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import CheckCase


def _load_some(paths: Sequence[Path]) -> Loaded:
    loaded = load_entries(paths)
    if not loaded.entries and not loaded.problems:
        raise BadInput(f"there is no {corpus.CASE_FILE} in {', '.join(map(str, paths))}")
    return loaded


def accept(*, paths: Sequence[Path]) -> ExitStatus:
    loaded, terminal = _load_some(paths), Terminal()
    for saved in loaded.entries:
        is_open = saved.entry.status is Status.OPEN
        if is_open:
            corpus.update(saved, replace(saved.entry, status=Status.KNOWN))
        terminal.say(f"{'now' if is_open else 'already'} known: {shown_path(saved.path)}")
    return ExitStatus.first_of(bad=loaded.problems)


def shrink(*, paths: Sequence[Path], target: str | None, triton: str | None, engine: str, jobs: int) -> ExitStatus:
    chosen = None if target is None else find_target(target)
    loaded, terminal = _load_some(paths), Terminal()
    failing: list[tuple[Saved, Shrink]] = []
    with Servers(engine, jobs, terminal.say) as servers:
        for saved in loaded.entries:
            case, on = saved.entry.case, chosen or find_target(next(iter(saved.entry.targets), "sm90"))
            try:
                case.check_target(on)
            except Invalid as error:
                complain(f"{saved.path} cannot be shrunk: {error}")
                continue
            setup = servers.setup(triton, on)
            (outcome,) = servers.pool.map([CheckCase(setup, case)])
            finding = saved.entry.finding
            if outcome.failure and (not finding or finding.kind is outcome.failure.kind):
                failing.append((saved, Shrink(Plan(setup), FailingCase(case, outcome.failure))))
            else:
                was = f"; it was found as {finding.kind} with --triton {finding.build}" if finding else ""
                now = outcome.failure.kind if outcome.failure else outcome.verdict
                complain(f"{saved.path} is {now} on Triton {setup.build.name}, so it cannot be shrunk{was}")
        for (saved, task), result in zip(failing, servers.pool.map(task for _, task in failing), strict=True):
            old = saved.entry
            entry, repro, ttgir = entry_files(old.id, result.failing, task.plan.setup, shrunk=True)
            if entry.case == old.case:
                entry = replace(old, finding=entry.finding).with_record(entry.verdicts[0])
            elif len(old.verdicts) > 1:
                terminal.say("The case has changed, so other builds' verdicts are dropped; `bisect` records them anew.")
            entry = replace(entry, status=old.status, notes=old.notes, cause=old.cause, links=old.links)
            corpus.update(saved, entry, repro, ttgir)
            terminal.say(f"{shown_path(saved.path)}\n  {describe(entry.case)}: {result.failing.failure.detail}")
    return ExitStatus.first_of(bad=loaded.problems, error=len(failing) < len(loaded.entries))
