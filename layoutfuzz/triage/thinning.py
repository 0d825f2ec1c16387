"""Which entries of a corpus say nothing that another does not. This goes by their records, and runs nothing."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.version import Version

from layoutfuzz.reduce.reducer import cost
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry, Record, Status
from layoutfuzz.triage.signatures import Signature


def _signature(entry: Entry) -> Signature | None:
    return Signature.of(entry.case, entry.finding.kind, entry.finding.symptom) if entry.finding else None


def _failures(entry: Entry) -> set[tuple[str, str, str]]:
    return {(record.build, record.target, record.kind) for record in entry.verdicts if record.kind}


def is_shrunk(entry: Entry) -> bool:
    return not entry.finding or entry.finding.shrunk


def explains(kept: Entry, other: Entry) -> bool:
    """Whether a run would count `other`'s failure under `kept`, on every build and target where `other` fails."""
    if kept == other:  # a copy, whose notes are not lost with it
        return True
    ours, theirs = _signature(kept), _signature(other)
    if not ours or not theirs:
        return kept.case == other.case and set(other.targets) <= set(kept.targets)
    matches = theirs.matches(ours) and is_shrunk(kept) and not (other.notes or other.cause or other.links)
    return matches and _failures(other) <= _failures(kept)


def best_first(entries: Iterable[Saved]) -> list[Saved]:
    def rank(saved: Saved) -> tuple[object, ...]:
        entry = saved.entry
        facts = (entry.status is Status.OPEN, not is_shrunk(entry), -len(_failures(entry)), len(entry.case.traits))
        return *facts, cost(entry.case), entry.id

    return sorted(entries, key=rank)


def repeats(entries: Iterable[Saved]) -> Iterator[tuple[Saved, Saved]]:
    """Each entry that can go, with the one that explains it."""
    kept: list[Saved] = []
    for saved in best_first(entries):
        if home := next((each for each in kept if explains(each.entry, saved.entry)), None):
            yield saved, home
        else:
            kept.append(saved)


def is_fixed(entry: Entry) -> bool:
    """On each of its targets. Nothing says which of two builds of one version is the later, so neither may fail."""

    def age(record: Record) -> tuple[Version, bool]:
        return Version(Version(record.build).public), not record.is_release

    newest = {record.target: age(record) for record in sorted(entry.verdicts, key=age)}
    return bool(_failures(entry)) and not any(each.kind for each in entry.verdicts if age(each) == newest[each.target])


def joined(own: Entry, other: Entry) -> Entry:
    """Two copies of one entry. Where their records differ, `own`'s stand."""
    have = {(record.build, record.target) for record in own.verdicts}
    for record in other.verdicts:
        if (record.build, record.target) not in have:
            own = own.with_record(record)
    return replace(
        own,
        status=Status.KNOWN if Status.KNOWN in (own.status, other.status) else Status.OPEN,
        first_bad=own.first_bad or other.first_bad,
        first_fixed=own.first_fixed or other.first_fixed,
        notes=own.notes or other.notes,
        cause=own.cause or other.cause,
        links=tuple(dict.fromkeys(own.links + other.links)),
    )
