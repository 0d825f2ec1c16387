"""`replay`, `shrink` and `bisect`."""

from dataclasses import replace

from layoutfuzz.elements import Element
from layoutfuzz.ops import Convert, Reduce, Store
from layoutfuzz.outcome import Kind
from layoutfuzz.program.data import Span
from layoutfuzz.store.entry import Status, read_entry
from tests.support.cases import blocked, case, load
from tests.support.command import layoutfuzz, script
from tests.support.entries import MISALIGNED, entry, record, write_entry

REPLAY = ("replay", "corpus", "--engine", "emulator")


def test_replay_says_what_has_changed_and_writes_only_when_told(tmp_path):
    fault = record("3.6.0", Kind.FAULT)
    entries = [
        entry(record("3.6.0"), identifier="a"),
        entry(record("3.6.0", Kind.WRONG_RESULT), identifier="b"),
        entry(fault, program=MISALIGNED, kind=Kind.FAULT, identifier="c"),
    ]
    files = [write_entry(tmp_path / "corpus", each) / "case.json" for each in entries]
    done = layoutfuzz(tmp_path, *REPLAY)
    assert (done.status, done.outcomes) == (0, ["passing", "fixed", "still-failing"])
    assert {"id", "path", "target", "expected", "verdict", "outcome"} <= set(done.report["entries"][0])
    assert list(map(read_entry, files)) == entries

    recorded = layoutfuzz(tmp_path, *REPLAY, "--record", "--ignore-known")
    assert (recorded.status, recorded.outcomes) == (1, ["passing", "passing", "newly-failing"])
    assert [read_entry(file).record_for("3.9.0", "sm90").label for file in files] == ["passed", "passed", "fault"]


def test_an_open_entry_fails_a_replay(tmp_path):
    write_entry(tmp_path / "corpus", entry(record("3.9.0", Kind.FAULT), program=MISALIGNED, status=Status.OPEN))
    done = layoutfuzz(tmp_path, *REPLAY)
    assert (done.status, done.outcomes) == (1, ["still-failing"])


def test_a_damaged_entry_is_reported_and_the_rest_are_replayed(tmp_path):
    (write_entry(tmp_path / "corpus", entry(identifier="a")) / "case.json").write_text("{")
    write_entry(tmp_path / "corpus", entry(identifier="b"))
    done = layoutfuzz(tmp_path, *REPLAY)
    done.assert_one_line(2, "corpus/a/case.json", "not valid JSON")
    assert done.outcomes == ["passing"]


def test_shrink_makes_a_saved_case_small_and_keeps_its_id(tmp_path, planted):
    program = case(
        load("x0", (4, 128), Element.FP32, blocked(2, 2), Span(1, 9)),
        Convert("x1", "x0", blocked(2, 2, 2)),
        Store("x1"),
        Reduce(("x2",), ("x1",), 1),
        Store("x2"),
        warps=2,
    )
    folder = write_entry(tmp_path, entry(program=program))
    assert layoutfuzz(tmp_path, "shrink", folder, "--triton", planted, PLANTED="shuffle").status == 0
    shrunk = read_entry(folder / "case.json")
    assert (shrunk.id, shrunk.finding.kind, shrunk.case.operations) == ("e1", Kind.WRONG_RESULT, ("reduce",))
    assert shrunk.case.num_warps == 1
    assert shrunk.case.scope.tensor("x0").size <= 32
    assert script(folder / "repro.py", planted, PLANTED="shuffle").returncode == 1
    layoutfuzz(tmp_path, "shrink", folder).assert_one_line(3, "is passed on Triton 3.9.0")


def test_bisect_names_and_records_the_first_bad_and_first_fixed_build(tmp_path, planted):
    folder = write_entry(tmp_path, entry())
    done = layoutfuzz(tmp_path, "bisect", folder, "--triton", planted, "--triton", "3.9.0", PLANTED="shuffle")
    bisected = read_entry(folder / "case.json")
    assert done.status == 0
    assert bisected.first_bad.startswith("3.9.0+")
    assert bisected.first_fixed == "3.9.0"
    assert f"first bad: {bisected.first_bad}; first fixed: 3.9.0" in done.out
    assert f"First that did: {bisected.first_bad}" in (folder / "report.md").read_text()


def test_shrink_leaves_an_entry_that_now_fails_in_another_way(tmp_path):
    saved = entry(program=MISALIGNED, kind=Kind.RACE)
    folder = write_entry(tmp_path, saved)
    layoutfuzz(tmp_path, "shrink", folder).assert_one_line(3, "is fault on Triton 3.9.0", "found as race")
    assert read_entry(folder / "case.json") == saved


def test_bisect_on_another_target_keeps_the_range(tmp_path):
    records = record("3.6.0", Kind.WRONG_RESULT), record("3.7.0", Kind.WRONG_RESULT, "sm80")
    folder = write_entry(tmp_path, replace(entry(*records), first_bad="3.6.0"))
    for target, said in ("sm80", "3.7.0; first fixed: 3.9.0"), ("sm86", "none of these"):
        done = layoutfuzz(tmp_path, "bisect", folder, "--triton", "3.9.0", "--target", target)
        assert f"first bad: {said}" in done.out
        bisected = read_entry(folder / "case.json")
        assert (bisected.first_bad, bisected.first_fixed) == ("3.6.0", None)


def test_bisect_keeps_the_releases_that_it_does_not_try(tmp_path):
    folder = write_entry(tmp_path, entry(record("3.6.0", Kind.WRONG_RESULT), record("3.8.0")))
    assert layoutfuzz(tmp_path, "bisect", folder, "--triton", "3.9.0").status == 0
    bisected = read_entry(folder / "case.json")
    assert (bisected.first_bad, bisected.first_fixed) == ("3.6.0", "3.8.0")
    assert layoutfuzz(tmp_path, "bisect", folder, "--triton", "3.9.0", "--target", "gfx942").status == 3
    assert read_entry(folder / "case.json") == bisected
