"""Replays entries on one build after another, and records which builds have each failure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from packaging.version import Version

from layoutfuzz.campaign.replaying import Replayed, replay_on, with_records
from layoutfuzz.outcome import GPU, Kind
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry, Record
from layoutfuzz.targets import Target
from layoutfuzz.workers.servers import Servers


@dataclass(frozen=True)
class Bisected:
    saved: Saved  # with its new records and range
    results: list[Replayed]
    first_bad: str | None  # on the target that was bisected
    first_fixed: str | None


def bisect_entries(
    servers: Servers, builds: Sequence[str], entries: Sequence[Saved], target: Target | None
) -> list[Bisected]:
    """`builds` are oldest first. The range is that of `target`, or else of each entry's first."""
    results = [each for build in builds for each in replay_on(servers, build, entries, target, ignore_known=True)]
    bisected = []
    for saved in entries:
        own = [result for result in results if result.saved is saved]
        home = next(iter(saved.entry.targets), own[0].target)
        chosen, recorded = target.name if target else home, with_records(saved.entry, own)
        ranged = with_range(recorded, [result for result in own if result.target == chosen])
        # Another target may get the bug later or lose it sooner, and the report is about the entry's own.
        kept = ranged if chosen == home or not recorded.first_bad else recorded
        bisected.append(Bisected(corpus.update(saved, kept), own, ranged.first_bad, ranged.first_fixed))
    return bisected


def with_range(entry: Entry, results: Sequence[Replayed]) -> Entry:
    """Names the first bad build, and the first after the last bad one that is good. `results` are oldest first.

    Releases that were not tried again keep their place, from the entry's records for the same target.
    """
    records = [record for result in results if (record := result.record)]
    if not records:
        return entry
    tried = {record.build for record in records}
    kept = [each for each in entry.verdicts if each.target == records[0].target and each.is_release]
    for record in (each for each in kept if each.build not in tried):
        later = (at for at, each in enumerate(records) if Version(each.build) > Version(record.build))
        records.insert(next(later, len(records)), record)
    sought = _sought(entry, records)
    bad = [index for index, record in enumerate(records) if record.kind and (record.kind, record.symptom) in sought]
    good = [record.build for record in records[bad[-1] + 1 :] if not record.kind] if bad else []
    return replace(entry, first_bad=records[bad[0]].build if bad else None, first_fixed=next(iter(good), None))


def _sought(entry: Entry, records: Sequence[Record]) -> set[tuple[Kind | None, str]]:
    """The entry's own failure. A build that fails its case in another way says nothing about that."""
    finding, failed = entry.finding, [record for record in records if record.kind]
    if not finding:
        return {(record.kind, record.symptom) for record in failed[:1]}
    alike = [record for record in failed if record.kind is finding.kind]
    if finding.target == records[0].target and finding.engines != (GPU,):
        symptoms = {finding.symptom, *finding.other_symptoms, ""}
    else:
        # Another target, or another engine, may have other words for it.
        symptoms = {
            each.symptom for each in [record for record in alike if record.build == finding.build] or alike[-1:]
        }
    return {(finding.kind, symptom) for symptom in symptoms}
