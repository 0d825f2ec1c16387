"""A corpus as Markdown tables, with one row for each cause."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import quote

from packaging.version import Version

from layoutfuzz.outcome import SANITIZER_KINDS, Kind
from layoutfuzz.store.corpus import REPORT_FILE, REPRO_FILE, Saved
from layoutfuzz.store.entry import Record
from layoutfuzz.targets import TARGETS
from layoutfuzz.text import escaped

_COLUMNS = ("Cause", "Kind", "Targets", "Releases", "GPU", "Public report", "Reproducer")
# A cause stands in the first section that has one of its kinds.
_SECTIONS = {
    "Wrong values": {Kind.WRONG_RESULT, Kind.DISAGREEMENT},
    "Faults, races and hangs": {Kind.FAULT, Kind.RACE, Kind.HANG, *SANITIZER_KINDS},
    "Crashes": {Kind.CRASH},
}
_GONE = "In other builds only"
_VENDORS = {"cuda": "NVIDIA", "hip": "AMD"}


def causes_text(entries: Iterable[Saved], folder: Path) -> str:
    """Links are relative to `folder`. An entry that names no cause is one of its own."""
    causes: dict[str, list[Saved]] = defaultdict(list)
    for saved in (each for each in entries if each.entry.finding):
        causes[saved.entry.cause or saved.path.name].append(saved)
    records = (record for group in causes.values() for saved in group for record in saved.entry.verdicts)
    releases = sorted({record.build for record in records if record.is_release}, key=Version)
    newest = releases[-1] if releases else None
    tables: dict[str, dict[str, list[Saved]]] = {heading: {} for heading in (*_SECTIONS, _GONE)}
    for title, group in causes.items():
        kinds = _kinds_expected(group, newest) if newest else set()
        tables[next((heading for heading, own in _SECTIONS.items() if kinds & own), _GONE)][title] = group
    parts = [f"Causes: {len(causes)}."]
    if newest:
        counts = "".join(f"\n- {heading}: {len(tables[heading])}" for heading in _SECTIONS)
        parts = [
            f"Causes: {len(causes)}, of which {len(causes) - len(tables[_GONE])} are in Triton {newest}.\n{counts}"
        ]
    for heading, own in ((heading, own) for heading, own in tables.items() if own):
        rows = [_row(title, own[title], releases, folder) for title in sorted(own, key=lambda each: _order(own[each]))]
        lines = (f"| {' | '.join(row)} |" for row in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))
        parts += [f"## {heading}" + f" in Triton {newest}" * (heading != _GONE), "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def _failed(group: Sequence[Saved]) -> list[Record]:
    """A failure of another kind than the cause's is taken for another bug that the case also meets.

    So is a crash in words that no release has on the target where it was found.
    """
    found = [(saved.entry.finding, saved.entry.verdicts) for saved in group if saved.entry.finding]
    kinds = {finding.kind for finding, _ in found}
    words = {record.symptom for finding, records in found for record in records if record.target == finding.target}
    alike = (record for _, records in found for record in records if record.kind in kinds)
    return [record for record in alike if record.kind is not Kind.CRASH or record.symptom in words]


def _kinds_expected(group: Sequence[Saved], release: str) -> set[Kind | None]:
    """A release that an entry was not tried on inherits from the one before."""
    expected = (saved.entry.record_for(release, target) for saved in group for target in saved.entry.targets)
    return {record.kind for record in set(_failed(group)).intersection(expected)}


def _order(group: Sequence[Saved]) -> tuple[str, str]:
    return min((saved.entry.finding.op, saved.path.name) for saved in group if saved.entry.finding)


def _merit(saved: Saved) -> tuple[bool, bool, int]:
    """How well an entry shows its cause."""
    failed = _failed([saved])
    return saved.entry.shown_by_gpu, any(record.kind is not Kind.CRASH for record in failed), len(failed)


def _row(title: str, group: Sequence[Saved], releases: Sequence[str], folder: Path) -> list[str]:
    failed, links = _failed(group), dict.fromkeys(link for saved in group for link in saved.entry.links)
    kinds = sorted({saved.entry.finding.kind for saved in group if saved.entry.finding})
    shown = max(group, key=_merit)
    path = quote(os.path.relpath(shown.path, folder))
    return [
        f"[{escaped(title)}]({path}/{REPORT_FILE})",
        ", ".join(kinds),
        _targets({record.target for record in failed}),
        _spans({record.build for record in failed}, releases),
        "yes" if shown.entry.shown_by_gpu else "needs none" if kinds == [Kind.CRASH] else "no",
        ", ".join(f"[{escaped(link.rstrip('/').rpartition('/')[2])}]({link})" for link in links),
        f"[{REPRO_FILE}]({path}/{REPRO_FILE})",
    ]


def _targets(names: set[str]) -> str:
    """A vendor's name stands for all its targets."""
    words = []
    for backend, vendor in _VENDORS.items():
        own = [name for name, target in TARGETS.items() if target.backend == backend]
        words += [vendor] if names.issuperset(own) else [name for name in own if name in names]
    return ", ".join([*words, *sorted(names - TARGETS.keys())])


def _spans(builds: set[str], releases: Sequence[str]) -> str:
    """Runs of releases that follow one another. Other builds are named only where no release fails."""
    runs: list[list[str]] = [[]]
    for release in releases:
        if release in builds:
            runs[-1].append(release)
        else:
            runs.append([])
    spans = [" to ".join(dict.fromkeys((run[0], run[-1]))) for run in runs if run]
    return ", ".join(spans or sorted(builds, key=Version))
