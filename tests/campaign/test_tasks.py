from dataclasses import replace

from layoutfuzz.campaign.tasks import Plan, Shrink, TryCases
from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid
from layoutfuzz.layouts import Blocked, Padded
from layoutfuzz.ops import Allocate, Pipeline
from layoutfuzz.store import corpus
from layoutfuzz.triage.blame import Blame
from layoutfuzz.triage.cause import causes_in
from layoutfuzz.triage.causes import Causes
from layoutfuzz.triage.failing import FailingCase
from tests.support.cases import case, load
from tests.support.entries import MISALIGNED


def test_a_known_fault_is_known_inside_a_pipeline(bench, tmp_path):
    padded = Padded(((2, 1),), tuple((1 << bit,) for bit in range(6)), (), (64,))
    program = case(
        load("x", (64,), layout=Blocked((2,), (32,), (1,), (0,))),
        Allocate("s", Element.I32, (2, 64), padded),
        Pipeline("s", "x", tiles=2),
    )
    setup, failing = bench.setup(), FailingCase(program, bench.check(program).failure)
    causes = Causes(setup, tmp_path, causes_in(corpus.with_shipped([]), setup, ignore_known=False), [])
    causes.file(failing)
    (job,), earlier = causes.samples, causes.earlier_like(failing)
    # Even if no compile is left for shrinking the pipeline away.
    saved = tuple(cause.evidence_on("sm90") for cause in earlier)
    shrunk = Shrink(Plan(setup), failing, saved=saved, seconds=0).perform()
    assert "pipeline" in shrunk.failing.case.operations
    assert job.cause.known and shrunk.saved_cause(earlier).known


def test_an_error_in_the_shrinker_loses_no_failure(bench, monkeypatch):
    monkeypatch.setattr("layoutfuzz.campaign.tasks.shrink_failing", lambda *_: {}["broken"])
    failing = FailingCase(MISALIGNED, bench.check(MISALIGNED).failure)
    shrunk = Shrink(Plan(bench.setup()), failing).perform()
    assert (shrunk.failing, shrunk.finished, "KeyError: 'broken'" in shrunk.trouble) == (failing, False, True)


def test_blame_that_the_deadline_cut_short_is_no_evidence(bench, monkeypatch):
    failing = FailingCase(MISALIGNED, bench.check(MISALIGNED).failure)
    untried = replace(failing, blame=Blame(unsure=("cse",)))
    monkeypatch.setattr("layoutfuzz.campaign.tasks.shrink_failing", lambda *_: (untried, True))
    shrunk = Shrink(Plan(bench.setup()), failing, seconds=0).perform()
    assert (shrunk.finished, [form.passes for form in shrunk.forms]) == (False, [None])


def test_an_invalid_case_is_counted_and_the_run_goes_on(bench, monkeypatch):
    def draw(_, index):
        if not index:
            raise Invalid("steps[0] is odd")
        return MISALIGNED

    monkeypatch.setattr(TryCases, "draw", draw)
    invalid, following = TryCases(Plan(bench.setup(), seed=7), range(2)).perform()
    assert invalid.outcome.verdict.is_unchecked
    assert invalid.unsettled == "layoutfuzz made an invalid case, number 0 of seed 7: steps[0] is odd"
    assert following.failing
