"""Prints the figures of docs/evaluation.md."""

from collections import Counter
from itertools import islice
from pathlib import Path

import click

from benchmarks.mutation.faults import Fault
from benchmarks.mutation.figures import describe, table
from benchmarks.mutation.subjects import Subject, passing_subjects
from benchmarks.mutation.trials import Fate, Trial, try_mutants
from layoutfuzz.check.setup import Setup
from layoutfuzz.outcome import EMULATOR
from layoutfuzz.targets import TARGETS
from layoutfuzz.workers.servers import Servers

_TARGETS = ("sm90", "sm100", "gfx942")
_APART = 10_000  # one number gives much the same case on two targets of a vendor
_FAULTS = [fault.value for fault in Fault]
_FATES = click.Choice([fate.value for fate in Fate])


@click.command(context_settings={"show_default": True})
@click.option("--target", "targets", multiple=True, default=_TARGETS, type=click.Choice(list(TARGETS)))
@click.option("--seed", default=6000, type=click.IntRange(0))
@click.option("--cases", default=120, type=click.IntRange(1), help="Passing cases for each target.")
@click.option("--first", type=click.IntRange(0), help="The case to start at.  [default: another for each target]")
@click.option("--each", default=1, type=click.IntRange(1), help="Mutants of each kind in a case, at most.")
@click.option("--ops", metavar="A,B", help="As for `layoutfuzz run`.")
@click.option("--fault", "faults", multiple=True, default=_FAULTS, type=click.Choice(_FAULTS), show_default=False)
@click.option("--show", multiple=True, type=_FATES, help="Print the mutants with this fate.")
@click.option("--save", type=click.Path(file_okay=False, path_type=Path), help="A folder for their cases' code.")
def main(
    targets: tuple[str, ...],
    seed: int,
    cases: int,
    first: int | None,
    each: int,
    ops: str | None,
    faults: tuple[str, ...],
    show: tuple[str, ...],
    save: Path | None,
) -> None:
    """Plants one fault at a time in the code of cases that pass, and gives the share that the checks catch."""
    trials: list[Trial] = []
    skipped: Counter[str] = Counter()
    with Servers(EMULATOR, 0, click.echo) as servers:
        for position, name in enumerate(targets):
            setup = servers.setup(None, TARGETS[name])
            start = position * _APART if first is None else first
            subjects = passing_subjects(setup, ops.split(",") if ops else None, seed, start, skipped)
            for subject in islice(subjects, cases):
                trials += (tried := list(try_mutants(subject, each, seed, faults)))
                if shown := [line for trial in tried if trial.fate in show for line in describe(trial)]:
                    click.echo("\n".join(shown))
                    if save:
                        _save(subject, setup, save)
    click.echo("\n".join(table(trials)))
    reasons = ", ".join(f"{count} {reason}" for reason, count in skipped.most_common())
    click.echo(f"\n{cases * len(targets)} passing cases; skipped before any fault was planted: {reasons or 'none'}")


def _save(subject: Subject, setup: Setup, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    stem = folder / f"{setup.target.name}-{subject.number}"
    stem.with_suffix(".py").write_text(subject.case.kernel(setup.features).module)
    stem.with_suffix(".ll" if setup.target.is_amd else ".ptx").write_text(subject.binary.assembly)


if __name__ == "__main__":
    main()
