"""What a compiler or a file says is never markup, a control code or program text."""

import ast
import json
import re
from dataclasses import replace
from html.parser import HTMLParser
from typing import Annotated, get_args, get_origin
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from layoutfuzz.case import Case
from layoutfuzz.errors import Invalid
from layoutfuzz.outcome import Failure, Kind
from layoutfuzz.report import overview
from layoutfuzz.report.junit import junit_text
from layoutfuzz.report.markdown import markdown_text
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.serial import Tagged, field_types, from_json, to_json
from layoutfuzz.store.entry import Status
from layoutfuzz.store.example import Example
from layoutfuzz.store.report import report_text
from layoutfuzz.store.repro import repro_text
from layoutfuzz.targets import TARGETS
from tests.support.entries import MISALIGNED, SUM, entry, write_entry
from tests.support.in_process import invoke
from tests.support.summaries import run_summary

MARKUP = '``` <evil a="1">&amp;</evil> ]]> [link](x) ![i](x) [bold]{{ 7 * 7 }} | *a* `\n\n# head\n```\n"""; evil() #\\'
HOSTILE = f"{MARKUP}\x1b[2J\x1b]0;title\x07\x9b\r\x00\u202e"
STEERING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def hostile_entry():
    return replace(entry(kind=Kind.CRASH, detail=HOSTILE), notes=HOSTILE)


def markdown_tokens(text):
    blocks = MarkdownIt("commonmark").enable("table").parse(text)
    return [token.type for block in blocks for token in (block, *(block.children or ()))]


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def test_html(tmp_path):
    pages = []
    for name, text in (("plain", "plain"), ("<evil>", HOSTILE)):
        path = write_entry(tmp_path / name, replace(entry(kind=Kind.CRASH, detail=text), notes=text))
        (path / "repro.py").write_text(text)
        summary = run_summary(text, str(path), error=text, triton=text, tried={text: {f"{name} -> {name}": 1}})
        (tmp_path / "run.json").write_text(json.dumps(summary))
        assert invoke(tmp_path, "report", "--result", "run.json", "--html", "page.html").status == 0
        pages.append(Tags((tmp_path / "page.html").read_text()))
    assert pages[0].tags == pages[1].tags
    assert MARKUP in pages[1].text
    assert not STEERING.search(pages[1].text)


def test_junit():
    root = ElementTree.fromstring(junit_text(run_summary(HOSTILE + "\ud800\uffff", damaged=[HOSTILE])).encode())
    assert {node.tag for node in root.iter()} == {"testsuites", "testsuite", "testcase", "failure", "error"}
    assert root.find(".//failure").text.startswith(MARKUP)


@pytest.mark.parametrize("text", [HOSTILE, "`", "a`", "``x", "\\", "<evil>"])
def test_the_markdown_summary(text):
    plain, hostile = (
        markdown_text(overview.of_summary(run_summary(each, each, error=each, triton=each))) for each in ("plain", text)
    )
    assert markdown_tokens(hostile) == markdown_tokens(plain)
    assert not STEERING.search(hostile)


def test_the_bug_report():
    hostile = report_text(hostile_entry(), HOSTILE)
    assert markdown_tokens(hostile) == markdown_tokens(report_text(replace(entry(kind=Kind.CRASH), notes="a"), "a"))


def test_the_terminal_and_the_svg(tmp_path, capsys):
    Terminal().say(HOSTILE)
    shown = invoke(tmp_path, "show", write_entry(tmp_path, hostile_entry()), "--no-run", "--svg", "a.svg").out
    for text in (capsys.readouterr().out, shown, "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())):
        assert "[bold]" in text
        assert "</evil>" in text
        assert not STEERING.search(text)


@pytest.mark.parametrize("command", ["show", "accept", "report"])
def test_the_name_of_a_damaged_file(tmp_path, command):
    path = tmp_path / "a\x1b[2J\nb"
    path.write_text("{")
    done = invoke(tmp_path, command, path)
    done.assert_one_line(2, "not valid JSON")
    assert not STEERING.search(done.err)


def test_half_a_character_in_an_entry(tmp_path):
    path = write_entry(tmp_path, entry(status=Status.OPEN, detail="\ud800"))
    invoke(tmp_path, "accept", path).assert_one_line(2, "finding.detail")


def test_no_part_of_a_case_is_free_text():
    """Each string in a case is a fixed word or a short name. This holds for kinds of steps yet to come, too."""
    waiting, seen = [Case, *Tagged.members().values()], set()
    while waiting:
        if (hint := waiting.pop()) in seen:
            continue
        seen.add(hint)
        assert hint is not str
        if get_origin(hint) is Annotated:
            assert not re.search(r"[^\w\[\]{}()?:|,-]", get_args(hint)[1].replace(r"\.", ""))
        else:
            waiting += field_types(hint).values() if hasattr(hint, "__dataclass_fields__") else get_args(hint)
    assert len(seen) > len(Tagged.members())


def spoilt(data, text):
    """`data` with each of its leaves replaced in turn."""
    if isinstance(data, dict):
        return [data | {key: each} for key, value in data.items() for each in spoilt(value, text)]
    if isinstance(data, list):
        return [[*data[:at], each, *data[at + 1 :]] for at, value in enumerate(data) for each in spoilt(value, text)]
    return [text]


@pytest.mark.parametrize("text", ["evil()", "x0\n", "x0; evil()", "gl", "1"])
def test_code_in_any_place_of_a_case_is_refused(text):
    for data in spoilt(to_json(MISALIGNED), text):
        with pytest.raises(Invalid):
            from_json(Case, data)


@pytest.mark.parametrize("kind", [Kind.CRASH, Kind.WRONG_RESULT])
def test_a_message_changes_no_code_in_a_reproducer(kind):
    def code(detail):
        finding = entry(kind=kind).finding
        failure = Failure(kind, detail, detail, finding.engines)
        tree = ast.parse(repro_text(Example(SUM, failure, "3.6.0", TARGETS["sm90"], frozenset()), finding))
        return [(type(node), getattr(node, "id", None)) for node in ast.walk(tree)]

    assert code(f"some words first {HOSTILE} $kernel") == code("plain")
