"""`coverage`, and `run` with `--guided`, `--focus` and `--diff`."""

import json
import platform
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from layoutfuzz.campaign.listener import QUIET
from layoutfuzz.campaign.settings import Settings
from layoutfuzz.campaign.survey import Survey
from layoutfuzz.cli.main import commands
from layoutfuzz.compiler.builds import Build
from layoutfuzz.coverage.table import Table
from layoutfuzz.errors import BadInput
from tests.support.command import ROOT, layoutfuzz

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="breakpoints are for x86-64")
QUICK = ("--seed", 1, "--jobs", 1, "--engine", "emulator")
SCAN, GATHER = (f"lib/Conversion/TritonGPUToLLVM/{name}OpToLLVM.cpp" for name in ("Scan", "Gather"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run --target sm90 --guided --cases 5", "use --time"),
        ("run --target sm90 --focus Membar.cpp --cases 5 --time 5s", "use --time"),
        ("run --target sm90 --guided --ray auto", "not with --ray"),
        ("run --target sm90 --focus Membar.cpp:9-3", "not a line or a range"),
        ("coverage --target sm90,sm80 --ops tma", "sm80 lacks"),
        ("coverage --target sm90,gfx942 --sanitizer consan", "only on NVIDIA"),
        ("coverage . --baseline 3.9.0", "needs a budget"),
        ("coverage", "needs --target"),
    ],
)
def test_bad_usage(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match=message):
        CliRunner().invoke(commands, arguments.split(), catch_exceptions=False)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@on_x86
def test_what_scans_reach_and_a_focus_on_it(tmp_path):
    """One test, so that the line tables are read once."""
    entry = ROOT / "corpus" / "crash-reduce-blocked-6b5e1db2"
    options = ("--ops", "scan", "--cases", 2, "--json", "lines.json", "--lcov", "lines.info", *QUICK)
    done = layoutfuzz(tmp_path, "coverage", entry, "--target", "sm90", *options)
    assert done.status == 0, done
    report = json.loads((tmp_path / "lines.json").read_text())
    files = {file["path"]: file for file in report["files"]}
    functions = {each["name"]: each for file in files.values() for each in file["by_function"]}
    assert functions["ScanOpConversion::matchAndRewrite"]["reached"]
    assert not functions["GatherOpConversion::matchAndRewrite"]["reached"]
    assert functions["ReduceOpConversion::matchAndRewrite"]["reached"]  # by the entry, which kills its compiler
    assert not any(file["lines_reached"] for path, file in files.items() if "/amd/" in path)
    assert report["targets"]["sm90"]["cases"] == 3
    counts = [line for line in (tmp_path / "lines.info").read_text().splitlines() if line.startswith("DA:")]
    assert (len(counts), sum(line.endswith(",1") for line in counts)) == (report["lines"], report["lines_reached"])

    ran, unrun = functions["ScanOpConversion::matchAndRewrite"], functions["GatherOpConversion::matchAndRewrite"]
    ran, unrun = ran["reached"][0], unrun["unreached"][0]
    (tmp_path / "patch").write_text(f"+++ b/ScanOpToLLVM.cpp\n@@ -1 +1 @@\n-a\n+b\n@@ -{ran} +{ran} @@\n-a\n+b\n")
    aims = ("--diff", "patch", "--focus", f"GatherOpToLLVM.cpp:{unrun}")
    done = layoutfuzz(tmp_path, "run", "--target", "gfx942", "--ops", "scan", "--time", "3s", *aims, *QUICK)
    focus = {file["path"]: file for file in done.report["focus"]["files"]}
    assert focus[SCAN]["cases_by_line"] == {str(ran): done.report["focus"]["cases"]}
    assert (focus[SCAN]["without_code"], focus[GATHER]["never_reached"]) == ([1], [unrun])
    assert f"never reached  {GATHER}:{unrun}" in done.out


@pytest.mark.slow
def test_fuzzing_goes_on_where_lines_cannot_be_measured(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("layoutfuzz.campaign.survey.library_of", lambda _: ROOT / "LICENSE")
    arguments = ["coverage", "--target", "sm90", "--ops", "convert", "--cases", 1, "--lcov", "lines.info", *QUICK]
    done = CliRunner().invoke(commands, list(map(str, arguments)), standalone_mode=False, catch_exceptions=False)
    assert done.return_value == 3
    assert "lines cannot be measured: cannot read the line tables" in done.stderr
    assert "1 passed" in done.stdout
    assert not (tmp_path / "lines.info").exists()


def test_a_misspelt_file_is_answered_with_the_nearest(monkeypatch):
    monkeypatch.setattr("layoutfuzz.campaign.survey.library_of", Path)
    monkeypatch.setattr("layoutfuzz.campaign.survey.load_table", lambda *_: Table("", ()))
    with pytest.raises(BadInput, match=r"no code from lib/Membr\.cpp; .* such as Membar\.cpp"):
        Survey(Settings(), QUIET, ["lib/Membr.cpp"]).probes(SimpleNamespace(build=Build("3.9.0", "triton")))
