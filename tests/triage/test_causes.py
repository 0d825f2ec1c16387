from dataclasses import replace

import pytest

from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.builds import Build
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked
from layoutfuzz.ops import Convert, Reduce, Store
from layoutfuzz.outcome import Failure, Kind
from layoutfuzz.store import corpus
from layoutfuzz.targets import TARGETS
from layoutfuzz.triage.causes import Causes, Shrunk
from layoutfuzz.triage.shrinking import FailingCase, presumed_cause
from tests.support.cases import case, load

SETUP = Setup(Build("3.9.0", ""), TARGETS["sm90"], frozenset(), ("emulator",), b"")
WRONG = Failure(Kind.WRONG_RESULT, "wrong output", "", ("emulator",))


def failing(size=64, element=Element.I32, failure=WRONG, *more):
    return FailingCase(case(load("x0", (size,), element), Reduce(("x1",), ("x0",), 0), Store("x1"), *more), failure)


@pytest.fixture
def causes(tmp_path):
    return Causes(SETUP, tmp_path, [], [])


def on_disk(folder):
    return [saved.entry for saved in corpus.load([folder]).entries]


def shrink_next(causes, queue, result, finished=True):
    causes.settle(queue.popleft(), Shrunk(result, finished, None, result.signature), [])


def test_a_finding_is_saved_before_it_is_shrunk_and_keeps_its_id(causes, tmp_path):
    causes.file(failing(256))
    (before,) = on_disk(tmp_path)
    shrink_next(causes, causes.urgent, failing(32))
    (after,) = on_disk(tmp_path)
    assert (before.finding.shrunk, after.finding.shrunk) == (False, True)
    assert (after.id, after.case) == (before.id, failing(32).case)


def test_a_common_bug_is_shrunk_once_and_then_only_sampled(causes):
    causes.file(failing())
    shrink_next(causes, causes.urgent, failing(32))
    for _ in range(99):
        causes.file(failing())
    assert [cause.cases for cause in causes.findings] == [100]
    assert (len(causes.urgent), len(causes.samples)) == (0, 6)


def test_a_sample_that_needs_another_trait_gets_its_own_entry(causes, tmp_path):
    causes.file(failing())
    shrink_next(causes, causes.urgent, failing(32))
    causes.file(failing(element=Element.I8))
    shrink_next(causes, causes.samples, failing(32, Element.I8))
    assert [cause.cases for cause in causes.findings] == [1, 1]
    assert len(on_disk(tmp_path)) == 2


def test_an_entry_that_was_only_shrunk_less_far_gives_way(causes, tmp_path):
    causes.file(failing(4))
    shrink_next(causes, causes.urgent, failing(4))
    causes.file(failing(64))
    shrink_next(causes, causes.urgent, failing(32))
    assert [cause.cases for cause in causes.findings] == [2]
    assert [entry.case for entry in on_disk(tmp_path)] == [failing(32).case]


def test_a_shrink_that_runs_out_of_time_loses_no_finding(causes, tmp_path):
    causes.file(failing(256))
    shrink_next(causes, causes.urgent, failing(128), finished=False)
    assert [cause.cases for cause in causes.findings] == [1]
    assert len(on_disk(tmp_path)) == 1


def test_a_crash_that_shrank_to_another_symptom_still_explains_its_first(causes):
    first, plainest = (replace(WRONG, kind=Kind.CRASH, symptom=symptom) for symptom in "ab")
    causes.file(failing(failure=first))
    shrunk = Shrunk(failing(32, failure=plainest), True, None, failing(32, failure=first).signature)
    causes.settle(causes.urgent.popleft(), shrunk, [])
    causes.file(failing(failure=first))
    assert ([cause.cases for cause in causes.findings], len(causes.urgent)) == ([2], 0)


def test_only_a_crash_with_the_same_symptom_goes_unisolated():
    crash = replace(WRONG, kind=Kind.CRASH, symptom="assertion")
    longer = (Convert("x2", "x0", Blocked((2,), (32,), (1,), (0,))), Store("x2"))
    met = [failing(failure=each).signature for each in (WRONG, crash)]
    assert presumed_cause(failing(64, Element.I32, crash, *longer), met) == met[1]
    assert presumed_cause(failing(64, Element.I32, replace(crash, symptom="other"), *longer), met) is None
    assert presumed_cause(failing(64, Element.I32, WRONG, *longer), met) is None
