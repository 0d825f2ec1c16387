"""Status 0 means that there is no new bug, and status 1 that there is one."""

import json
from xml.etree import ElementTree

import pytest

from layoutfuzz.cli.output import Reports
from layoutfuzz.errors import ToolError
from layoutfuzz.ops import Scan, Store
from layoutfuzz.store import corpus
from tests.support.cases import case, load
from tests.support.entries import MISALIGNED, entry, record, write_entry
from tests.support.in_process import invoke

RUN = ("run", "--target", "sm90", "--engine", "emulator", "--seed", "1", "--jobs", "1", "--language", "gluon")
PADDING = ("--src", "BlockedLayout([2], [32], [1], [0])", "--shape", "64", "--dtype", "i32", "--engine", "emulator")
SCAN = case(load("x0", (32,)), Scan(("x1",), ("x0",), 0), Store("x1"))


@pytest.fixture
def command(tmp_path, planted, monkeypatch):
    """Runs a command on the planted build."""

    def run(faults, *arguments):
        monkeypatch.setenv("PLANTED", faults)
        extra = ("--json", "report.json") if arguments[0] != "check" else ()
        done = invoke(tmp_path, *arguments, "--triton", planted, *extra)
        done.report = json.loads((tmp_path / "report.json").read_text()) if extra else None
        return done

    return run


@pytest.mark.parametrize(("faults", "status"), [("", 0), ("padding", 1)])
def test_a_new_bug_with_the_signature_of_a_known_one_is_new(command, tmp_path, faults, status):
    near = write_entry(tmp_path / "seeds", entry(program=MISALIGNED))
    done = command(faults, *RUN, "--near", near, "--cases", "2")
    assert done.status == status, done.out
    assert {each["detail"].partition(":")[0] for each in done.findings} == {"misaligned address"}
    assert [each["known"] for each in done.findings].count(False) == status


@pytest.mark.slow
@pytest.mark.sweep
@pytest.mark.parametrize(("faults", "interval", "status"), [("", "2:+1", 0), ("padding", "16:+4", 1)])
def test_check_confirms_too(command, faults, interval, status):
    done = command(
        faults, "check", *PADDING, "--dst", f"#ttg.padded_shared<[{interval}] {{order = [0], shape = [64]}}>"
    )
    assert (done.status, "misaligned address" in done.out) == (status, True), done.out


def test_a_failure_that_nothing_can_confirm_is_neither_known_nor_new(command, tmp_path, monkeypatch):
    def offline(version, _):
        raise ToolError(f"cannot install Triton {version}")

    monkeypatch.setattr("layoutfuzz.compiler.builds.release_at_hand", lambda _: None)
    monkeypatch.setattr("layoutfuzz.compiler.builds._install", offline)
    done = command("", *RUN, "--near", write_entry(tmp_path / "seeds", entry(program=MISALIGNED)), "--cases", "2")
    done.assert_one_line(3, "only Triton 3.9.0 can confirm", "cannot install Triton 3.9.0")
    assert [(each["known"], each["unconfirmed"]) for each in done.findings] == [(False, True)]


@pytest.mark.parametrize(
    ("faults", "status", "outcome", "said"),
    [
        ("reduction", 1, "newly-failing", "brand_new"),
        pytest.param("", 0, "still-failing", "regLl", marks=(pytest.mark.slow, pytest.mark.sweep)),
    ],
)
def test_a_new_assertion_in_a_known_case_fails_a_replay(command, faults, status, outcome, said):
    done = command(faults, "replay", corpus.shipped_folder() / "crash-reduce-blocked-b9566569", "--target", "sm90")
    assert (done.status, done.outcomes) == (status, [outcome])
    assert said in done.report["entries"][0]["detail"]


def test_an_entry_that_can_no_longer_be_checked_is_no_pass(command, tmp_path):
    write_entry(tmp_path / "corpus", entry(record("3.9.0"), identifier="a"))
    write_entry(tmp_path / "corpus", entry(record("3.9.0"), program=SCAN, identifier="b"))
    command("unmodelled-scan", "replay", "corpus", "--jobs", "1").assert_one_line(
        3, "corpus/b can no longer be checked"
    )


def test_refusing_what_the_baseline_passes_is_a_new_failure(command, tmp_path):
    more = ("--ops", "scan", "--cases", "2", "--baseline", "3.9.0", "--junit", "junit.xml")
    assert command("refused-scan", *RUN, *more).status == 1
    assert "out of fashion" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text


@pytest.mark.slow
def test_an_operation_that_is_never_checked_makes_a_run_blind(command):
    done = command("unmodelled-scan", *RUN, "--cases", "12")
    done.assert_one_line(3, "every case with scan", "pmevent")


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("unmodelled-scan", "is unsupported here"),
        pytest.param("refused-scan", "is rejected here", marks=(pytest.mark.slow, pytest.mark.sweep)),
    ],
)
def test_one_case_that_only_the_release_can_check_is_no_pass(command, fault, said):
    done = command(f"{fault} once", *RUN, "--ops", "scan", "--cases", "5")
    done.assert_one_line(3, "a case that Triton 3.9.0 passes", said)
    assert done.report["counts"]["passed"] == 4


def test_a_killed_compiler_hides_no_other_entry_of_a_replay(command, tmp_path):
    write_entry(tmp_path / "corpus", entry(program=SCAN, identifier="a"))
    write_entry(tmp_path / "corpus", entry(record("3.9.0"), identifier="b", passes=("cse",)))
    done = command("killed-scan reduction", "replay", "corpus", "--jobs", "1")
    done.assert_one_line(1, "corpus/a could not be checked", "from outside")
    assert done.outcomes == ["not-checked", "newly-failing"]
    # The entry's pass is that of another bug.
    assert [(each["passes"], "brand_new" in each["title"]) for each in done.findings] == [([], True)]


def test_a_case_that_never_finishes_is_named(command, monkeypatch):
    monkeypatch.setattr("layoutfuzz.campaign.fuzzing.PATIENCE_SECONDS", 1)
    done = command("endless-scan", *RUN, "--ops", "scan", "--time", "1", "--ignore-known")
    done.assert_one_line(3, "of seed 1 (", "still running")
    assert len(done.report["unsettled"]) == done.report["counts"]["unsupported"] == 1


def test_a_compiler_that_is_killed_from_outside_is_no_finding(command):
    done = command("killed-scan", *RUN, "--ops", "scan", "--cases", "2", "--ignore-known")
    done.assert_one_line(3, "killed by SIGKILL from outside")
    assert done.findings == []


def test_a_page_that_cannot_be_written_costs_no_verdict(command):
    done = command("reduction", *RUN, "--ops", "reduce", "--cases", "1", "--ignore-known", "--html", "/dev/full")
    done.assert_one_line(1, "cannot write /dev/full")


def test_a_page_that_cannot_be_drawn_costs_no_verdict(tmp_path, capsys):
    reports = Reports()
    reports.write(tmp_path / "page.html", lambda: {}["picture"])
    assert reports.failed and not list(tmp_path.iterdir())
    assert "page.html: KeyError('picture')" in capsys.readouterr().err
