"""`format1/` holds entries just as layoutfuzz 0.1.0 wrote them. Never write them again."""

import json
import shutil
from pathlib import Path

import pytest

from layoutfuzz.store import corpus
from layoutfuzz.store.spelling import spell
from tests.support.command import layoutfuzz, script

FOLDER = Path(__file__).with_name("format1")
ENTRIES = sorted(FOLDER.iterdir())


@pytest.mark.parametrize("path", ENTRIES, ids=lambda path: path.name)
def test_an_entry_opens_with_nothing_lost_or_added(path):
    written = json.loads((path / "case.json").read_text())
    (saved,) = corpus.load([path]).entries
    assert written["format"] == 1
    assert json.loads(saved.entry.to_text()) | {"format": 1} == written


def test_a_case_still_has_the_data_and_the_answer_of_its_script():
    path = FOLDER / "wrong-result-histogram-blocked-8f01a456"
    values, text = corpus.load([path]).entries[0].entry.case.rounds[0], (path / "repro.py").read_text()
    assert values.inputs and values.expected
    assert all(f'"{name}": ("int32", {spell(each.ravel())})' in text for name, each in values.inputs.items())
    assert all(f'"{name}": {spell(each.ravel())},' in text for name, each in values.expected.items())


def test_accepting_an_entry_keeps_its_script_and_its_ir(tmp_path):
    path = shutil.copytree(FOLDER / "crash-reduce-linear-9e7d79dd", tmp_path / "entry")
    (path / "case.json").write_text((path / "case.json").read_text().replace('"known"', '"open"'))
    (before,) = corpus.load([path]).entries
    files = corpus.files_of(before)
    assert layoutfuzz(tmp_path, "accept", path).status == 0
    (after,) = corpus.load([path]).entries
    assert (after.entry.status, corpus.files_of(after), len(files)) == ("known", files, 2)


@pytest.mark.slow
def test_an_old_script_still_runs_on_the_emulator():
    assert script(FOLDER / "wrong-result-histogram-blocked-8f01a456/repro.py").returncode == 0
