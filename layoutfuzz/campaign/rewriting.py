"""Writes the generated files of saved entries again, each for the newest release that fails it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from packaging.version import Version

from layoutfuzz.campaign.listener import Listener
from layoutfuzz.case import Case
from layoutfuzz.check.setup import Setup
from layoutfuzz.outcome import GPU
from layoutfuzz.program.language import Language
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry, Record, Reproduction
from layoutfuzz.targets import find_target
from layoutfuzz.triage.blame import blame
from layoutfuzz.triage.exhibits import prepare_exhibits
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.saving import generated_files, reproduction_of
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import Relocate, checker_for


@dataclass(frozen=True)
class Exhibit:
    setup: Setup
    case: Case

    def moved(self, here: Relocate) -> Self:
        return replace(self, setup=here(self.setup))

    def perform(self) -> FailingCase | None:
        checker = checker_for(self.setup)
        if not (failure := checker.check(self.case).failure):
            return None
        exhibits = prepare_exhibits(checker, self.case, failure)
        return FailingCase(self.case, failure, exhibits, blame=blame(checker, self.case, failure))


def is_outdated(entry: Entry) -> bool:
    """Whether a later release fails than the one that its files were written for."""
    seen, newest = entry.reproduction, entry.newest_failure
    return bool(seen and newest and newest.is_release and Version(newest.build) > Version(seen.build))


def rewrite_entries(
    servers: Servers, triton: str | None, entries: Sequence[Saved], listener: Listener
) -> Iterator[Saved]:
    """An entry that does not fail here as it is recorded to is left as it is, with a complaint."""
    tasks: list[tuple[Saved, Record, Exhibit]] = []
    for saved in entries:
        if not saved.entry.finding or not (record := saved.entry.newest_failure):
            listener.complain(f"{saved.path} has no failure on record, so there is nothing to write")
            continue
        setup = servers.setup(triton or (record.build if record.is_release else None), find_target(record.target))
        if saved.entry.takes_a_gpu and GPU not in setup.engines:
            listener.complain(f"{saved.path} shows only on a real {record.target} GPU, so just its report is written")
            corpus.update(saved, saved.entry)
        else:
            tasks.append((saved, record, Exhibit(setup, saved.entry.case)))
    plain = [saved for saved in corpus.with_shipped(list(entries)) if saved.entry.case.language is Language.TRITON]
    for (saved, record, task), failing in zip(tasks, servers.pool.map(task for *_, task in tasks), strict=True):
        if failing and failing.failure.kind is record.kind and (finding := saved.entry.finding):
            entry = replace(saved.entry, reproduction=_with_plain_twin(saved.entry, failing, task.setup, plain))
            yield corpus.update(saved, entry, generated_files(failing, finding, task.setup))
        else:
            listener.complain(f"{saved.path} is no {record.kind} on Triton {task.setup.build.name} here")


def _with_plain_twin(entry: Entry, failing: FailingCase, setup: Setup, plain: list[Saved]) -> Reproduction | None:
    """An entry in plain Triton shows the same bug if it has the same cause, or fails the same assertion."""
    seen, symptom = reproduction_of(failing, setup), failing.failure.symptom
    if not seen or seen.plain_triton or entry.case.language is Language.TRITON:
        return seen
    for other in plain:
        if entry.cause and other.entry.cause == entry.cause:
            return replace(seen, plain_triton=f"reaches it too, in {other.path.name}")
        if symptom.startswith("assertion") and any(record.symptom == symptom for record in other.entry.verdicts):
            return replace(seen, plain_triton=f"fails the same assertion, in {other.path.name}")
    return seen
