import os
import tempfile
from pathlib import Path

from layoutfuzz.leftovers import scratch_folder, staging
from layoutfuzz.store import corpus
from tests.support.entries import entry


def test_a_later_run_clears_what_a_killed_one_was_writing_or_removing(tmp_path):
    saved = corpus.add(tmp_path, entry())
    before = set(tmp_path.rglob("*"))
    for name in (".writing-1", ".removing-2"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "case.json").touch()
    (saved.path / ".writing-3").touch()
    corpus.make_folder(tmp_path)
    assert set(tmp_path.rglob("*")) == before


def test_what_a_run_beside_this_one_is_writing_stays(tmp_path):
    with staging(tmp_path) as draft:
        draft.mkdir()
        corpus.make_folder(tmp_path)
        assert draft.exists()


def test_only_the_scratch_folders_of_dead_processes_are_cleared(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "layoutfuzz-findings").mkdir()
    with scratch_folder() as live:
        (tmp_path / "layoutfuzz-dead").mkdir()
        for name in os.listdir(live):
            (tmp_path / "layoutfuzz-dead" / name).touch()
        with scratch_folder():
            pass
        assert set(os.listdir(tmp_path)) == {"layoutfuzz-findings", Path(live).name}
