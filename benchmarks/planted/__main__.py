"""Plants one bug after another in a copy of the installed Triton, and sees that no run which meets it exits 0.

Each run has the shipped corpus, and checks just one case that the bug strikes. That is the hardest test: no second
failure can make up for one that is taken for known.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from threading import Lock
from typing import NamedTuple

import click

from benchmarks.planted import hook
from benchmarks.planted.bugs import ELSEWHERE, Bug, beside_known_causes, calls_of
from layoutfuzz.campaign.running import recipe_of
from layoutfuzz.campaign.settings import Settings, default_jobs
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.store import corpus
from layoutfuzz.strategies.seeded import CaseSource, Recipe

SEARCHED = 500  # cases of a seed, for one that the bug strikes
TRIES = 4  # of those, since a real crash may come before the planted bug
CONTROL_CASES = 150
_drawing = Lock()
_source = cache(CaseSource)


class Outcome(NamedTuple):
    status: int
    is_met: bool
    is_alike: bool  # whether a new finding has the kind and the symptom that were planted
    said: str


def make_build(folder: Path) -> Path:
    """Links to the installed Triton, but for the package's own `__init__.py`."""
    spec = find_spec("triton")
    assert spec and spec.origin
    installed, package = Path(spec.origin).parent, folder / "triton"
    package.mkdir()
    for path in (each for each in installed.iterdir() if each.name not in ("__init__.py", "__pycache__")):
        (package / path.name).symlink_to(path)
    (package / "__init__.py").write_text(
        Path(spec.origin).read_text() + f"\nimport {hook.__name__} as _h; _h.plant()\n"
    )
    return folder


def fuzz(build: Path, target: str, bug: Bug | None, options: list[str]) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder, journal = Path(name, "corpus"), Path(name, "journal")
        planted = (
            {hook.PLANT: json.dumps([bug.calls, bug.kind, bug.symptom]), hook.JOURNAL: str(journal)} if bug else {}
        )
        command = [sys.executable, "-m", "layoutfuzz", "--no-config", "run", "--jobs", "1", "--target", target]
        command += ["--triton", str(build), "--corpus", str(folder), *options]
        done = subprocess.run(command, env=os.environ | planted, capture_output=True, text=True, check=False)
        found = [saved.entry.finding for saved in corpus.load([folder]).entries] if folder.exists() else []
        is_alike = any(bug and each and (each.kind, each.symptom) == (bug.kind, bug.symptom) for each in found)
        return Outcome(done.returncode, journal.exists(), is_alike, done.stderr.strip()[:200])


@cache
def _calls(recipe: Recipe, seed: int, index: int) -> set[str]:
    with _drawing:
        return calls_of(_source(recipe, seed).case(index))


def _runs_that_meet(bug: Bug, seed: int) -> Iterator[list[str]]:
    """The options of each. A rare bug needs the operations narrowed."""
    for operations in dict.fromkeys((None, bug.operations or None)):
        sanitizer = Sanitizer(bug.sanitizer) if bug.sanitizer else None
        recipe = recipe_of(Settings(target=bug.target, ops=operations, sanitizer=sanitizer))
        options = ["--seed", str(seed), *["--sanitizer", bug.sanitizer] * bool(sanitizer)]
        options += ["--ops", ",".join(operations)] if operations else []
        for index in range(SEARCHED):
            if _calls(recipe, seed, index).issuperset(bug.calls):
                yield [*options, "--cases", str(index + 1), "--shard", f"{index + 1}/{index + 1}"]


def hunt(build: Path, bug: Bug, seed: int) -> Outcome | None:
    outcomes = (fuzz(build, bug.target, bug, options) for options in islice(_runs_that_meet(bug, seed), TRIES))
    return next((outcome for outcome in outcomes if outcome.is_met), None)


@click.command()
@click.option("--jobs", type=click.IntRange(1), default=default_jobs(), help="Runs at once.  [default: the cores]")
@click.option("--seed", type=int, default=1, show_default=True)
@click.option("--only", metavar="TEXT", default="", help="Plant just the bugs with this in their names.")
def main(jobs: int, seed: int, only: str) -> None:
    """Exits 1 if a run that met a bug exited 0, or if a run with nothing planted did not."""
    bugs = [bug for bug in (*ELSEWHERE, *beside_known_causes()) if only in bug.name]
    targets, control = () if only else ("sm90", "gfx942"), ["--seed", str(seed), "--cases", str(CONTROL_CASES)]
    met = missed = alarms = 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(jobs) as pool:
        build = make_build(Path(folder))
        outcomes = pool.map(lambda bug: hunt(build, bug, seed), bugs)
        controls = pool.map(lambda name: fuzz(build, name, None, control), targets)
        for bug, outcome in zip(bugs, outcomes, strict=True):
            if not outcome:
                click.echo(f"not met   {bug.target:<8}{bug.name}")
                continue
            met, missed = met + 1, missed + (outcome.status == 0)
            verdict = "found" if outcome.is_alike else outcome.said or "met"
            click.echo(f"status {outcome.status}  {bug.target:<8}{bug.name}: {verdict}")
        for name, clean in zip(targets, controls, strict=True):
            alarms += clean.status != 0
            click.echo(f"status {clean.status}  {name:<8}nothing planted  {clean.said}".rstrip())
    click.echo(f"{len(bugs)} planted, {met} met, {missed} of those with status 0")
    sys.exit(bool(missed or alarms))


if __name__ == "__main__":
    main()
