from dataclasses import replace

import pytest

from layoutfuzz.check.checker import Checker
from layoutfuzz.check.sanitizing import Fate, twins
from layoutfuzz.engines.runs import Run
from layoutfuzz.ops import Pairing
from layoutfuzz.outcome import Verdict
from layoutfuzz.program.flaws import Flaw, Sanitizer
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.saving import entry_files
from tests.support.asynchronous import copies, pipeline, tma_load
from tests.support.command import layoutfuzz, script


def sanitized(program, flaw=None):
    program = replace(program, sanitizer=Sanitizer.CONSAN)
    return next(twin for twin in twins(program) if twin.flaws == (flaw,)) if flaw else program


class Swapping:
    """A compiler whose sanitized kernels are those of another request."""

    def __init__(self, compiler, change):
        self._compiler, self._change = compiler, change

    def compile(self, request):
        return self._compiler.compile(self._change(request) if request.sanitizer else request)


class SilentGpu:
    launches = 0

    def run_once(self, binary, rounds):
        self.launches += 1
        return [Run({})]


def test_each_twin_has_one_flaw():
    assert [twin.flaws for twin in twins(copies())] == [(Flaw.NO_WAIT,), (Flaw.HIGH_COUNT,)] * 2


def test_a_correct_program_raises_no_alarm(bench):
    bench.assert_passes(sanitized(copies()))


@pytest.mark.parametrize(
    ("program", "flaw", "fate"),
    [(copies(), Flaw.HIGH_COUNT, Fate.CAUGHT), (tma_load(), Flaw.WRONG_BARRIER, Fate.DEADLOCKED)],
)
def test_only_a_twin_that_ends_reaches_the_gpu(bench, program, flaw, fate):
    gpu, setup = SilentGpu(), replace(bench.setup(), engines=("gpu", "emulator"))
    outcome = Checker(setup, bench.compiler, gpu).check(sanitized(program, flaw))
    assert (outcome.verdict, outcome.message, gpu.launches) == (Verdict.PASSED, fate, fate is Fate.CAUGHT)


def test_silence_on_a_racy_twin_is_a_finding_with_a_reproducer(bench, tmp_path):
    deaf = Checker(bench.setup(), Swapping(bench.compiler, lambda request: replace(request, sanitizer="")), None)
    twin = sanitized(copies(), Flaw.NO_WAIT)
    failure = deaf.check(twin, assemble=False).failure
    assert (failure.kind, failure.engines) == ("missed-race", ("emulator",))
    assert "a wait dropped" in failure.detail
    repro = entry_files("e1", FailingCase(twin, failure), bench.setup(), shrunk=True)[1]["repro.py"]
    for mode, status in (('"consan"', 0), ('""', 1)):
        (tmp_path / "repro.py").write_text(repro.replace('"consan"', mode))
        assert script(tmp_path / "repro.py").returncode == status
    # With no alarm about fences in it, it makes no claim about them.
    assert (
        deaf.check(sanitized(pipeline(Pairing.TMA_STORE, 1, 1, 1), Flaw.NO_FENCE), assemble=False).message
        == Fate.UNCLAIMED
    )


def test_an_alarm_on_a_correct_program_is_a_finding(bench):
    def as_if_racy(request):
        return replace(request, module=request.module.replace("wait_group(1)", "wait_group(2)"))

    jumpy = Checker(bench.setup(), Swapping(bench.compiler, as_if_racy), None)
    failure = jumpy.check(sanitized(copies()), assemble=False).failure
    assert (failure.kind, failure.symptom) == ("false-alarm", "Accessing buffer with pending access")


@pytest.mark.slow
@pytest.mark.parametrize("release", ["3.6.0", "3.9.0"])
def test_a_run_switches_the_sanitizer_on(tmp_path, release):
    run = "run", "--target", "sm90", "--sanitizer", "consan", "--ops", "async-copy", "--seed", "2", "--cases", "2"
    done = layoutfuzz(tmp_path, *run, "--triton", release, "--engine", "emulator")
    assert (done.status, done.report["sanitizer"]["twins"][Fate.CAUGHT] > 0) == (0, True)
    assert Fate.CAUGHT in done.out
