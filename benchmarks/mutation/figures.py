"""The table of shares, and the description of one mutant."""

from collections import Counter
from collections.abc import Iterator

from benchmarks.mutation.faults import Fault
from benchmarks.mutation.trials import Fate, Trial

_SHARES = {
    "of changed": (Fate.CAUGHT, Fate.MISSED),
    "+ internal": (Fate.CAUGHT, Fate.MISSED, Fate.INTERNAL),
    "of all": tuple(Fate),
}


def table(trials: list[Trial]) -> Iterator[str]:
    yield _line("", *Fate, *_SHARES)
    for vendor, is_amd in (("NVIDIA", False), ("AMD", True)):
        if own := [trial for trial in trials if trial.specimen.binary.target.is_amd == is_amd]:
            for fault in Fault:
                yield _row(f"  {fault}", [trial for trial in own if trial.mutant.fault is fault])
            yield _row(vendor, own)
    yield _row("all", trials)
    caught = [trial.change for trial in trials if trial.fate is Fate.CAUGHT]
    confirmed = sum(bool(change and change.is_behaviour) for change in caught)
    yield f"\nThe oracle alone finds a change of behaviour in {confirmed} of the {len(caught)} that were caught."


def _row(name: str, trials: list[Trial]) -> str:
    counts = Counter(trial.fate for trial in trials)
    totals = (sum(counts[fate] for fate in among) for among in _SHARES.values())
    shares = (f"{counts[Fate.CAUGHT] / total:.1%}" if total else "-" for total in totals)
    return _line(name, *(counts[fate] for fate in Fate), *shares)


def _line(name: str, *cells: object) -> str:
    return f"{name:<19}" + "".join(f"{cell!s:>11}" for cell in cells)


def describe(trial: Trial) -> Iterator[str]:
    specimen, mutant = trial.specimen, trial.mutant
    where = f"{specimen.binary.target.name} case {specimen.number}, line {mutant.line}"
    yield f"{trial.fate}: {mutant.fault}, {where}: {trial.why}"
    yield f"    the case has {', '.join(specimen.case.operations)}"
    for sign, text in (("-", mutant.old), ("+", mutant.new)):
        yield from (f"    {sign} {' '.join(line.split())}" for line in text.splitlines())
