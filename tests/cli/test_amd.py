"""The commands, reports and reproducers on AMD targets."""

import pytest

from layoutfuzz.elements import Element
from layoutfuzz.layouts import AMDWMMA
from layoutfuzz.ops import Load, Reduce, Store
from layoutfuzz.outcome import EMULATOR, Failure, Kind
from layoutfuzz.store.report import report_text
from layoutfuzz.targets import TARGETS
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.triage.saving import entry_files
from tests.support.cases import case
from tests.support.command import layoutfuzz, script
from tests.support.sweeps import sampled

WMMA_SUM = case(Load("x", Element.I32, (16, 16), AMDWMMA(2, True, (1, 1))), Reduce(("y",), ("x",), 0), Store("y"))


def test_targets_lists_what_each_has(tmp_path):
    done = layoutfuzz(tmp_path, "targets")
    lines = done.out.splitlines()
    found = {
        line.split()[0].rstrip(":"): " ".join(lines[at : at + 4]) for at, line in enumerate(lines[:-1]) if at % 4 == 0
    }
    assert (done.status, list(found)) == (0, list(TARGETS))
    assert all(word in found["gfx950"] for word in ("64 lanes", "160 KiB", "amd-mfma", "buffer", "emulator"))
    assert "amd-wmma" in found["gfx1100"]
    assert not any(word in found["sm90"] for word in ("amd-", "buffer"))
    assert "never been run on AMD hardware" in lines[-1]


def saved(bench, kind, symptom):
    """The files that a campaign would write, had this correct kernel failed."""
    failing = FailingCase(WMMA_SUM, Failure(kind, symptom, "detail", (EMULATOR,)))
    entry, files = entry_files("e1", failing, bench.setup("gfx1200"), shrunk=True)
    return files["repro.py"], report_text(entry, files["repro.py"])


@pytest.mark.torch  # there the script first asks torch for a GPU
def test_a_reproducer_runs_on_the_emulator_and_its_report_says_that_no_hardware_did(bench, tmp_path):
    repro, report = saved(bench, Kind.WRONG_RESULT, "wrong output")
    assert "Nothing here was run on AMD hardware" in report
    (tmp_path / "repro.py").write_text(repro)
    done = script(tmp_path / "repro.py")
    assert done.returncode == 0, done.stderr


def test_amd_hardware_is_not_trusted_to_trap_a_misaligned_address(bench):
    assert "torch" not in saved(bench, Kind.FAULT, "misaligned address")[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "target",
    sampled((name for name, target in TARGETS.items() if target.is_amd), lambda name: name in ("gfx950", "gfx1200")),
)
def test_conversions_pass_on_every_target_as_far_as_the_code_object(tmp_path, target):
    done = layoutfuzz(tmp_path, "run", "--target", target, "--ops", "convert", "--cases", 9, "--seed", 1, "--jobs", 1)
    assert (done.status, done.report["counts"]["passed"]) == (0, 9)
