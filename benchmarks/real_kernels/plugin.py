"""Makes pytest run a sample of each function's tests, each in a process of its own and with a time limit."""

import multiprocessing
import os
import random
import runpy
import signal
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from multiprocessing.connection import wait
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import pytest
from _pytest.runner import runtestprotocol

import layoutfuzz
from benchmarks.real_kernels.results import Fate, Result
from layoutfuzz import pytest_plugin
from layoutfuzz.emulator.launch import Kernel

_TRIES = 25  # tests of one function that may be skipped before its sample gives up
_SIZES = ("M", "N", "K", "xnumel", "ynumel")  # the parameters of Gluon's tutorials that are made for a GPU's speed
_MESSAGE_LIMIT = 500


@dataclass(eq=False)  # pytest hashes its plugins
class Sampler:
    target: str
    checkout: Path
    suites: dict[Path, str]  # the name of each file's suite
    each: int
    seed: int
    jobs: int
    seconds: int
    log: Path
    against: str | None = None
    _error: BaseException | None = None

    def pytest_sessionstart(self) -> None:
        """Triton keeps its tests' helpers in the package, where those of another release may not suit the checkout."""
        name, path = "triton._internal_testing", self.checkout / "python/triton/_internal_testing.py"
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(runpy.run_path(str(path), run_name=name))

    def pytest_exception_interact(self, node: pytest.Item | pytest.Collector, call: pytest.CallInfo[None]) -> None:
        if isinstance(node, pytest.Module) and call.excinfo:
            message = _describe(call.excinfo.value)
            Result(self.target, self.suites[node.path], node.path.name, Fate.UNFIT, message).append_to(self.log)

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if self.against:
            _watch(session.config).opinions.interpreter.start()  # or each test would start its own
        running: dict[int, tuple[Any, pytest.Item, float]] = {}

        def reap() -> None:
            for sentinel in wait(list(running)):
                process, item, began = running.pop(sentinel)  # type: ignore[arg-type]
                process.join()
                if status := process.exitcode:
                    fate = Fate.TIMED_OUT if status == -signal.SIGALRM else Fate.UNFIT
                    self._result(item, fate, f"its process ended with status {status}", began).append_to(self.log)

        for candidates in self._samples(session.items):
            if len(running) == self.jobs:
                reap()
            process = multiprocessing.get_context("fork").Process(target=self._run_one_of, args=(candidates,))
            process.start()
            running[process.sentinel] = process, candidates[0], time.monotonic()
        while running:
            reap()
        return True

    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        self._error = self._error or (call.excinfo.value if call.excinfo else None)

    def _samples(self, items: Sequence[pytest.Item]) -> Iterator[list[pytest.Item]]:
        functions = defaultdict(list)
        for item in items:
            # Our own files list different kernels as the cases of one function.
            is_ours = item.path.parent == Path(__file__).parent
            functions[f"{item.path.name}::{item.name if is_ours else item.name.partition('[')[0]}"].append(item)
        for name, cases in functions.items():
            random.Random(f"{self.seed} {self.target} {name}").shuffle(cases)
            yield from (cases[first :: self.each][:_TRIES] for first in range(min(self.each, len(cases))))

    def _run_one_of(self, candidates: Sequence[pytest.Item]) -> None:
        """The first that the suite does not skip."""
        signal.alarm(self.seconds)
        for item in candidates:
            if self.suites[item.path] == "gluon":
                _shrink(item)
            began, self._error = time.monotonic(), None
            with (
                patch.object(Kernel, "run", _counted(Kernel.run, launches := list[None]())),
                _few_configurations(self.seed),
            ):
                reports = runtestprotocol(item, log=False)
            if not (skipped := any(report.skipped for report in reports)):
                break
        fate = Fate.SKIPPED if skipped else _judge(self._error, len(launches))
        result = self._result(item, fate, _describe(self._error), began)
        replace(result, launches=len(launches), verdicts=self._verdicts(item)).append_to(self.log)
        os._exit(0)  # pytest's own clean-up is the parent's

    def _verdicts(self, item: pytest.Item) -> dict[str, int]:
        """Of this process's launches. One that was not compared counts under its reason."""
        counts = Counter[str]()
        for row in _watch(item.config).tally.rows.values() if self.against else ():
            counts.update({verdict: count for verdict, count in row.launches.items() if verdict != "not compared"})
            counts.update({f"not compared: {reason}": count for reason, count in row.reasons.items()})
        return dict(counts)

    def _result(self, item: pytest.Item, fate: Fate, message: str, began: float) -> Result:
        name, seconds = f"{item.path.name}::{item.name}", round(time.monotonic() - began, 1)
        return Result(self.target, self.suites[item.path], name, fate, message, seconds=seconds)


