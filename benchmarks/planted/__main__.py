"""Plants one bug after another in a copy of the installed Triton, and fuzzes each with the shipped corpus."""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.planted import hook
from benchmarks.planted.bugs import ELSEWHERE, Bug, beside_known_causes
from layoutfuzz.campaign.settings import default_jobs
from layoutfuzz.store import corpus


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
        command = [
            "layoutfuzz",
            "--no-config",
            "run",
            "--target",
            target,
            "--triton",
            str(build),
            "--corpus",
            str(folder),
        ]
        done = subprocess.run(
            [sys.executable, "-m", *command, *options],
            env=os.environ | planted,
            capture_output=True,
            text=True,
            check=False,
        )
        found = [saved.entry.finding for saved in corpus.load([folder]).entries] if folder.exists() else []
        is_alike = any(bug and each and (each.kind, each.symptom) == (bug.kind, bug.symptom) for each in found)
        return Outcome(done.returncode, journal.exists(), is_alike, done.stderr.strip()[:200])


@click.command()
@click.option("--time", "budget", default="60s", show_default=True, help="Of each run.")
@click.option("--jobs", type=click.IntRange(1), default=1, show_default=True, help="Of each run.")
@click.option("--at-once", type=click.IntRange(1), help="Runs.  [default: enough to use every core]")
@click.option("--seed", type=int, default=1, show_default=True)
@click.option("--only", metavar="TEXT", default="", help="Plant just the bugs with this in their names.")
def main(budget: str, jobs: int, at_once: int | None, seed: int, only: str) -> None:
    """Exits 1 if a run that met a bug exited 0, or if a run with nothing planted did not."""
    bugs = [bug for bug in (*ELSEWHERE, *beside_known_causes()) if only in bug.name]
    options = ["--time", budget, "--jobs", str(jobs), "--seed", str(seed)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(at_once or max(1, default_jobs() // jobs)) as pool:
        build = make_build(Path(folder))

        def hunt(bug: Bug) -> tuple[Outcome, bool]:
            outcome = fuzz(build, bug.target, bug, [*options, *bug.options])
            if outcome.is_met or not bug.operations:
                return outcome, False
            return fuzz(build, bug.target, bug, [*options, *bug.options, "--ops", ",".join(bug.operations)]), True

        targets = () if only else ("sm90", "gfx942")
        outcomes, controls = pool.map(hunt, bugs), pool.map(lambda name: fuzz(build, name, None, options), targets)
        met = missed = 0
        for bug, (outcome, narrowed) in zip(bugs, outcomes, strict=True):
            met, missed = met + outcome.is_met, missed + (outcome.is_met and outcome.status == 0)
            verdict = "not met" if not outcome.is_met else "found" if outcome.is_alike else outcome.said or "met"
            click.echo(f"status {outcome.status}  {bug.target:<8}{bug.name}: {verdict}{' (with --ops)' * narrowed}")
        alarms = 0
        for name, control in zip(targets, controls, strict=True):
            alarms += control.status != 0
            click.echo(f"status {control.status}  {name:<8}nothing planted  {control.said}".rstrip())
    click.echo(f"{len(bugs)} planted, {met} met, {missed} of those with status 0")
    sys.exit(bool(missed or alarms))


if __name__ == "__main__":
    main()
