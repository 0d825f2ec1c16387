"""The table of shares, and the description of one mutant."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.mutation.faults import Fault
from benchmarks.mutation.oracle import Change
from benchmarks.mutation.trials import Fate, Trial

_CHANGED = (Fate.CAUGHT, Fate.MISSED, Fate.UNKNOWN)  # what is unknown counts against the checks
_SHARES = {"of changed": _CHANGED, "of all": tuple(Fate)}


def table(trials: list[Trial]) -> Iterator[str]:
    yield _line("", *Fate, *_SHARES)
    for vendor, is_amd in (("NVIDIA", False), ("AMD", True)):
        if own := [trial for trial in trials if trial.subject.binary.target.is_amd == is_amd]:
            for fault in Fault:
                yield _row(f"  {fault}", [trial for trial in own if trial.mutant.fault is fault])
            yield _row(vendor, own)
    yield _row("all", trials)
    yield "\nby what the oracle found"
    for change in Change:
        yield _row(f"  {change.name.lower()}", [trial for trial in trials if trial.change is change])


def _row(name: str, trials: list[Trial]) -> str:
    counts = Counter(trial.fate for trial in trials)
    totals = (sum(counts[fate] for fate in among) for among in _SHARES.values())
    shares = (f"{counts[Fate.CAUGHT] / total:.1%}" if total else "-" for total in totals)
    return _line(name, *(counts[fate] for fate in Fate), *shares)


def _line(name: str, *cells: object) -> str:
    return f"{name:<19}" + "".join(f"{cell!s:>11}" for cell in cells)


def describe(trial: Trial) -> Iterator[str]:
    subject, mutant = trial.subject, trial.mutant
    where = f"{subject.binary.target.name} case {subject.number}, line {mutant.line}"
    yield f"{trial.fate}: {mutant.fault}, {where}: {trial.why}"
    yield f"    the case has {', '.join(subject.case.operations)}"
    for sign, text in (("-", mutant.old), ("+", mutant.new)):
        yield from (f"    {sign} {' '.join(line.split())}" for line in text.splitlines())