def run_suites(sampler: Sampler, pattern: str) -> None:
    """In an empty folder and with no settings of ours, as a user would. pytest's own report goes beside the log."""
    options = ["-p", "layoutfuzz.pytest_plugin", "--emulate", sampler.target, "-k", pattern, "-c", os.devnull]
    options += [
        "-p",
        "no:cacheprovider",
        "--capture=sys",
        "--import-mode=importlib",
        "--continue-on-collection-errors",
        "-q",
    ]
    if sampler.against:
        options += ["--emulate-against", sampler.against, "--emulate-save", str(sampler.log.with_name("differences"))]
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        sampler.log.with_name(f"{sampler.target}.txt").open("w") as report,
    ):
        os.dup2(report.fileno(), 1)
        status = pytest.main([*options, "--rootdir", folder, *map(str, sampler.suites)], [sampler])
    if status in (pytest.ExitCode.INTERNAL_ERROR, pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERRUPTED):
        raise RuntimeError(f"pytest ended with {status!r}; see {report.name}")


def _watch(config: pytest.Config) -> Any:
    plugin: Any = config.pluginmanager.get_plugin(pytest_plugin.NAME)
    return plugin.watch


def _counted(function: Callable[..., Any], calls: list[None]) -> Callable[..., Any]:
    def counting(*arguments: Any, **keywords: Any) -> Any:
        calls.append(None)
        return function(*arguments, **keywords)

    return counting


def _few_configurations(seed: int) -> Any:
    """An autotuner tries its first configuration and one other, since some kernels have hundreds."""
    from triton.runtime.autotuner import Autotuner

    prune, chance = Autotuner.prune_configs, random.Random(seed)

    def sample(tuner: Any, arguments: dict[str, Any]) -> list[Any]:
        first, *others = prune(tuner, arguments)
        return [first, *chance.sample(others, min(1, len(others)))]

    return patch.object(Autotuner, "prune_configs", sample)


def _shrink(item: pytest.Item) -> None:
    """A size keeps its remainder, so that a ragged one stays ragged."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    for name in _SIZES:
        if parameters.get(name, 0) > 768:
            parameters[name] = 512 + parameters[name] % 256


def _judge(error: BaseException | None, launches: int) -> Fate:
    if error is None:
        return Fate.RAN if launches else Fate.SKIPPED
    if isinstance(error, layoutfuzz.Unsupported):
        return Fate.UNSUPPORTED
    if isinstance(error, layoutfuzz.KernelFault) or (
        launches and isinstance(error, AssertionError | pytest.fail.Exception)
    ):
        return Fate.ALARM
    files = [Path(entry.path) for entry in pytest.ExceptionInfo.from_exception(error).traceback]
    emulator = Path(layoutfuzz.__file__).parent / "emulator"
    return Fate.BROKEN if any(file.is_relative_to(emulator) for file in files) else Fate.UNFIT


def _describe(error: BaseException | None) -> str:
    if error is None:
        return ""
    place = pytest.ExceptionInfo.from_exception(error).traceback[-1]
    notes = [*getattr(error, "__notes__", ()), f"at {Path(place.path).name}:{place.lineno + 1}"]
    text = " ".join(str(error).split())
    half = _MESSAGE_LIMIT // 2
    text = text if len(text) <= _MESSAGE_LIMIT else f"{text[:half]} ... {text[-half:]}"
    return f"{type(error).__name__}: {text} ({'; '.join(notes)})"
