import signal

import pytest

from layoutfuzz.compiler.diagnostics import STAGE_MARK, generalise, of_death, of_exception
from layoutfuzz.compiler.messages import Crash, Rejection
from layoutfuzz.errors import ToolError
from layoutfuzz.processes import Died

FAILED = RuntimeError("PassManager::run failed")
LEAKS = "nanobind: leaked 3 instances!\n"


def log(stage, text):
    return f"\n{STAGE_MARK}{stage}\n{text}\n{LEAKS}"


def assertion(line):
    return log("llir", f"python: /src/lib/Scan.cpp:{line}: void emit(): Assertion `a * b == size' failed.")


def test_one_exception_is_a_crash_or_a_refusal_by_what_was_printed():
    assert isinstance(of_exception(FAILED, assertion(10)), Crash)
    refusal = of_exception(FAILED, log("llir", "kernel.py:3:4: error: 'ttg.memdesc_subslice' op splits a swizzle"))
    assert refusal == Rejection("'ttg.memdesc_subslice' op splits a swizzle")


def test_an_assertion_outweighs_an_error_before_it():
    assert isinstance(of_exception(FAILED, log("llir", "error: not supported") + assertion(10)), Crash)


def test_an_assertion_keeps_its_symptom_when_its_line_moves():
    first, second = (of_exception(FAILED, assertion(line)) for line in (10, 265))
    assert first.symptom == second.symptom == "assertion `a * b == size` failed in Scan.cpp"
    assert second.detail.endswith("Scan.cpp:265")


def test_ir_that_the_compiler_made_and_its_verifier_refuses_is_a_crash():
    crash = of_exception(FAILED, log("llir", "kernel.py:7:1: error: 'llvm.and' op requires the same type"))
    assert crash.symptom.startswith("invalid IR")
    assert crash.lines == (7,)


def test_what_amds_assembler_refuses_is_a_crash():
    crash = of_exception(RuntimeError("link failed"), log("hsaco", "<unknown>:0: error: too few user SGPRs"))
    assert (crash.symptom, crash.in_assembler) == ("assembler: too few user SGPRs", True)


def test_what_the_assembler_refuses_is_a_crash():
    crash = of_exception(RuntimeError("failed:\nptxas k.ptx, line 9; error   : Arguments mismatch"), log("cubin", ""))
    assert (crash.symptom, crash.in_assembler) == ("ptxas: Arguments mismatch", True)


def test_a_failure_with_no_diagnostic_is_never_a_refusal():
    assert isinstance(of_exception(FAILED, log("llir", "")), Crash)
    assert isinstance(of_exception(AssertionError(), log("front end", "")), Crash)


def test_a_front_end_check_is_a_refusal():
    assert isinstance(of_exception(ValueError("rank must be 2"), log("front end", "")), Rejection)


@pytest.mark.parametrize("error", [NameError("x9 is not defined"), TypeError("got an unexpected keyword argument")])
def test_a_mistake_in_our_kernel_text_is_a_tool_error(error):
    with pytest.raises(ToolError):
        of_exception(error, log("front end", ""))


def test_a_death_names_its_signal_and_stage():
    assert of_death(Died(-signal.SIGSEGV, log("ptx", ""))).symptom == "killed by SIGSEGV in ptx"
    assert "surjective" in of_death(Died(-signal.SIGABRT, log("llir", "LLVM ERROR: not surjective"))).symptom


def test_messages_that_differ_in_types_and_numbers_are_counted_together():
    assert generalise("tensor<4xf32, #blocked1> has 3 dims") == generalise("tensor<8x2xi8, #mma> has 12 dims")
