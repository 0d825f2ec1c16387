import pytest

from layoutfuzz.campaign.replaying import Change, classify
from layoutfuzz.cli.import_ import import_cases
from layoutfuzz.errors import BadInput
from layoutfuzz.outcome import EMULATOR, Outcome, Verdict
from layoutfuzz.store import corpus
from tests.support.command import layoutfuzz
from tests.support.ttgir import SAMPLE

WAVE = """\
#a = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
#b = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [64], warpsPerCTA = [1], order = [0]}>
module attributes {ttg.target = "hip:gfx942"} {
  %y = ttg.convert_layout %x : tensor<128xi32, #a> -> tensor<128xi32, #b>
}
"""


@pytest.mark.slow
def test_an_imported_case_replays_on_its_modules_target(tmp_path):
    (tmp_path / "wave.ttgir").write_text(WAVE)
    assert import_cases.callback(paths=[tmp_path], folder=tmp_path / "corpus", target=None) == 0
    done = layoutfuzz(tmp_path, "replay", "corpus", "--engine", "emulator", "--jobs", "1", "--record")
    assert (done.status, done.outcomes, done.report["target"]) == (0, ["passing"], "gfx942")


def test_importing_twice_adds_nothing_and_says_what_was_left_out(tmp_path, capsys):
    (file := tmp_path / "sample.ttgir").write_text(SAMPLE)
    for added in ("Added 6", "Added 0"):
        assert import_cases.callback(paths=[file], folder=tmp_path / "corpus", target="H100") == 0
        out = capsys.readouterr().out
        assert all(each in out for each in (added, "6 cases from 7 operations", "1  tt.dot: only")), out
        assert "Left out 1 of 8 operations on layouts, in 1 of 1 file." in out
    entries = [saved.entry for saved in corpus.load([tmp_path / "corpus"]).entries]
    assert [(entry.finding, entry.targets) for entry in entries] == [(None, ("sm90",))] * 6
    # It has never been seen to pass, so a release that refuses it has broken nothing.
    assert classify(entries[0], None, Outcome(Verdict.REJECTED, "no"), (EMULATOR,)) is Change.NOT_CHECKED


def test_importing_nothing_is_no_success(tmp_path, capsys):
    arguments = {"paths": [tmp_path], "folder": tmp_path / "corpus", "target": "sm90"}
    with pytest.raises(BadInput, match=r"no \.ttgir file"):
        import_cases.callback(**arguments)
    (tmp_path / "wave.ttgir").write_text(WAVE)
    assert import_cases.callback(**arguments) == 3
    (tmp_path / "cut.ttgir").write_text(SAMPLE[:-40])
    assert import_cases.callback(**arguments) == 2
    assert "nothing was imported" in capsys.readouterr().err
    assert not (tmp_path / "corpus").exists()
