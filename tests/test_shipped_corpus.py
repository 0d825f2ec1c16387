"""The entries that ship, held against real releases."""

import re
from contextlib import ExitStack
from functools import cache
from statistics import median

import pytest

from layoutfuzz.compiler.builds import RELEASES, locate
from layoutfuzz.processes import Server
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Status
from layoutfuzz.store.report import report_text
from layoutfuzz.targets import TARGETS
from tests.support import exhibits
from tests.support.command import layoutfuzz, script
from tests.support.sweeps import sampled

FOLDER = corpus.shipped_folder()
SHIPPED = corpus.load([FOLDER])
OLDEST, NEWEST = RELEASES[0], RELEASES[-1]
ON_OLDEST = sorted({each.target for saved in SHIPPED.entries for each in saved.entry.verdicts if each.build == OLDEST})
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
        entry.case.check_target(TARGETS[entry.finding.target])
        ir = saved.path / corpus.IR_FILES[entry.case.language]
        assert "tt.func" in ir.read_text() if ir.exists() else entry.reproduction.stage == "the front end", saved.path
        repro = (saved.path / corpus.REPRO_FILE).read_text()
        tests = list(corpus.files_of(saved, [corpus.PYTEST_FILE, corpus.LIT_FILE]))
        assert (saved.path / corpus.REPORT_FILE).read_text() == report_text(entry, repro, tests), saved.path


def test_no_failure_is_handed_on_past_the_newest_release():
    """A bug that was fixed by refusing its case must be new again if it returns."""
    for saved in SHIPPED.entries:
        for record in (saved.entry.record_for(NEWEST, target) for target in saved.entry.targets):
            assert record.build == NEWEST or not record.kind, saved.path


@pytest.mark.slow
@pytest.mark.parametrize("target", sampled(ON_OLDEST, lambda name: name in ("sm90", "gfx942"), str))
def test_the_oldest_release_does_as_recorded(tmp_path, target):
    tried = [
        saved.path
        for saved in SHIPPED.entries
        if any((record.build, record.target) == (OLDEST, target) for record in saved.entry.verdicts)
    ]
    done = layoutfuzz(
        tmp_path, "replay", *tried, "--target", target, "--triton", OLDEST, "--engine", "emulator", "--jobs", 1
    )
    assert done.status == 0, done.out
    assert "fixed" not in done.outcomes
    assert "still-failing" in done.outcomes


# The others show only on a real GPU.
EMULATED = [each for each in SHIPPED.entries if not each.entry.takes_a_gpu]


def each_with(name, *, in_ci=True):
    """CI takes one of each kind and language."""
    entries = [saved for saved in EMULATED if (saved.path / name).exists()]
    chosen = {(saved.entry.finding.kind, saved.entry.case.language): saved.path for saved in entries}.values()
    return sampled(entries, lambda saved: in_ci and saved.path in chosen, lambda saved: saved.path.name)


def test_scripts_are_short_and_for_the_newest_release_that_fails():
    scripts = [(saved.path / corpus.REPRO_FILE).read_text().splitlines() for saved in EMULATED]
    assert median(map(len, scripts)) <= 45
    for saved, lines in zip(EMULATED, scripts, strict=True):
        assert max(map(len, lines)) <= 120, saved.path
        assert saved.entry.reproduction.build == saved.entry.newest_failure.build, saved.path


@pytest.fixture(scope="module")
def server_of():
    with ExitStack() as stack:
        start = cache(
            lambda build: stack.enter_context(Server("tests.support.exhibits:start", str(locate(build, print))))
        )
        yield lambda saved: start(saved.entry.reproduction.build)


@pytest.fixture
def without_torch(tmp_path):
    """A folder that hides torch, which a reproducer would spend seconds importing only to find no GPU."""
    (tmp_path / "sitecustomize.py").write_text(HIDE_TORCH)
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("saved", each_with(corpus.REPRO_FILE))
def test_a_reproducer_fails_on_its_release_and_not_once_fixed(saved, without_torch):
    seen, repro = saved.entry.reproduction, saved.path / corpus.REPRO_FILE
    done = script(repro, locate(seen.build, print), without_torch)
    assert done.returncode == 1, done.stderr
    if saved.entry.record_for(NEWEST, seen.target).label == "passed":
        done = script(repro, locate(NEWEST, print), without_torch)
        assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("saved", each_with(corpus.PYTEST_FILE, in_ci=False))
def test_so_does_its_pytest_case(saved, server_of):
    seen = saved.entry.reproduction
    if seen.kind != "crash":
        pytest.importorskip("torch")
    target = seen.kind != "crash" and seen.target
    status, log = exhibits.in_worker(server_of(saved), exhibits.run_pytest, saved.path / corpus.PYTEST_FILE, target)
    assert status in (1, None), log
    assert re.search(
        signs_of(saved) if not target else "Items are not equal|LaunchFault|DID NOT RAISE|did not match", log
    ), log


@pytest.mark.slow
@pytest.mark.parametrize("saved", each_with(corpus.CASE_FILE, in_ci=False))
def test_its_ir_parses_and_crashes_the_pass_of_its_run_line(saved, server_of):
    ir, lit = saved.path / corpus.IR_FILES[saved.entry.case.language], saved.path / corpus.LIT_FILE
    target = TARGETS[saved.entry.reproduction.target]
    if ir.exists():
        parses, log = exhibits.in_worker(
            server_of(saved), exhibits.parse, ir, target.backend, target.arch, target.lanes
        )
        assert parses, log
    if lit.exists():
        survives, log = exhibits.in_worker(server_of(saved), exhibits.run_lit, lit, saved.path / corpus.PYTEST_FILE)
        # A pass that fails with no message leaves only the pass manager's words. A dangling use may, too.
        is_mute = re.search("PassManager::run failed|still has uses", saved.entry.reproduction.detail)
        signs = signs_of(saved) + "|Pipeline failed" * bool(is_mute)
        assert not survives and re.search(signs, log.partition(exhibits.REACHED)[2]), log


def signs_of(saved):
    return re.search(r'BUG = r"(.*)"', (saved.path / corpus.REPRO_FILE).read_text())[1]


@pytest.mark.slow
@pytest.mark.parametrize(("op", "kinds"), [("reduce", {"wrong-result"}), ("scan", {"wrong-result", "crash"})])
def test_a_short_run_finds_bugs_of_the_oldest_release_by_itself(tmp_path, op, kinds):
    arguments = ("--target", "sm90", "--language", "gluon", "--ops", op, "--cases", 25, "--seed", 1, "--jobs", 1)
    done = layoutfuzz(tmp_path, "run", *arguments, "--triton", OLDEST, "--ignore-known")
    assert done.status == 1
    assert {each["kind"] for each in done.findings if each["op"] == op} >= kinds
