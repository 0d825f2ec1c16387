"""`import` and `check`."""

import pytest

from layoutfuzz.campaign.replaying import Change, classify
from layoutfuzz.cli.checking import check
from layoutfuzz.cli.importing import import_cases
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
ROW = "BlockedLayout([2], [32], [1], [0])"
# Triton 3.9 stores two elements at once here, though the padding misaligns them.
PADDED = "#ttg.padded_shared<[2:+1] {order = [0], shape = [64]}>"
CHECK = ("check", "--shape", "64", "--dtype", "i32", "--engine", "emulator", "--src", ROW, "--dst")


@pytest.mark.slow
def test_an_imported_case_replays_on_its_modules_target(tmp_path):
    (tmp_path / "wave.ttgir").write_text(WAVE)
    assert import_cases(paths=[tmp_path], folder=tmp_path / "corpus", target=None) == 0
    done = layoutfuzz(tmp_path, "replay", "corpus", "--engine", "emulator", "--jobs", "1", "--record")
    assert (done.status, done.outcomes, done.report["target"]) == (0, ["passing"], "gfx942")


def test_importing_twice_adds_nothing_and_says_what_was_left_out(tmp_path, capsys):
    (file := tmp_path / "sample.ttgir").write_text(SAMPLE)
    for added in ("Added 6", "Added 0"):
        assert import_cases(paths=[file], folder=tmp_path / "corpus", target="H100") == 0
        out = capsys.readouterr().out
        assert all(each in out for each in (added, "6 cases from 7 operations", "1  tt.dot: only")), out
    entries = [saved.entry for saved in corpus.load([tmp_path / "corpus"]).entries]
    assert [(entry.finding, entry.targets) for entry in entries] == [(None, ("sm90",))] * 6
    # It has never been seen to pass, so a release that refuses it has broken nothing.
    assert classify(entries[0], None, Outcome(Verdict.REJECTED, "no"), (EMULATOR,)) is Change.NOT_CHECKED


def test_importing_nothing_is_no_success(tmp_path, capsys):
    arguments = {"paths": [tmp_path], "folder": tmp_path / "corpus", "target": "sm90"}
    with pytest.raises(BadInput, match=r"no \.ttgir file"):
        import_cases(**arguments)
    (tmp_path / "wave.ttgir").write_text(WAVE)
    assert import_cases(**arguments) == 3
    (tmp_path / "cut.ttgir").write_text(SAMPLE[:-40])
    assert import_cases(**arguments) == 2
    assert "nothing was imported" in capsys.readouterr().err
    assert not (tmp_path / "corpus").exists()


def test_a_sound_pair_passes(tmp_path):
    done = layoutfuzz(tmp_path, *CHECK, "gl.BlockedLayout([1], [32], [1], [0])")
    assert done.status == 0, done
    assert "passed  convert  sm90" in done.out
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_failure_is_known_or_else_new_and_saved_once(tmp_path):
    known = layoutfuzz(tmp_path, *CHECK, PADDED)
    assert known.status == 0, known
    assert all(each in known.out for each in ("fault  shared  sm90", "misaligned address", "A known bug"))
    for said in ("Saved: found/fault-shared-padded", "Already saved"):
        new = layoutfuzz(tmp_path, *CHECK, PADDED, "--ignore-known", "--corpus", "found")
        assert (new.status, said in new.out) == (1, True), new
    assert layoutfuzz(tmp_path, "replay", "found", "--engine", "emulator").outcomes == ["still-failing"]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"destination": "Blocked([1], [32], [4], [0])"}, "number of warps, and they have 1 and 4"),
        ({"destination": "Blocked([1], [32], [1], [0], [[1]])"}, "CTAs"),
        ({"destination": "Blocked([1])"}, "--dst: Blocked: missing"),
        ({"destination": "NVMMAShared(0, 16, 1)"}, "16 bits, and not for i32"),
        ({"destination": PADDED, "dtype": "bool"}, "cannot hold bool"),
        ({"target": "gfx942"}, "32 lanes"),
        ({"dtype": "fp8e4b8"}, "which sm90 lacks"),
        ({"shape": "8x8"}, "--src: the layout has rank 1"),
    ],
)
def test_a_pair_that_cannot_be_checked_is_bad_input(changed, message):
    arguments = {"source": ROW, "destination": ROW, "shape": "64", "dtype": "i32", "target": "sm90", "folder": None}
    with pytest.raises(BadInput, match=message):
        check(**arguments | changed, ignore_known=False, triton=None, engine="emulator", jobs=1)
