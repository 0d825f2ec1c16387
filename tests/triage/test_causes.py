from dataclasses import replace

import pytest

from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.builds import Build
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked
from layoutfuzz.ops import Convert, Reduce, Store
from layoutfuzz.outcome import Failure, Kind, Verdict
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Status
from layoutfuzz.targets import TARGETS
from layoutfuzz.triage.cause import causes_in
from layoutfuzz.triage.causes import Causes, Shrunk
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.shrinking import presumed_cause
from tests.support.cases import case, load
from tests.support.entries import entry, record

SETUP = Setup(Build("3.9.0", ""), TARGETS["sm90"], frozenset(), ("emulator",), b"")
WRONG = Failure(Kind.WRONG_RESULT, "wrong output", "", ("emulator",))
CRASH = Failure(Kind.CRASH, "assertion", "", ("compile",))


def failing(size=64, element=Element.I32, failure=WRONG, *more):
    return FailingCase(case(load("x0", (size,), element), Reduce(("x1",), ("x0",), 0), Store("x1"), *more), failure)


@pytest.fixture
def causes(tmp_path):
    return Causes(SETUP, tmp_path, [], [])


def on_disk(folder):
    return [saved.entry for saved in corpus.load([folder]).entries]


def shrink_next(causes, queue, result, finished=True):
    causes.settle(queue.popleft(), Shrunk(result, finished, (result.signature,)), [])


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
    for element in (Element.I8, Element.I32):
        causes.file(failing(64, element, CRASH))
        shrink_next(causes, causes.urgent, failing(32, element, CRASH))
    assert [cause.cases for cause in causes.findings] == [2]
    assert [entry.case for entry in on_disk(tmp_path)] == [failing(32).case]


def test_a_shrink_that_runs_out_of_time_loses_no_finding(causes, tmp_path):
    causes.file(failing(256))
    shrink_next(causes, causes.urgent, failing(128), finished=False)
    assert [cause.cases for cause in causes.findings] == [1]
    assert len(on_disk(tmp_path)) == 1


@pytest.mark.parametrize(("met_beside_b", "symptoms"), [(("a",), [("a", ("b",))]), ((), [("a", ()), ("b", ())])])
def test_two_assertions_share_an_entry_only_if_shrinking_met_both(causes, tmp_path, met_beside_b, symptoms):
    for symptom, others in (("a", ()), ("b", met_beside_b)):
        crash = replace(CRASH, symptom=symptom)
        causes.file(failing(failure=crash))
        shrink_next(causes, causes.urgent, replace(failing(32, failure=crash), other_symptoms=others))
    assert sorted((each.finding.symptom, each.finding.other_symptoms) for each in on_disk(tmp_path)) == symptoms


SHARED = record("3.9.0", Kind.WRONG_RESULT, symptom=WRONG.symptom)
OTHER_WAY, PASSED = replace(SHARED, symptom="misplaced bytes"), record("3.9.0")
REFUSED = record("3.9.0", verdict=Verdict.REJECTED)
CHECKOUT = replace(SETUP, build=Build("3.9.0+abc", ""))


@pytest.mark.parametrize(("there", "known"), [(SHARED, True), (OTHER_WAY, False), (PASSED, False), (REFUSED, False)])
def test_on_another_build_a_failure_is_known_only_if_the_release_fails_it_alike(tmp_path, there, known):
    saved = corpus.add(tmp_path, entry(SHARED, program=failing().case))
    causes = Causes(CHECKOUT, tmp_path, causes_in([saved], CHECKOUT, ignore_known=False), [])
    causes.file(replace(failing(), elsewhere=(there,)))
    assert [cause.known for cause in causes.findings] == [known]


@pytest.mark.parametrize(("once_shrunk", "old"), [(SHARED, 1), (PASSED, 0), (OTHER_WAY, 0)])
def test_a_baseline_that_refuses_a_case_is_asked_again_once_it_is_shrunk(tmp_path, once_shrunk, old):
    causes = Causes(CHECKOUT, tmp_path, [], [], baseline="3.9.0")
    causes.file(replace(failing(), elsewhere=(REFUSED,)))
    assert causes.decides_the_run(causes.urgent[0])
    shrink_next(causes, causes.urgent, replace(failing(32), elsewhere=(once_shrunk,)))
    assert (causes.old.total(), len(causes.findings), len(on_disk(tmp_path))) == (old, 1 - old, 1 - old)


def test_only_a_crash_with_the_same_symptom_goes_unisolated():
    crash = CRASH
    longer = (Convert("x2", "x0", Blocked((2,), (32,), (1,), (0,))), Store("x2"))
    met = [failing(failure=each).signature for each in (WRONG, crash)]
    assert presumed_cause(failing(64, Element.I32, crash, *longer), met) == met[1]
    assert presumed_cause(failing(64, Element.I32, replace(crash, symptom="other"), *longer), met) is None
    assert presumed_cause(failing(64, Element.I32, WRONG, *longer), met) is None


def shipped(*identifiers):
    return [saved for saved in corpus.with_shipped([]) if saved.entry.id in identifiers]


FAULT_ON_NVIDIA, ASSERTION_ON_BLACKWELL = "15ecb619", "1934db09"


def known_on(target, entries, setup=SETUP):
    causes = causes_in(entries, replace(setup, target=TARGETS[target]), ignore_known=False)
    return {cause.saved.entry.id: cause for cause in causes}


def test_a_form_from_another_target_counts_only_where_its_cause_is_known():
    (fault,) = shipped(FAULT_ON_NVIDIA)
    assert fault.entry.record_for("3.9.0", "gfx942").verdict is Verdict.PASSED
    assert not known_on("gfx942", [fault])
    cause = known_on("gfx942", corpus.with_shipped([]))[FAULT_ON_NVIDIA]
    assert cause.evidence_on("gfx942") == (None, cause.signature)
    assert cause.evidence_on(cause.target) == (fault.entry.case, cause.signature)


def test_an_assertion_in_a_pass_is_known_on_every_target_unless_it_is_open():
    (crash,) = shipped(ASSERTION_ON_BLACKWELL)
    assert known_on("sm90", [crash])[ASSERTION_ON_BLACKWELL].known
    assert not known_on("sm90", [replace(crash, entry=replace(crash.entry, status=Status.OPEN))])


@pytest.mark.parametrize("release_fails", [True, False])
def test_a_form_from_another_target_must_be_confirmed_too(release_fails):
    (cause,) = known_on("sm90", shipped(ASSERTION_ON_BLACKWELL), CHECKOUT).values()
    failure = replace(CRASH, symptom=cause.signature.symptom)
    there = record("3.9.0", Kind.CRASH, symptom=failure.symptom) if release_fails else PASSED
    assert cause.covers(FailingCase(cause.saved.entry.case, failure, elsewhere=(there,))) is release_fails
