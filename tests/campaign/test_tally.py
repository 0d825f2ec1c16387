from layoutfuzz.campaign.tally import Tally
from layoutfuzz.outcome import Outcome, Verdict


def tally(passed, rejected, operation="convert"):
    counts = Tally()
    for _ in range(passed):
        counts.add(Outcome(Verdict.PASSED), ("convert",), 3)
    for _ in range(rejected):
        counts.add(Outcome(Verdict.REJECTED, "no"), (operation,), 3)
    return counts


def test_only_cases_that_passed_count_their_operations():
    assert tally(2, 5).operations == 6


def test_a_run_is_blind_above_a_fifth_unchecked():
    assert tally(80, 20).blindness(()) is None
    assert "commonest message is rejected: no" in tally(79, 21).blindness(())
    assert "nothing was checked" in tally(0, 0).blindness(())


def test_a_run_is_blind_if_all_of_an_operation_is_unchecked():
    assert "every case with scan" in tally(99, 1, "scan").blindness(())


def test_a_release_may_lack_an_operation_that_was_not_asked_for():
    counts = tally(99, 1, "scan")
    counts.lacked.add("scan")
    assert counts.blindness(()) is None
    assert "every case with scan" in counts.blindness(("convert", "scan"))
