"""One case, all the way through: compile it, run it on the engines, and judge it."""

from dataclasses import replace

from layoutfuzz.case import Case
from layoutfuzz.check.comparison import same_outputs
from layoutfuzz.check.launches import launches
from layoutfuzz.check.modes import mode_of
from layoutfuzz.check.setup import Setup
from layoutfuzz.check.stopwatch import timed
from layoutfuzz.check.verdicts import compare_verdicts, judge, reconcile
from layoutfuzz.compiler.client import Compiler, request_for
from layoutfuzz.compiler.messages import Binary, Crash, PassRun, Rejection, Stage
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.gpu import Launcher
from layoutfuzz.errors import Unsupported
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU, Failure, Kind, Outcome, Verdict
from layoutfuzz.program.writer import KernelText

THOROUGH_RERUNS = 24


class Checker:
    def __init__(
        self, setup: Setup, compiler: Compiler, gpu: Launcher | None, left_out: frozenset[str] | None = None
    ) -> None:
        self._left_out = left_out
        self.setup = setup
        self.compiler = compiler
        self.gpu = gpu

    def with_compiler(self, compiler: Compiler) -> "Checker":
        return Checker(self.setup, compiler, self.gpu)

    def without(self, *passes: str) -> "Checker":
        """One that runs the compiler's passes one by one, and these not at all."""
        return Checker(self.setup, self.compiler, self.gpu, frozenset(passes))

    def check(self, case: Case, *, assemble: bool = True, spare_gpu: bool = False) -> Outcome:
        """Without `assemble` the emulator alone needs no assembler. `spare_gpu` leaves the GPU out, if it can be."""
        setup = self.setup
        if missing := case.needs - setup.features:
            return Outcome(Verdict.UNSUPPORTED, f"this Triton lacks {min(missing)}")
        engines = (EMULATOR,) if spare_gpu and EMULATOR in setup.engines else setup.engines
        return mode_of(case).check(self, case, case.kernel(setup.features), engines, assemble)

    def compile_and_run(self, case: Case, text: KernelText, engines: tuple[str, ...], assemble: bool) -> Outcome:
        """Holds what `engines` compute against the reference."""
        assemble = assemble or engines != (EMULATOR,)
        binary = self.compile(case, text, assemble)
        if isinstance(binary, Outcome):
            return binary
        outcome = Outcome(Verdict.COMPILED) if engines == (COMPILER,) else self._run(case, text, binary, engines)
        if outcome.verdict is Verdict.UNSUPPORTED and not assemble:
            # An instruction that the emulator lacks may be one that does not exist.
            assembled = self.compile(case, text, assemble=True)
            return assembled if isinstance(assembled, Outcome) else outcome
        return outcome

    def ask_compiler(self, case: Case, text: KernelText, assemble: bool) -> Binary | Rejection | Crash:
        request = request_for(case, text.module, self.setup.target, Stage.BINARY if assemble else Stage.ASSEMBLY)
        with timed(COMPILER):
            return self.compiler.compile(replace(request, left_out=self._left_out))

    def compile(self, case: Case, text: KernelText, assemble: bool) -> Binary | Outcome:
        """An outcome says why there is nothing to run."""
        result = self.ask_compiler(case, text, assemble)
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

    def ttgir(self, case: Case) -> str:
        request = request_for(case, case.kernel(self.setup.features).module, self.setup.target, Stage.IR)
        with timed(COMPILER):
            return self.compiler.ir(request)

    def ir_before(self, case: Case, run: PassRun) -> str:
        """Empty if the compiler does not get that far."""
        request = request_for(case, case.kernel(self.setup.features).module, self.setup.target, Stage.ASSEMBLY)
        with timed(COMPILER):
            return self.compiler.ir_before(request, run)

    def _run(self, case: Case, text: KernelText, binary: Binary, engines: tuple[str, ...]) -> Outcome:
        try:
            rounds = launches(case, binary)
        except Unsupported as error:
            return Outcome(Verdict.UNSUPPORTED, str(error))
        failures: dict[str, Failure | None] = {}
        runs, refusal = {}, None
        for engine in sorted(engines, key=lambda each: each != EMULATOR):
            predicted = failures.get(EMULATOR)
            try:
                with timed(engine):
                    if engine == EMULATOR:
                        runs[engine] = run_emulated(binary, rounds)
                    elif self.gpu and not (predicted and predicted.kind is Kind.HANG):
                        runs[engine] = self.gpu.run(binary, rounds, expect_fault=predicted is not None)
            except Unsupported as error:
                refusal = f"{engine}: {error}"
            if engine in runs:
                failures[engine] = judge(engine, case.rounds, runs[engine], text.steps)
        failure, comparison = next(iter(failures.values()), None), None
        if len(runs) == 2:
            pairs = zip(case.rounds, runs[EMULATOR], runs[GPU], strict=False)
            alike = all(same_outputs(values, one.memory, two.memory) for values, one, two in pairs)
            # Unwritten bits can cancel out in one rerun, and an engine is accused only on better evidence.
            emulated = runs[EMULATOR] if alike else run_emulated(binary, rounds, THOROUGH_RERUNS)
            repeatable = all(run.repeatable for run in emulated)
            failure = reconcile(failures[EMULATOR], failures[GPU], repeatable, alike)
            comparison = compare_verdicts(failures[EMULATOR], failures[GPU])
        if failure:
            return replace(Outcome.failed(failure), comparison=comparison)
        return Outcome(Verdict.UNSUPPORTED, refusal) if refusal else Outcome(Verdict.PASSED, comparison=comparison)
