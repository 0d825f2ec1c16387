"""Core-seconds until a run with no corpus meets each known bug of Gluon."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

from benchmarks.measuring import Measured, Setting, fuzz
from layoutfuzz.case import Case
from layoutfuzz.outcome import EMULATOR, Verdict
from layoutfuzz.program.traits import GAPS, REPEATS
from layoutfuzz.store.entry import Entry
from layoutfuzz.targets import TARGETS
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import CheckCase

CORE_SECONDS = {"3.8.0": 660, "3.6.0": 240}
JOBS_OF_A_RUN = 2  # with many, a run would be over before its first shrinking; so more cores take more runs at once
_CLUSTER, _OTHER_WIDTH = "several CTAs", "elements of another width than 32 bits"


class Bug(NamedTuple):
    """Known by its shrunk entry, which has all of `traits` and none of `without`."""

    name: str
    release: str
    kind: str
    op: str | None
    traits: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    gone_in: str | None = None  # a release that it must pass on, where another bug looks the same
    target: str = "sm90"
    blamed: str | None = None  # a pass
    says: str = ""  # a part of its symptom

    def is_shown_by(self, entry: Entry) -> bool:
        finding, traits = entry.finding, entry.case.traits
        if not finding or not finding.shrunk or finding.kind != self.kind or self.says not in finding.symptom:
            return False
        alike = self.op in (None, finding.op) and self.blamed in (None, *finding.passes)
        return alike and traits.issuperset(self.traits) and traits.isdisjoint(self.without)


BUGS = (
    Bug("padding misaligns a vector", "3.6.0", "fault", "shared", ("padding",)),
    Bug("reduction with gaps", "3.6.0", "wrong-result", "reduce", (GAPS,), (_CLUSTER,)),
    Bug("histogram of repeated elements", "3.6.0", "wrong-result", "histogram", (REPEATS,), (_CLUSTER,)),
    Bug("wrong scan of a small tensor", "3.6.0", "wrong-result", "scan", (), (_CLUSTER,), gone_in="3.8.0"),
    Bug("assertion in the scan of a small tensor", "3.6.0", "crash", "scan", (), (_CLUSTER, _OTHER_WIDTH)),
    Bug("histogram of another width", "3.6.0", "crash", "histogram", (_OTHER_WIDTH,)),
    Bug("scan in a cluster", "3.8.0", "crash", "scan", (_CLUSTER,)),
    Bug("histogram split over CTAs", "3.8.0", "wrong-result", "histogram", ("axis across CTAs",)),
    Bug("pointers in a shared buffer", "3.8.0", "crash", "shared", ("pointers",)),
    Bug("slice along the stages", "3.8.0", "crash", "view", ("stages", "slice-view"), ("permute-view", "pointers")),
    Bug("split with repeated registers", "3.8.0", "crash", "reshape", ("split",), (_CLUSTER,)),
    Bug("no barrier before a call", "3.8.0", "race", "call"),
    Bug("a call overwrites a buffer", "3.8.0", "wrong-result", "call"),
    Bug("race between reinterpreted slices", "3.8.0", "race", "view", ("reinterpret",)),
    Bug("mma_v2 with a short K", "3.8.0", "wrong-result", "mma", ("a K shorter than the operands' tile",)),
)


@cache
def _passes(case: Case, triton: str, target: str) -> bool:
    with Servers(EMULATOR, 1, lambda _: None) as servers:
        (outcome,) = servers.pool.map([CheckCase(servers.setup(triton, TARGETS[target]), case)])
    return outcome.verdict is Verdict.PASSED


def _shows(entry: Entry, bug: Bug, builds: dict[str, str]) -> bool:
    later = bug.gone_in
    return bug.is_shown_by(entry) and (not later or _passes(entry.case, builds.get(later, later), bug.target))


def core_seconds(bug: Bug, run: Measured, builds: dict[str, str]) -> float:
    own = [finding for finding in run.report["findings"] if _shows(run.entries[finding["id"]], bug, builds)]
    return float(min((finding["found_at"] * run.report["jobs"] for finding in own), default=math.inf))


class Search(NamedTuple):
    """For bugs of one release and target, with a run for each seed."""

    bugs: Sequence[Bug]
    budget: int  # of each run, in core-seconds; it must also shrink what it finds
    options: tuple[str, ...] = ()
    checkout: Path | None = None


class Timed(NamedTuple):
    bug: Bug
    search: Search
    times: list[float]  # for each seed; infinite where the run missed it

    def __str__(self) -> str:
        times = median(self.times), *self.times
        shown = [f"{each:.0f}" if each < math.inf else f"not in {self.search.budget}" for each in times]
        return f"{shown[0]} core-seconds (seeds: {', '.join(shown[1:])})"


def _run(search: Search, seed: int, setting: Setting, builds: dict[str, str]) -> Measured:
    def has_all(entries: list[Entry]) -> bool:
        return all(any(_shows(entry, bug, builds) for entry in entries) for bug in search.bugs)

    release, target = search.bugs[0].release, search.bugs[0].target
    chosen = replace(setting, triton=builds.get(release, release), target=target, checkout=search.checkout)
    given = "--seed", seed, "--time", search.budget / setting.jobs, "--ignore-known", *search.options
    return fuzz(chosen, *given, until=has_all)


def times_to(searches: Sequence[Search], setting: Setting, builds: dict[str, str]) -> Iterator[Timed]:
    """`builds` may name a folder for a release, where it cannot be installed."""
    one = replace(setting, jobs=min(setting.jobs, JOBS_OF_A_RUN))
    with ThreadPoolExecutor(setting.jobs // one.jobs) as pool:
        started = [[pool.submit(_run, search, seed, one, builds) for seed in setting.seeds] for search in searches]
        for search, runs in zip(searches, started, strict=True):
            for bug in search.bugs:
                yield Timed(bug, search, [core_seconds(bug, run.result(), builds) for run in runs])


def _mean(timed: Sequence[Timed]) -> float:
    """A bug that was missed counts as met at the end of the budget."""
    return geometric_mean(min(median(each.times), each.search.budget) for each in timed)


def figures(setting: Setting, builds: dict[str, str], released: Path | None) -> Iterator[tuple[str, str]]:
    """`released` is a checkout of layoutfuzz 0.1.0, which writes only Gluon."""
    versions = [(("--language", "gluon"), None), *([((), released)] if released else [])]
    searches = [
        Search([bug for bug in BUGS if bug.release == release], budget, *version)
        for release, budget in CORE_SECONDS.items()
        for version in versions
    ]
    timed: dict[Path | None, list[Timed]] = defaultdict(list)
    for each in times_to(searches, setting, builds):
        timed[each.search.checkout].append(each)
        yield f"{each.bug.name} ({each.bug.release}){', by 0.1.0' * bool(each.search.checkout)}", str(each)
    yield "geometric mean", f"{(mean := _mean(timed[None])):.1f} core-seconds"
    if released:
        before = _mean(timed[released])
        yield "geometric mean, by 0.1.0", f"{before:.1f} core-seconds; now it is {mean / before:.2f} of that"
