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
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from multiprocessing.connection import wait
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest
from _pytest.runner import runtestprotocol

import layoutfuzz
from benchmarks.real_kernels.results import Fate, Result
from layoutfuzz import pytest_plugin
from layoutfuzz.emulation.launch import launches

_TRIES = 25  # tests of one function that may be skipped before its sample gives up
_SIZES = ("M", "N", "K", "xnumel", "ynumel")  # the parameters of Gluon's tutorials that are made for a GPU's speed
_PATIENCE = 10  # times the limit, for a test that waits and so uses no CPU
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
    finished: bool = False
    _error: BaseException | None = None

    def pytest_sessionstart(self) -> None:
        import torch
        from triton._C.libtriton import amd, nvidia

        torch.testing.assert_close(0, 0)  # its first call takes seconds of imports, which each test would repeat
        torch.manual_seed(self.seed)  # the layer norm's tolerance is below one step of fp16 on some inputs
        # The tutorials do without the vendors' libraries where these are None.
        nvidia.cublas.CublasLt = amd.hipblas.HipblasLt = lambda _: None
        # Triton keeps its tests' helpers in the package, where those of another release may not suit the checkout.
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
        running: dict[int, tuple[Any, pytest.Item]] = {}

        def reap() -> None:
            for sentinel in wait(list(running)):
                process, item = running.pop(sentinel)  # type: ignore[arg-type]
                process.join()
                if -process.exitcode in (signal.SIGPROF, signal.SIGALRM):
                    self._result(item, Fate.TIMED_OUT, "", self.seconds).append_to(self.log)
                elif process.exitcode:
                    self._result(item, Fate.UNFIT, f"its process ended with {process.exitcode}", 0).append_to(self.log)

        for candidates in self._samples(session.items):
            if len(running) == self.jobs:
                reap()
            process = multiprocessing.get_context("fork").Process(target=self._run_one_of, args=(candidates,))
            process.start()
            running[process.sentinel] = process, candidates[0]
        while running:
            reap()
        self.finished = True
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
        signal.setitimer(signal.ITIMER_PROF, self.seconds)  # of CPU time, so that a busy machine gives the same counts
        signal.alarm(_PATIENCE * self.seconds)
        for item in candidates:
            if self.suites[item.path] == "gluon":
                _shrink(item)
            self._error = None
            launches.clear()
            if not (skipped := any(report.skipped for report in runtestprotocol(item, log=False))):
                break
        fate = Fate.SKIPPED if skipped else _judge(self._error, launches.total())
        result = self._result(item, fate, _describe(self._error), time.process_time())
        replace(result, launches=launches.total(), verdicts=self._verdicts(item)).append_to(self.log)
        os._exit(0)  # pytest's own clean-up is the parent's

    def _verdicts(self, item: pytest.Item) -> dict[str, int]:
        """Of this process's launches. One that was not compared counts under its reason."""
        counts = Counter[str]()
        for row in _watch(item.config).tally.rows.values() if self.against else ():
            counts.update({verdict: count for verdict, count in row.launches.items() if verdict != "not compared"})
            counts.update({f"not compared: {reason}": count for reason, count in row.reasons.items()})
        return dict(counts)

    def _result(self, item: pytest.Item, fate: Fate, message: str, seconds: float) -> Result:
        name = f"{item.path.name}::{item.name}"
        return Result(self.target, self.suites[item.path], name, fate, message, seconds=round(seconds, 1))


def run_suites(sampler: Sampler, pattern: str) -> None:
    """In an empty folder and with no settings of ours, as a user would. pytest's own report goes beside the log."""
    options = ["-p", "layoutfuzz.pytest_plugin", "--emulate", sampler.target, "-k", pattern, "-c", os.devnull, "-q"]
    options += ["--emulate-autotune", "1", "--emulate-seed", str(sampler.seed)]  # some kernels have hundreds
    options += ["-p", "no:cacheprovider", "--capture=sys", "--import-mode=importlib", "--continue-on-collection-errors"]
    if sampler.against:
        options += ["--emulate-against", sampler.against, "--emulate-save", str(sampler.log.with_name("differences"))]
    with (
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
        sampler.log.with_name(f"{sampler.target}.txt").open("w") as report,
    ):
        os.dup2(report.fileno(), 1)
        status = pytest.main([*options, "--rootdir", folder, *map(str, sampler.suites)], [sampler])
    if not sampler.finished:  # the status cannot tell, since this process itself compares no launch
        raise RuntimeError(f"pytest ended with {status!r}; see {report.name}")


def _watch(config: pytest.Config) -> Any:
    plugin: Any = config.pluginmanager.get_plugin(pytest_plugin.NAME)
    return plugin.watch


def _shrink(item: pytest.Item) -> None:
    """A size keeps its remainder, so that a ragged one stays ragged."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    for name in _SIZES:
        if parameters.get(name, 0) > 768:
            parameters[name] = 512 + parameters[name] % 256


def _judge(error: BaseException | None, launched: int) -> Fate:
    if error is None:
        return Fate.RAN if launched else Fate.SKIPPED
    if isinstance(error, layoutfuzz.Unsupported):
        return Fate.UNSUPPORTED
    if isinstance(error, layoutfuzz.KernelFault):
        return Fate.ALARM
    traceback = pytest.ExceptionInfo.from_exception(error).traceback
    if launched and isinstance(error, AssertionError | pytest.fail.Exception):
        # How the compiler spells its output differs between releases, and owes nothing to the emulator.
        return Fate.UNFIT if ".asm[" in str(traceback[-1].statement) else Fate.ALARM
    files = [Path(entry.path) for entry in traceback]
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
