"""Whole runs, on a Triton with faults planted in it."""

import os
import subprocess
from xml.etree import ElementTree

import pytest

from layoutfuzz.store import corpus
from tests.support.command import COMMAND, environment, layoutfuzz, script
from tests.support.entries import SUM, entry, write_entry

RUN = ("run", "--target", "sm90", "--engine", "emulator", "--seed", "1", "--jobs", "1", "--language", "gluon")


def test_a_clean_run_reports_what_it_did(tmp_path):
    done = layoutfuzz(tmp_path, *RUN, "--ops", "convert", "--cases", "6", "--junit", "out/junit.xml")
    report = done.report
    assert done.status == 0
    assert report["counts"] == {"passed": 6, "compiled": 0, "rejected": 0, "unsupported": 0, "failed": 0}
    assert (report["format"], report["seed"], report["target"], report["engines"]) == (1, 1, "sm90", ["emulator"])
    assert sum(report["tried"]["convert"].values()) == report["operations"] >= 6
    assert {"layoutfuzz", "hypothesis", "triton", "seconds", "findings"} <= set(report)
    assert all(words in done.out for words in ("Seed 1", report["triton_path"], "on the CPU emulator"))
    assert ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite").get("failures") == "0"
    assert os.listdir(tmp_path / "corpus") == []
    again = layoutfuzz(tmp_path, *RUN, "--ops", "convert", "--cases", "6", "--jobs", "3", "--engine", "compile").report
    assert (again["counts"]["compiled"], again["mean_length"]) == (6, report["mean_length"])


def test_a_finding_is_open_until_it_is_accepted(tmp_path, planted):
    def run(*more):
        return layoutfuzz(
            tmp_path, *RUN, "--ops", "reduce", "--cases", "2", "--triton", planted, *more, PLANTED="assertion"
        )

    first = run("--junit", "junit.xml")
    (finding,) = first.findings
    assert (first.status, finding["kind"], finding["op"], finding["known"]) == (1, "crash", "reduce", False)
    assert first.report["triton"].startswith("3.9.0+")
    assert "lanes > 0" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text
    folder = tmp_path / finding["path"]
    assert "tt.reduce" in (folder / "kernel.ttgir").read_text()
    assert script(folder / "repro.py", planted, PLANTED="assertion").returncode == 1
    assert script(folder / "repro.py", planted, PLANTED="refusal").returncode == 2
    assert script(folder / "repro.py").returncode == 0

    saved = (folder / "case.json").read_text()
    retry = run()
    assert (retry.status, [each["id"] for each in retry.findings]) == (1, [finding["id"]])
    assert (folder / "case.json").read_text() == saved

    assert layoutfuzz(tmp_path, "accept", "corpus").status == 0
    accepted = run()
    assert (accepted.status, [each["known"] for each in accepted.findings]) == (0, [True])
    assert "repro.py" in first.out and "repro.py" not in accepted.out
    assert f"  {accepted.findings[0]['title']}\n" in accepted.out
    assert run("--ignore-known").status == 1
    assert len(corpus.load([tmp_path / "corpus"]).entries) == 1


def test_a_known_bug_hides_no_other_of_its_kind_in_its_operation(tmp_path, planted):
    def run(faults):
        return layoutfuzz(tmp_path, *RUN, "--ops", "reduce", "--cases", "10", "--triton", planted, PLANTED=faults)

    known = {each["id"] for each in run("halves").findings}
    layoutfuzz(tmp_path, "accept", "corpus")
    both = run("halves maximum")
    assert both.status == 1
    assert {each["id"] for each in both.findings if each["known"]} == known != set()
    assert {each["known"] for each in both.findings if each["kind"] == "wrong-result"} == {True, False}
    for new in (each for each in both.findings if not each["known"]):
        repro = tmp_path / new["path"] / "repro.py"
        assert script(repro, planted, PLANTED="maximum").returncode == 1
        assert script(repro, planted, PLANTED="halves").returncode == 0


def test_a_run_gone_blind_says_why(tmp_path, planted):
    done = layoutfuzz(
        tmp_path, *RUN, "--ops", "reduce", "--cases", "4", "--triton", planted, "--ignore-known", PLANTED="refusal"
    )
    done.assert_one_line(3, "shuffles are out of fashion")


@pytest.mark.slow
def test_a_baseline_tells_new_failures_from_old(tmp_path, planted):
    def run(baseline, faults):
        builds = ("--triton", planted, "--baseline", baseline)
        return layoutfuzz(tmp_path, *RUN, "--ops", "reduce", "--cases", "2", *builds, PLANTED=faults)

    old = run(planted, "assertion")
    assert (old.status, old.findings) == (0, [])
    assert old.report["baseline"]["old"][0]["kind"] == "crash"
    new = run("3.9.0", "assertion")
    assert (new.status, len(new.findings), new.report["baseline"]["old"]) == (1, 1, [])
    refused = run("3.9.0", "refusal")
    assert "out of fashion" in refused.report["baseline"]["newly_rejected"][0]["message"]
    assert "Refused here, but passed by Triton 3.9.0" in refused.out


def test_a_finding_is_saved_beside_a_damaged_entry_of_its_name(tmp_path, planted):
    arguments = (*RUN, "--ops", "reduce", "--cases", "1", "--triton", planted, "--ignore-known")
    first = tmp_path / layoutfuzz(tmp_path, *arguments, PLANTED="assertion").findings[0]["path"]
    (first / "case.json").write_text("{")
    second = tmp_path / layoutfuzz(tmp_path, *arguments, PLANTED="assertion").findings[0]["path"]
    assert first != second
    assert '"crash"' in (second / "case.json").read_text()


def test_a_reader_that_goes_away_costs_neither_the_report_nor_the_status(tmp_path):
    command = [*COMMAND, *map(str, RUN), "--ops", "convert", "--cases", "1", "--json", "run.json"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (process.returncode, (tmp_path / "run.json").exists()) == (0, True)


@pytest.mark.slow
def test_a_feature_that_only_the_baseline_has_is_listed(tmp_path):
    done = layoutfuzz(tmp_path, *RUN, "--ops", "convert", "--cases", "1", "--triton", "3.6.0", "--baseline", "3.9.0")
    assert "shared gather and scatter" in done.report["baseline"]["lost_features"]
    assert "but Triton 3.9.0 has it: shared gather and scatter" in done.out


def test_a_run_near_an_entry_keeps_to_its_layouts(tmp_path):
    near = write_entry(tmp_path / "seeds", entry(program=SUM))
    done = layoutfuzz(tmp_path, *RUN, "--near", near, "--cases", "4", "--html", "page.html")
    assert (done.status, done.report["counts"]["passed"]) == (0, 4)
    assert "Varying 1 case\n" in done.out
    assert all(any("blocked" in pair for pair in pairs) for pairs in done.report["tried"].values())
    assert "blocked" in (tmp_path / "page.html").read_text()
