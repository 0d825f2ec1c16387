import json
import os
from dataclasses import replace

import pytest

from layoutfuzz.errors import ToolError
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Status
from tests.support.entries import entry, record


def test_an_entry_is_a_folder_with_a_readable_name(tmp_path):
    saved = corpus.add(tmp_path, entry(record("3.9.0")), {"repro.py": "print(1)", "kernel.ttgir": "module {}"})
    assert saved.path.name == "wrong-result-reduce-blocked-e1"
    assert sorted(os.listdir(saved.path)) == ["case.json", "kernel.ttgir", "report.md", "repro.py"]
    for path in (tmp_path, saved.path, saved.file, saved.path / "repro.py"):
        assert corpus.load([path, path]).entries == [saved]


def fail_at(monkeypatch, count):
    calls = iter(range(count))

    def fsync(_):
        if next(calls, None) is None:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)


@pytest.mark.parametrize("written", range(4))
def test_an_entry_that_is_cut_short_is_never_seen(tmp_path, monkeypatch, written):
    fail_at(monkeypatch, written)
    with pytest.raises(ToolError, match="No space left"):
        corpus.add(tmp_path, entry(), {"repro.py": "print(1)", "kernel.ttgir": "module {}"})
    assert corpus.load([tmp_path]) == corpus.Loaded()


@pytest.mark.parametrize("written", range(2))
def test_an_update_that_is_cut_short_leaves_the_old_entry(tmp_path, monkeypatch, written):
    saved = corpus.add(tmp_path, entry(status=Status.OPEN))
    fail_at(monkeypatch, written)
    with pytest.raises(ToolError):
        corpus.update(saved, replace(saved.entry, status=Status.KNOWN))
    assert corpus.load([tmp_path]).entries == [saved]


def test_two_runs_may_save_the_same_finding(tmp_path):
    assert corpus.add(tmp_path, entry()) == corpus.add(tmp_path, entry())
    assert len(os.listdir(tmp_path)) == 1


def test_a_folder_that_has_lost_its_case_is_damaged(tmp_path):
    corpus.add(tmp_path, entry(), {"repro.py": "print(1)"}).file.unlink()
    (problem,) = corpus.load([tmp_path]).problems
    assert "case.json: No such file" in problem


def test_text_from_a_compiler_stays_text_in_the_report(tmp_path):
    saved = corpus.add(tmp_path, entry(record("3.9.0"), detail="```\n<img src=x>"), {"repro.py": "print(1)"})
    report = (saved.path / "report.md").read_text()
    assert "````text" in report
    assert "no GPU has confirmed it" in report
    assert "| 3.9.0 | passed |" in report


def test_control_characters_stay_out_of_the_report(tmp_path):
    hostile = replace(entry(detail="a\x1b[2J\x00b\u202e"), notes="c\x07\rd")
    report = (corpus.add(tmp_path, hostile, {"repro.py": "# \x1b"}).path / "report.md").read_bytes().decode()
    assert report.replace("\n", "").isprintable()


def test_an_entry_with_too_many_targets_is_refused(tmp_path):
    data = json.loads(entry(record("3.9.0")).to_text())
    data["verdicts"] = [data["verdicts"][0] | {"target": f"t{number}"} for number in range(6000)]
    (tmp_path / "case.json").write_text(json.dumps(data))
    (problem,) = corpus.load([tmp_path]).problems
    assert "6001 targets; the limit is 64" in problem
