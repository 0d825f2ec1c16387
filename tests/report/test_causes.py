import re
from dataclasses import replace
from pathlib import Path

from markdown_it import MarkdownIt

from layoutfuzz.outcome import Kind, Verdict
from layoutfuzz.report.causes import causes_text
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Record
from layoutfuzz.targets import TARGETS

FOLDER = corpus.shipped_folder()
SHIPPED = corpus.load([FOLDER]).entries


def saved(name, failing, kind=Kind.FAULT, **changes):
    records = tuple(
        Record(build, "sm90", Verdict.FAILED, kind) if build in failing else Record(build, "sm90", Verdict.PASSED)
        for build in ("3.6.0", "3.7.0", "3.8.0", "3.9.0")
    )
    model = SHIPPED[0].entry
    finding = replace(model.finding, kind=kind, target="sm90", engines=("emulator",))
    entry = replace(model, **{"finding": finding, "verdicts": records, "cause": "", "links": ()} | changes)
    return Saved(entry, Path("corpus", name, "case.json"))


def test_the_entries_of_one_cause_share_a_row():
    entries = [
        saved("a", ["3.6.0"], cause="Old", links=("https://example.org/issues/7",)),
        saved("b", ["3.8.0", "3.9.0"], cause="Old"),
        saved("c", ["3.6.0", "3.7.0"]),
    ]
    text = causes_text(entries, Path("docs"))
    current, past = text.split("## In other builds only")
    assert text.startswith("Causes: 2, of which 1 are in Triton 3.9.0.")
    assert "| fault | sm90 | 3.6.0, 3.8.0 to 3.9.0 | no | [7](https://example.org/issues/7) |" in current
    assert "[c](../corpus/c/report.md) | fault | sm90 | 3.6.0 to 3.7.0 |" in past


def test_a_cause_stands_under_its_worst_kind_in_the_newest_release():
    entries = [
        saved("a", ["3.9.0"], Kind.CRASH),
        saved("b", ["3.9.0"], cause="Both"),
        saved("c", ["3.9.0"], Kind.WRONG_RESULT, cause="Both"),
        saved("d", ["3.9.0"], cause="Once wrong"),
        saved("e", ["3.6.0"], Kind.WRONG_RESULT, cause="Once wrong"),
    ]
    counts, wrong, faults, crashes = causes_text(entries, Path()).split("## ")
    assert "- Wrong values: 1\n- Faults, races and hangs: 1\n- Crashes: 1" in counts
    assert "[Both]" in wrong and "[Once wrong]" in faults and "[a]" in crashes


def test_a_vendor_stands_for_all_its_targets_and_no_fewer():
    names = [name for name in TARGETS if name.startswith("sm")] + ["gfx942"]
    records = tuple(Record("3.9.0", name, Verdict.FAILED, Kind.FAULT) for name in names)
    assert "| NVIDIA, gfx942 |" in causes_text([saved("a", [], verdicts=records)], Path())
    assert "NVIDIA" not in causes_text([saved("a", [], verdicts=records[1:])], Path())


def test_a_failure_of_another_kind_is_not_the_causes():
    entry = saved("a", ["3.9.0"]).entry.with_record(Record("3.8.0", "sm90", Verdict.FAILED, Kind.CRASH))
    assert "| sm90 | 3.9.0 |" in causes_text([Saved(entry, Path("a/case.json"))], Path())


def test_nor_is_a_crash_in_other_words_on_another_target():
    entry = saved("a", ["3.9.0"], Kind.CRASH).entry
    for target, symptom in (("sm80", ""), ("gfx942", "another assertion")):
        entry = entry.with_record(Record("3.9.0", target, Verdict.FAILED, Kind.CRASH, symptom))
    assert "| sm80, sm90 | 3.9.0 |" in causes_text([Saved(entry, Path("a/case.json"))], Path())


def test_a_release_that_was_not_tried_does_not_count_as_fixed():
    untried = saved("b", [], verdicts=(Record("3.8.0", "sm90", Verdict.FAILED, Kind.FAULT),))
    assert causes_text([saved("a", ["3.9.0"]), untried], Path()).startswith("Causes: 2, of which 2 are")


def test_what_a_gpu_showed_outlasts_a_record_made_without_one():
    shown = Record("3.9.0", "sm90", Verdict.FAILED, Kind.FAULT, on_gpu=True)
    entry = saved("a", ["3.9.0"]).entry.with_record(shown).with_record(replace(shown, on_gpu=False))
    assert "| yes |" in causes_text([Saved(entry, Path("a/case.json"))], Path())
    assert not entry.with_record(Record("3.9.0", "sm90", Verdict.PASSED)).shown_by_gpu


def test_a_title_stays_text():
    text = causes_text([saved("a", ["3.9.0"], cause="x](javascript:1) | <b>\n# _y_")], Path())
    page = MarkdownIt().enable("table").render(text)
    assert "x](javascript:1) | &lt;b&gt; # _y_</a>" in page
    assert page.count("<td>") == 7


def test_the_docs_have_the_shipped_corpus_as_it_is():
    """`make findings` brings them up to date."""
    root = Path(__file__).parents[2]
    tables = causes_text(corpus.load([root / "corpus"]).entries, root / "docs")
    assert (root / "docs/findings.md").read_text().endswith(tables)
    total, newest, wrong, faults, crashes = re.findall(r"(?:: |which )(\d+)", tables.partition("##")[0])
    readme = " ".join((root / "README.md").read_text().split())
    assert f"{total} causes, {newest} of them" in readme
    assert f"{wrong} give wrong values, {faults} are faults or races, and {crashes} crash" in readme
