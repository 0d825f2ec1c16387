"""One case, all the way through: compile it, run it on the engines, and judge it."""

from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.check import sanitizing
from layoutfuzz.check.comparison import initial_memory
from layoutfuzz.check.stopwatch import timed
from layoutfuzz.check.verdicts import compare_verdicts, judge, reconcile
from layoutfuzz.compiler.builds import Build
from layoutfuzz.compiler.client import Compiler, request_for
from layoutfuzz.compiler.messages import Binary, Crash, Rejection, Stage
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.gpu import GpuSource, Launcher
from layoutfuzz.errors import Unsupported
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU, Failure, Kind, Outcome, Verdict
from layoutfuzz.program.features import Features
from layoutfuzz.program.writer import KernelText
from layoutfuzz.targets import Target

THOROUGH_RERUNS = 24


@dataclass(frozen=True)
class Setup:
    """A build, a target and the engines to use, with the addresses of their servers."""

    build: Build
    target: Target
    features: Features
    engines: tuple[str, ...]
    compiler: bytes
    gpus: GpuSource | None = None
    wanted: str | None = None  # the build as `--triton` named it, for another machine to find


class Checker:
    def __init__(self, setup: Setup, compiler: Compiler, gpu: Launcher | None) -> None:
        self.setup = setup
        self._compiler = compiler
        self._gpu = gpu

    def with_compiler(self, compiler: Compiler) -> "Checker":
        return Checker(self.setup, compiler, self._gpu)

    def check(self, case: Case, *, assemble: bool = True, spare_gpu: bool = False) -> Outcome:
        """Without `assemble` the emulator alone needs no assembler. `spare_gpu` leaves the GPU out, if it can be."""
        setup = self.setup
        if missing := case.needs - setup.features:
            return Outcome(Verdict.UNSUPPORTED, f"this Triton lacks {min(missing)}")
        engines = (EMULATOR,) if spare_gpu and EMULATOR in setup.engines else setup.engines
        text = case.kernel(setup.features)
        if case.sanitizer and engines != (COMPILER,):
            if case.flaws:
                return self._check_twin(case, text, engines, assemble)
            # Only a program that the emulator finds correct can have a false alarm.
            plain = self._check(replace(case, sanitizer=None), text, (EMULATOR,), assemble=False)
            if plain.verdict is not Verdict.PASSED:
                return plain
            outcome = self._check(case, text, engines, assemble)
            return replace(outcome, failure=outcome.failure and sanitizing.as_false_alarm(outcome.failure))
        return self._check(case, text, engines, assemble)

    def _check(self, case: Case, text: KernelText, engines: tuple[str, ...], assemble: bool) -> Outcome:
        assemble = assemble or engines != (EMULATOR,)
        binary = self._compile(case, text, assemble)
        if isinstance(binary, Outcome):
            return binary
        outcome = Outcome(Verdict.COMPILED) if engines == (COMPILER,) else self._run(case, text, binary, engines)
        if outcome.verdict is Verdict.UNSUPPORTED and not assemble:
            # An instruction that the emulator lacks may be one that does not exist.
            assembled = self._compile(case, text, assemble=True)
            return assembled if isinstance(assembled, Outcome) else outcome
        return outcome

    def _compile(self, case: Case, text: KernelText, assemble: bool) -> Binary | Outcome:
        until = Stage.BINARY if assemble else Stage.ASSEMBLY
        with timed(COMPILER):
            result = self._compiler.compile(request_for(case, text.module, self.setup.target, until))
        if isinstance(result, Rejection):
            return Outcome(Verdict.REJECTED, result.message)
        if isinstance(result, Crash):
            steps = tuple(text.steps[line] for line in result.lines if line in text.steps)
            kind = Kind.HANG if result.hung else Kind.CRASH
            assembled = result.in_assembler or result.hung
            return Outcome.failed(Failure(kind, result.symptom, result.detail, (COMPILER,), steps, assembled=assembled))
        if result.shared_bytes > self.setup.target.shared_bytes:
            return Outcome(Verdict.REJECTED, "out of resources: shared memory")
        return result

    def _check_twin(self, case: Case, text: KernelText, engines: tuple[str, ...], assemble: bool) -> Outcome:
        """The emulator always runs, since only it can say that the twin is racy and will end."""
        memories = [initial_memory(case.rounds[0])]
        try:
            binary = self._compile(replace(case, sanitizer=None), text, assemble=False)
            if isinstance(binary, Outcome):
                return binary
            if fate := sanitizing.fate_before(case, run_emulated(binary, memories, reruns=0)[0], text.steps):
                return Outcome(Verdict.PASSED, fate)
            if isinstance(binary := self._compile(case, text, assemble or GPU in engines), Outcome):
                return binary
            runs = {EMULATOR: run_emulated(binary, memories, reruns=0)[0]}
            if self._gpu and GPU in engines and sanitizing.ends(runs[EMULATOR]):
                runs[GPU] = self._gpu.run_once(binary, memories)[0]
        except Unsupported as error:
            return Outcome(Verdict.UNSUPPORTED, str(error))
        return sanitizing.judge_twin(case, binary, runs, text.steps)

    def ttgir(self, case: Case) -> str:
        request = request_for(case, case.kernel(self.setup.features).module, self.setup.target, Stage.TTGIR)
        with timed(COMPILER):
            return self._compiler.ttgir(request)

    def _run(self, case: Case, text: KernelText, binary: Binary, engines: tuple[str, ...]) -> Outcome:
        memories = [initial_memory(values) for values in case.rounds]
        failures: dict[str, Failure | None] = {}
        runs, refusal = {}, None
        for engine in sorted(engines, key=lambda each: each != EMULATOR):
            predicted = failures.get(EMULATOR)
            try:
                with timed(engine):
                    if engine == EMULATOR:
                        runs[engine] = run_emulated(binary, memories)
                    elif self._gpu and not (predicted and predicted.kind is Kind.HANG):
                        runs[engine] = self._gpu.run(binary, memories, expect_fault=predicted is not None)
            except Unsupported as error:
                refusal = f"{engine}: {error}"
            if engine in runs:
                failures[engine] = judge(engine, case.rounds, runs[engine], text.steps)
        failure, comparison = next(iter(failures.values()), None), None
        if len(runs) == 2:
            pairs = zip(runs[EMULATOR], runs[GPU], strict=False)
            alike = all(
                np.array_equal(data, two.memory.get(name, ()))
                for one, two in pairs
                for name, data in one.memory.items()
            )
            # Unwritten bits can cancel out in one rerun, and an engine is accused only on better evidence.
            emulated = runs[EMULATOR] if alike else run_emulated(binary, memories, THOROUGH_RERUNS)
            repeatable = all(run.repeatable for run in emulated)
            failure = reconcile(failures[EMULATOR], failures[GPU], repeatable, alike)
            comparison = compare_verdicts(failures[EMULATOR], failures[GPU])
        if failure:
            return replace(Outcome.failed(failure), comparison=comparison)
        return Outcome(Verdict.UNSUPPORTED, refusal) if refusal else Outcome(Verdict.PASSED, comparison=comparison)
