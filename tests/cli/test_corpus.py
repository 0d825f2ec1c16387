"""Shards, and joining, showing and thinning what they find."""

import os
import subprocess
from dataclasses import replace

import pytest

from layoutfuzz.campaign.fuzzing import Budget
from layoutfuzz.cli import corpus as command
from layoutfuzz.outcome import Kind
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Status
from tests.support.command import COMMAND, environment, layoutfuzz
from tests.support.entries import MISALIGNED, SUM, entry, record, write_entry

WRONG = record("3.6.0", Kind.WRONG_RESULT)


def held(folder):
    return {saved.entry.id: saved.entry for saved in corpus.load([folder]).entries}


def test_shards_divide_the_cases_of_the_whole_run():
    parts = [Budget(None, 103, (index, 4)).indices for index in (1, 2, 3, 4)]
    assert sorted(index for part in parts for index in part) == list(range(103))
    assert [list(Budget(60, None, (index, 2)).indices[:2]) for index in (1, 2)] == [[0, 2], [1, 3]]


@pytest.mark.parametrize(("given", "said"), [(("0/2", "--seed", "1"), "count from 1"), (("1/2",), "needs --seed")])
def test_a_bad_shard_is_one_line(tmp_path, given, said):
    layoutfuzz(tmp_path, "run", "--target", "sm90", "--shard", *given).assert_one_line(2, said)


@pytest.mark.slow
def test_two_runs_share_one_folder(tmp_path, planted):
    run = ["run", "--target", "sm90", "--ops", "reduce", "--seed", "1", "--cases", "4", "-j", "1", "--triton", planted]
    shards = [[], ["--shard", "1/2"]]
    env, said = environment(PLANTED="assertion"), subprocess.PIPE
    runs = [
        subprocess.Popen([*COMMAND, *run, *shard], cwd=tmp_path, env=env, stdout=said, text=True) for shard in shards
    ]
    outputs = [each.communicate()[0] for each in runs]
    assert [each.returncode for each in runs] == [1, 1]
    assert "2 cases in" in outputs[1]
    named = [word for output in outputs for word in output.split() if word.endswith("repro.py")]
    assert all((tmp_path / path).is_file() for path in named)
    assert not corpus.load([tmp_path / "corpus"]).problems
    assert not [name for name in os.listdir(tmp_path / "corpus") if name.startswith(".")]


def test_a_merge_keeps_one_entry_for_each_cause_and_all_records(tmp_path, capsys):
    first, second, into = (tmp_path / name for name in ("first", "second", "all of them"))
    write_entry(first, entry(WRONG, status=Status.OPEN))
    write_entry(first, entry(WRONG, status=Status.OPEN, identifier="e2", program=replace(SUM, seed=5)))
    write_entry(second, entry(record("3.9.0")))
    (write_entry(second, entry(WRONG, identifier="e3", program=MISALIGNED)) / "repro.py").write_text("print()")
    assert command.merge.callback(paths=[first], into=into) == command.merge.callback(paths=[second], into=into) == 0
    merged = held(into)
    assert sorted(merged) == ["e1", "e3"]
    assert (merged["e1"].status, merged["e1"].verdicts) == (Status.KNOWN, (WRONG, record("3.9.0")))
    assert (into / "e3/repro.py").read_text() == "print()"
    assert command.merge.callback(paths=[first, second], into=into) == 0
    assert held(into) == merged
    assert command.list_entries.callback(paths=[into]) == 0
    assert "2 entries, 2 known" in capsys.readouterr().out


def test_a_merge_takes_the_shrunk_form_and_reports_a_clash(tmp_path):
    into = tmp_path / "into"
    write_entry(into, entry(WRONG, program=MISALIGNED, shrunk=False)).rename(into / "unshrunk-e1")
    assert command.merge.callback(paths=[write_entry(tmp_path / "a", entry(WRONG))], into=into) == 0
    assert [each.case for each in held(into).values()] == [SUM]
    assert command.merge.callback(paths=[write_entry(tmp_path / "b", entry(WRONG, program=MISALIGNED))], into=into) == 2


def test_a_merge_replaces_an_unshrunk_entry_of_the_same_name(tmp_path):
    write_entry(tmp_path / "into", entry(WRONG, program=MISALIGNED, shrunk=False))
    assert command.merge.callback(paths=[write_entry(tmp_path / "a", entry(WRONG))], into=tmp_path / "into") == 0
    assert [each.case for each in held(tmp_path / "into").values()] == [SUM]


def test_a_merge_does_not_claim_what_a_folder_is_in_the_way_of(tmp_path, capsys):
    (tmp_path / "into/e1").mkdir(parents=True)
    (tmp_path / "into/e1/mine.txt").write_text("")
    assert command.merge.callback(paths=[write_entry(tmp_path / "a", entry(WRONG))], into=tmp_path / "into") == 2
    assert "added" not in capsys.readouterr().out


@pytest.mark.parametrize(("failing", "stays"), [("3.9.0+1a", True), ("3.9.0+ff", True), ("3.9.0", False)])
def test_pruning_does_not_order_builds_by_their_hashes(tmp_path, failing, stays):
    write_entry(tmp_path, entry(record(failing, Kind.WRONG_RESULT), record("3.9.0+c0")))
    command.prune.callback(paths=[tmp_path], fixed=True, dry_run=False)
    assert bool(held(tmp_path)) == stays


def test_pruning_spares_what_adds_a_failure_and_files_that_are_not_ours(tmp_path):
    write_entry(tmp_path, entry(WRONG))
    repeat = write_entry(tmp_path, entry(WRONG, identifier="e2", status=Status.OPEN))
    (repeat / "mine.txt").write_text("")
    write_entry(tmp_path, entry(record("3.9.0", Kind.WRONG_RESULT), identifier="e3"))
    write_entry(tmp_path, entry(WRONG, record("3.8.0"), identifier="e4", program=MISALIGNED))
    for fixed, dry_run, left in ((True, True, "e1 e2 e3 e4"), (False, False, "e1 e3 e4"), (True, False, "e1 e3")):
        assert command.prune.callback(paths=[tmp_path], fixed=fixed, dry_run=dry_run) == 0
        assert sorted(held(tmp_path)) == left.split()
    assert os.listdir(repeat) == ["mine.txt"]


def test_pruning_removes_an_exact_copy_even_with_notes(tmp_path):
    for name in ("a", "b"):
        write_entry(tmp_path / name, replace(entry(WRONG), notes="mine"))
    write_entry(tmp_path / "c", replace(entry(WRONG), notes="other words"))
    assert command.prune.callback(paths=[tmp_path], fixed=False, dry_run=False) == 0
    assert sorted(saved.entry.notes for saved in corpus.load([tmp_path]).entries) == ["mine", "other words"]
