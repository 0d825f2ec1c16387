"""Operations checked for each core-second, beside the baseline; and how that grows with cores."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, islice
from pathlib import Path

from benchmarks.measuring import Measured, Setting, fuzz
from layoutfuzz.campaign.tasks import is_assembled
from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.client import Compiler
from layoutfuzz.outcome import GPU, Verdict
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.strategies.seeded import CaseSource, Recipe
from layoutfuzz.targets import find_target
from layoutfuzz.workers.servers import Servers

ONE_STEP_CASES = 80
SECONDS = 120  # a shorter run is mostly the first shrinking of each known bug
SCALING_SECONDS = 60


def _one_step_cases(setup: Setup, seed: int) -> Iterator[Case]:
    source = CaseSource(Recipe(setup.target, choose_operations(None, setup.target)), seed)
    return (case for case in map(source.case, count()) if len(case.tested_steps) == 1 and case.needs <= setup.features)


def _same_list(setting: Setting) -> tuple[float, float]:
    """Seconds for one case in layoutfuzz and in the baseline. Failures would end the latter, so they are left out."""
    with Servers(setting.engine, 0, lambda _: None) as servers:
        setup = servers.setup(setting.triton, find_target(setting.target))
        checker = Checker(setup, Compiler(setup.compiler), setup.gpus.open(0) if setup.gpus else None)
        passed, seconds = [], []
        for index, case in enumerate(islice(_one_step_cases(setup, setting.seed), ONE_STEP_CASES)):
            start = time.monotonic()
            if checker.check(case, assemble=is_assembled(index)).verdict is Verdict.PASSED:
                seconds.append(time.monotonic() - start)
                passed.append((case, case.kernel(setup.features).module))
    with tempfile.TemporaryDirectory() as folder:
        (job := Path(folder, "job")).write_bytes(pickle.dumps((setup.target, GPU in setup.engines, passed)))
        paths = [str(Path(setup.build.path).parent)] * bool(setting.triton) + sys.path
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            [sys.executable, "-m", "benchmarks.baseline", job], env=environment, capture_output=True, text=True
        )
    if done.returncode:
        raise SystemExit(f"the baseline failed: {done.stderr[-2000:]}")
    return sum(seconds[1:]) / len(seconds[1:]), float(done.stdout) / len(seconds[1:])


def _run(setting: Setting) -> Measured:
    """Only operations on layouts, as in the baseline. A step such as an addition is far less work."""
    operations = ",".join(choose_operations(None, find_target(setting.target)))
    return fuzz(setting, "--language", "gluon", "--ops", operations, "--seed", setting.seed, "--time", SECONDS)


def _rate(run: Measured) -> float:
    return float(run.report["operations"] / run.core_seconds)


def figures(setting: Setting) -> Iterator[tuple[str, str]]:
    ours, plain = _same_list(setting)
    one = _run(replace(setting, jobs=1))
    yield "engines", f"{', '.join(one.report['engines'])}, with Triton {one.report['triton']}"
    yield "operations for each core-second", f"{_rate(one):.1f} against {1 / plain:.1f}: {_rate(one) * plain:.1f} times"
    yield (
        "one list of one-step cases, ms each",
        f"{1000 * ours:.0f} against {1000 * plain:.0f}: {plain / ours:.1f} times",
    )
    spent = dict(one.report["worker_seconds"])
    total = spent.pop("all")
    yield "share of worker time", ", ".join(f"{part} {100 * each / total:.0f}%" for part, each in spent.items())


def scaling(setting: Setting) -> Iterator[tuple[str, str]]:
    """Separate runs load the machine as much as one large run does, so cores that share hardware slow both alike."""

    def cases(jobs: int, shard: str) -> int:
        given = "--seed", setting.seed, "--time", SCALING_SECONDS, "--shard", shard
        return fuzz(replace(setting, jobs=jobs), *given).cases

    jobs = setting.jobs
    together = cases(jobs, "1/1")
    with ThreadPoolExecutor(jobs) as pool:
        apart = sum(pool.map(lambda shard: cases(1, f"{shard + 1}/{jobs}"), range(jobs)))
    yield f"cases in one run of {jobs} jobs", f"{together} against {apart} in {jobs} runs: {together / apart:.0%}"
