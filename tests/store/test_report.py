import re
from dataclasses import replace

import pytest

from layoutfuzz.compiler.messages import PassRun
from layoutfuzz.elements import Element
from layoutfuzz.outcome import Failure, Kind
from layoutfuzz.store.entry import Reproduction
from layoutfuzz.store.regression import lit_text
from layoutfuzz.store.report import report_text
from layoutfuzz.store.repro import crash_signs
from layoutfuzz.store.titles import describe, title_of
from tests.support.computed import loading, op, plain, storing
from tests.support.entries import entry, record

WRONG = Kind.WRONG_RESULT
DIVIDING = plain(*loading("a", Element.I8, 64), op("x", "//", "a", 2), *storing("x", 64, Element.I8))


def test_a_title_is_the_named_cause_or_else_what_the_case_needs():
    found = entry(program=DIVIDING, passes=("inline", "tritongpu-coalesce"))
    assert describe(DIVIDING) == "// of 64 x i8"
    assert title_of(found) == "Wrong result: // of i8; right without tritongpu-coalesce"
    assert title_of(replace(entry(kind=Kind.CRASH), cause="A sum of floats")) == "[Gluon] Crash: A sum of floats"


def test_no_pass_is_named_where_the_gpu_and_the_emulator_differ():
    found = entry(program=DIVIDING, kind=Kind.DISAGREEMENT, engines=("gpu", "emulator"), passes=("cse",))
    seen = Reproduction(Kind.DISAGREEMENT, "3.9.0", "sm90", "got 1", ("cse",))
    report = report_text(replace(found, reproduction=seen), "")
    assert "suspect the assembler" in report
    assert "which differs from layoutfuzz's CPU emulator" in report
    assert "cse" not in report


def test_a_report_names_the_newest_release_that_fails_and_the_first():
    records = record("3.6.0"), record("3.7.1", WRONG), record("3.8.0", WRONG), record("3.10.0", Kind.CRASH, "sm80")
    seen = Reproduction(WRONG, "3.8.0", "sm90", "got 1", ("cse",))
    report = report_text(replace(entry(*records), first_bad="3.7.1", reproduction=seen), "")
    for fact in ("Newest release that fails: 3.8.0,", "First that did: 3.7.1\n", "right without cse", "Triton: 3.8.0"):
        assert fact in report
    assert "Plain Triton: not known to reach it" in report


@pytest.mark.parametrize(("later", "said"), [(None, "3.9.0 passes"), (Kind.CRASH, "3.9.0 fails in another way")])
def test_a_report_says_what_the_next_release_does(later, said):
    assert f"fails: 3.8.0; {said}\n" in report_text(entry(record("3.8.0", WRONG), record("3.9.0", later)), "")


def test_a_failure_with_another_symptom_is_marked_in_the_table():
    found = entry(replace(record("3.8.0", WRONG), symptom="misplaced bytes"), record("3.9.0", WRONG))
    assert "| 3.8.0 | wrong-result (other symptom) |\n| 3.9.0 | wrong-result |" in report_text(found, "")


@pytest.mark.parametrize(("reason", "is_bug"), [("", True), ("kernel.py:3:1: error: too few rows\n", False)])
def test_a_pass_that_comes_to_give_a_reason_is_no_longer_the_bug(reason, is_bug):
    said = "RuntimeError: PassManager::run failed"
    printed = f"{reason}kernel.py:1:1: error: Failures have been detected\n{said}"
    assert bool(re.search(crash_signs(Failure(Kind.CRASH, said, said, ("compile",))), printed)) == is_bug


def test_a_run_line_has_the_options_of_its_pass():
    def first_line(pipeline):
        return lit_text(PassRun("", pipeline, 0), "module {}").splitlines()[0]

    assert first_line("cse") == "// RUN: triton-opt %s --cse"
    assert first_line("lower{a=1  b=x}") == "// RUN: triton-opt %s --lower='a=1 b=x'"
    assert first_line("tt.func(cse)") == "// RUN: triton-opt %s --pass-pipeline='builtin.module(tt.func(cse))'"


def test_a_report_names_the_pass_even_if_no_time_was_left_for_its_script():
    assert "- Pass: right without cse" in report_text(entry(passes=("cse",)), "")
