"""Which entries of a corpus say nothing that another does not. This goes by their records, and runs nothing."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from packaging.version import Version

from layoutfuzz.case import Case
from layoutfuzz.reduce.reducer import cost
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry, Record, Status
from layoutfuzz.triage.signatures import Signature

Failures = frozenset[tuple[str, str]]  # builds and targets


def _signature(entry: Entry) -> Signature | None:
    return Signature.of_finding(entry.case, entry.finding) if entry.finding else None


def _failures(entry: Entry) -> Failures:
    return frozenset((record.build, record.target) for record in entry.verdicts if record.kind)


def is_shrunk(entry: Entry) -> bool:
    return not entry.finding or entry.finding.shrunk


class Kept:
    """Entries that stay, filed so that a look-up meets only those with the same symptom on the same build."""

    def __init__(self, entries: Iterable[Saved] = ()) -> None:
        self._by_id: dict[str, list[Saved]] = defaultdict(list)
        self._by_case: dict[Case, dict[frozenset[str], Saved]] = defaultdict(dict)  # and then by targets
        self._by_failure: dict[object, dict[tuple[Signature, Failures], Saved]] = defaultdict(dict)
        for saved in entries:
            self.add(saved)

    def add(self, saved: Saved) -> None:
        entry = saved.entry
        self._by_id[entry.id].append(saved)
        self._by_case[entry.case].setdefault(frozenset(entry.targets), saved)
        if (signature := _signature(entry)) and is_shrunk(entry):
            failures = _failures(entry)
            for key in product(signature.symptoms, (None, *failures)):
                self._by_failure[key].setdefault((signature, failures), saved)

    def explaining(self, entry: Entry) -> Saved | None:
        """One under which a run would count the failure of `entry`, on every build and target where it fails."""
        signature, failures = _signature(entry), _failures(entry)
        if signature and not (entry.notes or entry.cause or entry.links):
            filed = (self._by_failure[signature.symptom, failure] for failure in failures or [None])
            for (own, own_failures), saved in min(filed, key=len).items():
                if failures <= own_failures and signature.matches(own) and _agree(saved.entry, entry):
                    return saved
        if not signature:  # a regression case only needs to be watched
            for targets, saved in self._by_case[entry.case].items():
                if targets.issuperset(entry.targets):
                    return saved
        # A copy's notes are not lost with it.
        return next((saved for saved in self._by_id[entry.id] if saved.entry == entry), None)


def _agree(kept: Entry, other: Entry) -> bool:
    """A regression is not the old bug that it looks like."""
    passed = {
        (record.build, record.target) for record in other.verdicts if record.verdict.is_pass and record.is_release
    }
    return passed.isdisjoint(_failures(kept))


def best_first(entries: Iterable[Saved]) -> list[Saved]:
    def rank(saved: Saved) -> tuple[object, ...]:
        entry = saved.entry
        facts = (entry.status is Status.OPEN, not is_shrunk(entry), -len(_failures(entry)), len(entry.case.traits))
        return *facts, cost(entry.case), entry.id

    return sorted(entries, key=rank)


def repeats(entries: Iterable[Saved]) -> Iterator[tuple[Saved, Saved]]:
    """Each entry that can go, with the one that explains it."""
    kept = Kept()
    for saved in best_first(entries):
        if home := kept.explaining(saved.entry):
            yield saved, home
        else:
            kept.add(saved)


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
