import json
import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutfuzz.errors import BadInput
from layoutfuzz.outcome import Kind
from layoutfuzz.report import overview
from layoutfuzz.report.markdown import markdown_text
from layoutfuzz.report.saved_summary import read_summary
from tests.support.entries import MISALIGNED, entry, record, write_entry
from tests.support.in_process import invoke
from tests.support.summaries import run_summary

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
HOSTILE = '</pre><script>document.title = "ran"</script><img src=x onerror="document.title = `ran`">'
# The page is looked at from outside, through a frame, so that its own rules stay in force.
OBSERVER = """<iframe src="page.html" width="400" height="800"></iframe><script>onload = () => {
  const page = frames[0].document, count = (what) => page.querySelectorAll(what).length;
  page.querySelectorAll("details").forEach((each) => each.open = true);
  document.body.textContent = JSON.stringify({
    title: page.title, text: page.body.innerText.replace(/[<>&]/g, "_"), active: count("script, img, link, [src]"),
    overflows: page.documentElement.scrollWidth > 400, empty: count(".pairs .empty"),
    colours: new Set([...page.querySelectorAll(".cells td")].map((td) => getComputedStyle(td).backgroundColor)).size,
    broken: [...page.links].filter((link) => !page.getElementById(link.hash.slice(1))).length});
}</script>"""


@pytest.fixture
def folder(tmp_path):
    verdicts = record("3.6.0", Kind.FAULT), record("3.9.0")
    path = write_entry(tmp_path / "corpus", entry(*verdicts, program=MISALIGNED, kind=Kind.FAULT, detail=HOSTILE))
    (path / "repro.py").write_text(f"# the reproducer {HOSTILE}")
    return tmp_path


@pytest.mark.skipif(not CHROMIUM, reason="there is no Chromium on PATH")
def test_the_page_in_a_browser(folder):
    assert invoke(folder, "report", "corpus", "--html", "page.html").status == 0
    (folder / "observer.html").write_text(OBSERVER)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [CHROMIUM, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder / 'profile'}"]
    dump = subprocess.run([*command, folder / "observer.html"], capture_output=True, text=True, timeout=120).stdout
    seen = json.loads(dump[dump.index("{") : dump.rindex("}") + 1])
    assert seen["title"] == "layoutfuzz: 1 entry: 0 open, 1 known"
    assert (seen["active"], seen["broken"], seen["overflows"]) == (0, 0, False)
    assert seen["colours"] > 4
    assert seen["empty"] == 38
    assert all(words in seen["text"] for words in ("the reproducer _/pre__script_", "3.6.0", "passed", "28/7"))


def test_a_result_gives_a_page_and_a_summary(folder):
    (folder / "run.json").write_text("\ufeff" + json.dumps(run_summary()))
    assert invoke(folder, "report", "--result", "run.json", "--html", "a.html", "--markdown", "a.md").status == 0
    assert all(words in (folder / "a.html").read_text() for words in ("<td>4321", "the reproducer", "1 new failure"))
    assert "- Seed: `0`\n" in (folder / "a.md").read_text()


def test_a_result_whose_entries_are_gone_still_gives_a_page(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps(run_summary(tried=None)))
    assert invoke(tmp_path, "report", "--result", "run.json").status == 0
    page = (tmp_path / "layoutfuzz-report.html").read_text()
    assert "the entry cannot be read" in page
    assert "does not say which layout pairs" in page


def test_a_run_that_went_blind_does_not_read_as_clean():
    blind = overview.of_summary(run_summary(findings=[], error="nothing was checked"))
    assert not blind.is_well
    assert "incomplete" in markdown_text(blind).splitlines()[0]


def test_no_release_is_fetched_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("layoutfuzz.compiler.builds.find_spec", lambda _: None)
    write_entry(tmp_path / "corpus", entry(record("3.6.0", Kind.WRONG_RESULT)))
    assert invoke(tmp_path, "report", "corpus").status == 0
    assert "fetches a release that has the bug" in (tmp_path / "layoutfuzz-report.html").read_text()
    assert not list(tmp_path.glob("cache/*/triton-*"))


def test_a_linked_reproducer_stays_out_of_the_page(folder):
    (folder / "private").write_text("not to be sent")
    (folder / "corpus/e1/repro.py").unlink()
    (folder / "corpus/e1/repro.py").symlink_to(folder / "private")
    invoke(folder, "report", "corpus")
    assert "not to be sent" not in (folder / "layoutfuzz-report.html").read_text()


def test_a_damaged_entry_is_named_and_the_rest_are_drawn(folder):
    (folder / "corpus/bad").mkdir()
    (folder / "corpus/bad/case.json").write_text("{")
    invoke(folder, "report", "corpus").assert_one_line(2, "not valid JSON")
    assert all(words in (folder / "layoutfuzz-report.html").read_text() for words in ("bad/case.json", "28/7"))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[]", "not what --json writes"),
        ("[" * 100_000, "nested too deeply"),
        (json.dumps(run_summary(findings=[{"kind": 1}])), "findings[0].kind must be text"),
    ],
    ids=["a list", "deep", "a wrong type"],
)
def test_a_bad_result(tmp_path, content, words):
    (tmp_path / "run.json").write_text(content)
    invoke(tmp_path, "report", "--result", "run.json").assert_one_line(2, words)


WORDS = st.sampled_from(["", "kind", "old", "`"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@given(key=st.sampled_from([*run_summary(), "entries", "baseline"]), value=JSON)
def test_a_changed_result_is_refused_or_reported(tmp_path, key, value):
    (tmp_path / "run.json").write_text(json.dumps(run_summary() | {key: value}))
    try:
        summary = read_summary(tmp_path / "run.json")
    except BadInput as error:
        assert key in str(error) or "--json" in str(error)
    else:
        assert markdown_text(overview.of_summary(summary)).startswith("## layoutfuzz: ")
