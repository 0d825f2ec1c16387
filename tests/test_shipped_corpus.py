"""The entries that ship, held against real releases."""

import pytest

from layoutfuzz.compiler.builds import RELEASES, locate
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Status
from layoutfuzz.store.report import report_text
from layoutfuzz.targets import TARGETS
from tests.support.command import layoutfuzz, script
from tests.support.sweeps import sampled

FOLDER = corpus.shipped_folder()
SHIPPED = corpus.load([FOLDER])
OLDEST, NEWEST = RELEASES[0], RELEASES[-1]
# A stub module would be found, and Triton takes a None in `sys.modules` for torch itself.
HIDE_TORCH = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name == "torch" else find(name, *rest)
"""


def test_every_entry_is_known_shrunk_explained_and_bisected():
    assert SHIPPED.entries
    assert not SHIPPED.problems
    for saved in SHIPPED.entries:
        entry = saved.entry
        assert (entry.status, entry.finding.shrunk) == (Status.KNOWN, True), saved.path
        assert entry.first_bad and entry.notes, saved.path
        ir = (saved.path / corpus.IR_FILES[saved.entry.case.language]).read_text()
        assert "tt.func" in ir or (entry.finding.kind == "crash" and "front end fails" in ir), saved.path
        repro = (saved.path / corpus.REPRO_FILE).read_text()
        tests = list(corpus.files_of(saved, [corpus.PYTEST_FILE, corpus.LIT_FILE]))
        assert (saved.path / corpus.REPORT_FILE).read_text() == report_text(entry, repro, tests), saved.path


def test_no_failure_is_handed_on_past_the_newest_release():
    """A bug that was fixed by refusing its case must be new again if it returns."""
    for saved in SHIPPED.entries:
        for record in (saved.entry.record_for(NEWEST, target) for target in saved.entry.targets):
            assert record.build == NEWEST or not record.kind, saved.path


@pytest.mark.slow
def test_the_oldest_release_does_as_recorded(tmp_path):
    done = layoutfuzz(tmp_path, "replay", FOLDER, "--triton", OLDEST, "--engine", "emulator", "--jobs", 1)
    assert done.status == 0, done.out
    assert "fixed" not in done.outcomes
    assert "still-failing" in done.outcomes


def one_of_each_sort():
    """The reproducers of one kind and operation differ only in their kernels and data."""
    shown = (
        saved
        for saved in SHIPPED.entries
        if "emulator" in saved.entry.finding.engines or saved.entry.finding.kind == "crash"
    )
    sorts = {
        (saved.entry.finding.kind, saved.entry.finding.op): saved
        for saved in shown
        if saved.entry.finding.kind != "disagreement"
    }
    for_ci = {(kind, TARGETS[saved.entry.finding.target].is_amd): saved.path for (kind, _), saved in sorts.items()}
    return sampled(sorts.values(), lambda saved: saved.path in for_ci.values(), lambda saved: saved.path.name)


@pytest.fixture
def without_torch(tmp_path):
    """A folder that hides torch, which a reproducer would spend seconds importing only to find no GPU."""
    (tmp_path / "sitecustomize.py").write_text(HIDE_TORCH)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("saved", one_of_each_sort())
def test_a_reproducer_fails_on_its_release_and_not_once_fixed(saved, without_torch):
    entry, repro = saved.entry, saved.path / corpus.REPRO_FILE
    assert script(repro, locate(entry.finding.build, print), without_torch).returncode == 1
    if entry.record_for(NEWEST, entry.finding.target).label == "passed":
        assert script(repro, locate(NEWEST, print), without_torch).returncode == 0


@pytest.mark.slow
@pytest.mark.parametrize(("op", "kinds"), [("reduce", {"wrong-result"}), ("scan", {"wrong-result", "crash"})])
def test_a_short_run_finds_bugs_of_the_oldest_release_by_itself(tmp_path, op, kinds):
    arguments = ("--target", "sm90", "--ops", op, "--cases", 25, "--seed", 1, "--jobs", 1)
    done = layoutfuzz(tmp_path, "run", *arguments, "--triton", OLDEST, "--ignore-known")
    assert done.status == 1
    assert {each["kind"] for each in done.findings if each["op"] == op} >= kinds
