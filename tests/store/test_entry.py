import json

import pytest

from layoutfuzz.errors import BadInput
from layoutfuzz.outcome import Kind
from layoutfuzz.store.entry import MAX_FILE_BYTES, read_entry
from tests.support.entries import entry, record

HISTORY = entry(
    record("3.6.0", Kind.CRASH), record("3.8.0"), record("3.8.0+abc", Kind.FAULT), record("3.7.1", Kind.RACE, "sm80")
)


@pytest.mark.parametrize(
    ("build", "target", "chosen"),
    [
        ("3.6.0", "sm90", "3.6.0"),
        ("3.7.1", "sm90", "3.6.0"),
        ("3.10.0", "sm90", "3.8.0"),
        ("3.8.0+abc", "sm90", "3.8.0+abc"),
        ("3.8.0+def", "sm90", "3.8.0"),
        ("3.9.0", "sm80", "3.7.1"),
        ("3.6.0", "sm80", None),
        ("3.9.0", "sm100", None),
    ],
)
def test_the_expected_verdict_is_this_builds_or_the_nearest_release_below(build, target, chosen):
    found = HISTORY.record_for(build, target)
    assert (found and found.build) == chosen


def test_a_new_record_replaces_that_of_its_build_and_target():
    changed = HISTORY.with_record(record("3.6.0"))
    assert len(changed.verdicts) == len(HISTORY.verdicts)
    assert changed.record_for("3.6.0", "sm90").kind is None


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), sort_keys=True, indent="\t").encode(),
    ],
)
def test_a_file_reads_the_same_however_an_editor_saved_it(tmp_path, resave):
    (path := tmp_path / "my case.json").write_bytes(resave(HISTORY.to_text()))
    assert read_entry(path) == HISTORY


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:100], "not valid JSON"),
        (lambda text: "", "not valid JSON"),
        (lambda text: "[]", '"format"'),
        (lambda text: "[" * 100_000, "nested too deeply"),
        (lambda text: text + " " * MAX_FILE_BYTES, "larger than the limit"),
        (lambda text: text.replace('"format": 2', '"format": 3'), "upgrade layoutfuzz"),
        (lambda text: text.replace('"format": 2', '"format": 2, "format": 2'), "stands twice"),
        (lambda text: text.replace('"order": [0]', '"order": [1]'), ": case.steps[0].layout.order is [1]"),
        (lambda text: text.replace('"shape": [32]', '"shape": [131072]'), "the limit is 65536 elements"),
        (lambda text: text.replace('"id": "e1"', '"id": "../up"'), "id is"),
    ],
)
def test_damage_gets_one_line_that_names_the_file_and_the_place(tmp_path, damage, words):
    (path := tmp_path / "case.json").write_text(damage(HISTORY.to_text()))
    with pytest.raises(BadInput) as caught:
        read_entry(path)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(str(path))
    assert words in line
