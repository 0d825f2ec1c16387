"""Shrinking outside a campaign: of entries that are saved, and of a case that a user wrote."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from layoutfuzz.campaign.listener import Listener
from layoutfuzz.campaign.references import confirming_setups
from layoutfuzz.campaign.tasks import Plan, Shrink
from layoutfuzz.check.setup import Setup
from layoutfuzz.errors import Invalid, ToolError
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.targets import Target, find_target
from layoutfuzz.triage.cause import Cause, candidates, causes_in
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.saving import entry_files
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import CheckCase


def shrink_entries(
    servers: Servers, triton: str | None, entries: Sequence[Saved], target: Target | None, listener: Listener
) -> Iterator[tuple[Saved, FailingCase]]:
    """Rewrites each entry that still fails as it was found to, and complains of the others."""
    tasks: list[tuple[Saved, Shrink]] = []
    for saved in entries:
        case, on = saved.entry.case, target or find_target(next(iter(saved.entry.targets), "sm90"))
        try:
            case.check_target(on)
        except Invalid as error:
            listener.complain(f"{saved.path} cannot be shrunk: {error}")
            continue
        setup = servers.setup(triton, on)
        (outcome,) = servers.pool.map([CheckCase(setup, case)])
        finding = saved.entry.finding
        if outcome.failure and (not finding or finding.kind is outcome.failure.kind):
            tasks.append((saved, Shrink(Plan(setup), FailingCase(case, outcome.failure), keeps_kind=True)))
        else:
            was = f"; it was found as {finding.kind} with --triton {finding.build}" if finding else ""
            now = outcome.failure.kind if outcome.failure else outcome.verdict
            listener.complain(f"{saved.path} is {now} on Triton {setup.build.name}, so it cannot be shrunk{was}")
    for (saved, task), result in zip(tasks, servers.pool.map(task for _, task in tasks), strict=True):
        if result.trouble:
            listener.complain(result.trouble)
            continue
        old = saved.entry
        entry, files = entry_files(old.id, result.failing, task.plan.setup, shrunk=True)
        if entry.case == old.case:
            entry = replace(old, finding=entry.finding, reproduction=entry.reproduction).with_record(entry.verdicts[0])
        elif len(old.verdicts) > 1:
            listener.say("The case has changed, so other builds' verdicts are dropped; `bisect` records them anew.")
        entry = replace(entry, status=old.status, notes=old.notes, cause=old.cause, links=old.links)
        yield corpus.update(saved, entry, files), result.failing


def possible_causes(own: list[Saved], setup: Setup, failing: FailingCase, ignore_known: bool) -> list[Cause]:
    return candidates(causes_in(own if ignore_known else corpus.with_shipped(own), setup, ignore_known), failing)


def shrink_and_match(
    servers: Servers, setup: Setup, failing: FailingCase, causes: list[Cause]
) -> tuple[FailingCase, Cause | None]:
    """As in a campaign, a cause explains a failure only once that is shrunk, and confirmed."""
    plan = Plan(setup, confirming_setups(causes, lambda release: servers.setup(release, setup.target)))
    saved = tuple(cause.evidence_on(setup.target.name) for cause in causes)
    (shrunk,) = servers.pool.map([Shrink(plan, failing, saved=saved)])
    if shrunk.trouble:
        raise ToolError(shrunk.trouble)
    return shrunk.failing, shrunk.saved_cause(causes)
