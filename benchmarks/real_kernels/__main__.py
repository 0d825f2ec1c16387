"""Prints the counts of docs/evaluation.md."""

import multiprocessing
import os
import re
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benchmarks.real_kernels.plugin import Sampler, run_suites
from benchmarks.real_kernels.results import Fate, comparisons, read_results, table, troubles
from layoutfuzz.compiler.builds import locate
from layoutfuzz.targets import TARGETS

_HERE = Path(__file__).parent
_SUITES = ("tutorials", "gluon", "core", "liger", "fla")
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


def _files(suite: str, checkout: Path, out: Path) -> list[Path]:
    if suite == "core":
        return [checkout / "python/test/unit/language/test_core.py"]
    if suite == "gluon":
        return _without_benchmarks(checkout / "python/tutorials/gluon", out / "gluon")
    return [_HERE / f"{suite}_suite.py"]


def _without_benchmarks(tutorials: Path, copies: Path) -> list[Path]:
    """One of them times tensors of many gigabytes as it is imported. They import each other."""
    shutil.rmtree(copies, ignore_errors=True)
    shutil.copytree(tutorials, copies)
    sys.path.append(str(copies))
    for path in (paths := sorted(copies.glob("[0-9]*.py"))):
        path.write_text(re.sub(r"(?m)^benchmark\w*\(\)$", "", path.read_text()))
    return paths


@click.command(context_settings={"show_default": True})
@click.argument("checkout", type=_FOLDER)
@click.option("--packages", type=_FOLDER, help="Where requirements.txt is installed, if not in this Python.")
@click.option("--triton", metavar="VERSION|DIR", help="As for `layoutfuzz run`.")
@click.option("--against", metavar="interpreter|VERSION|DIR", help="As for `layoutfuzz emulate`.")
@click.option(
    "--target", "targets", multiple=True, default=("sm90", "sm100", "gfx942"), type=click.Choice(list(TARGETS))
)
@click.option("--suite", "suites", multiple=True, default=_SUITES, type=click.Choice(_SUITES))
@click.option("-k", "pattern", default="", help="As for pytest.")
@click.option("--each", default=2, type=click.IntRange(1), help="Cases of each of Triton's test functions.")
@click.option("--seed", default=0)
@click.option("--seconds", default=120, type=click.IntRange(1), help="The CPU time that one test may take.")
@click.option("--jobs", default=len(os.sched_getaffinity(0)), type=click.IntRange(1))
@click.option("--out", default="out/real-kernels", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
def main(
    checkout: Path,
    packages: Path | None,
    triton: str | None,
    against: str | None,
    targets: tuple[str, ...],
    suites: tuple[str, ...],
    pattern: str,
    each: int,
    seed: int,
    seconds: int,
    jobs: int,
    out: Path,
) -> None:
    """Runs the tutorials and tests of the Triton source in CHECKOUT, and kernels of liger-kernel and fla-core.

    Each result is added to OUT/results.jsonl as it comes. The exit status is 1 if any test raised an alarm.
    """
    if not (checkout / "python/tutorials").is_dir():
        raise click.BadParameter(f"{checkout} has no python/tutorials, so it is not Triton's source")
    sys.path[:0] = [str(folder) for folder in (locate(triton, click.echo), packages) if folder]
    os.environ.update(TRITON_CHECKOUT=str(checkout), OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    out.mkdir(parents=True, exist_ok=True)
    (log := out / "results.jsonl").write_text("")
    files = {path: suite for suite in suites for path in _files(suite, checkout, out)}
    together = min(jobs, len(targets))
    samplers = [Sampler(name, checkout, files, each, seed, jobs // together, seconds, log, against) for name in targets]
    # A process takes one target for its GPU as it imports the suites, so none is used twice.
    with ProcessPoolExecutor(together, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for future in [pool.submit(run_suites, sampler, pattern) for sampler in samplers]:
            future.result()
    results = read_results(log)
    click.echo("\n".join([*troubles(results), "", *table(results), *comparisons(results)]))
    sys.exit(not results or any(each.fate is Fate.ALARM for each in results))


if __name__ == "__main__":
    main()
