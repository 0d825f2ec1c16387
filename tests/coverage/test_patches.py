"""Reading `--diff` and `--focus`."""

import difflib
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from layoutfuzz.coverage.focus import Focus, Place, parse_place
from layoutfuzz.coverage.patches import MAX_PATCH_BYTES, parse_patch, read_patch
from layoutfuzz.coverage.table import Line, Table, as_ranges, files_named
from layoutfuzz.errors import BadInput

PATCH = """\
Subject: [PATCH] Mend the scan

diff --git a/lib/Scan.cpp b/lib/Scan.cpp
--- a/lib/Scan.cpp
+++ b/lib/Scan.cpp
@@ -10,3 +10,4 @@ void scan() {
 kept

-old
+new é
+++ counter;
@@ -30,3 +31,2 @@
 kept
-gone
 follows
\\ No newline at end of file
--- a/lib/Gone.cpp
+++ /dev/null
@@ -1 +0,0 @@
-all
"""
CHANGED = [Place("lib/Scan.cpp", frozenset({12, 13, 32}))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_patch_however_it_was_saved(tmp_path, encoding, ending):
    (tmp_path / "patch").write_bytes(PATCH.replace("\n", ending).encode(encoding))
    assert read_patch(tmp_path / "patch") == CHANGED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a unified diff"),
        ("@@ -1 +1 @@\n-a\n+b\n", "line 1: this is not the start of a hunk"),
        (PATCH[: PATCH.index("+new")], "the hunk at line 6 lacks"),
        (PATCH + PATCH, "lib/Scan.cpp is changed twice"),
        ("".join(f"+++ {number}\n" for number in range(3000)), "limit of 2000 files"),
        (" " * (MAX_PATCH_BYTES + 1), "larger than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_patches(tmp_path, text, message):
    (tmp_path / "patch").write_text(text, "utf-8")
    with pytest.raises(BadInput, match=message):
        read_patch(tmp_path / "patch")


@given(st.lists(st.sampled_from(["keep", "add", "remove"]), max_size=30), st.integers(0, 3))
def test_the_changed_lines_of_any_diff(edits, context):
    # Once marked, these lines look like the headers of a file.
    old = [f"-- {at}\n" if edit == "remove" else f"{at}\n" for at, edit in enumerate(edits) if edit != "add"]
    new = [f"++ {at}\n" if edit == "add" else f"{at}\n" for at, edit in enumerate(edits) if edit != "remove"]
    if old == new:
        return
    found = parse_patch("".join(difflib.unified_diff(old, new, "a/f.cpp", "b/f.cpp", n=context)))
    expected = {number for number, line in enumerate(new, 1) if line.startswith("++")}
    for tag, _, _, start, _ in difflib.SequenceMatcher(None, old, new).get_opcodes():
        expected |= {start + 1} if tag == "delete" else set()
    assert found == [Place("f.cpp", frozenset(expected))]


@given(st.integers(0, len(PATCH)), st.integers(0, 20), st.text("@+-\\, 019\n\r", max_size=8))
def test_a_damaged_patch_is_read_or_refused(start, length, text):
    with suppress(BadInput):
        assert all(place.numbers for place in parse_patch(PATCH[:start] + text + PATCH[start + length :]))


@given(st.frozensets(st.integers(1, 40), min_size=1))
def test_printed_lines_can_be_given_to_focus(numbers):
    assert parse_place(f"./lib/a.cpp:{as_ranges(numbers)}") == Place("lib/a.cpp", numbers)


@pytest.mark.parametrize("text", ["", ":3", "a.cpp:", "a.cpp:0", "a.cpp:9-3", "a.cpp:x", "a.cpp:1-9999999"])
def test_bad_places(text):
    with pytest.raises(BadInput, match="--focus"):
        parse_place(text)


def test_the_files_that_a_name_stands_for():
    common, amd = files = ["lib/Membar.cpp", "third_party/amd/lib/Membar.cpp"]
    assert files_named("Membar.cpp", files) == files
    assert files_named(common, files) == [common]
    assert files_named(f"/home/me/triton/{amd}", files) == [amd]
    assert files_named(f"third_party/triton/{common}", files) == [common]
    assert not files_named("bar.cpp", files)
    assert not files_named("third_party/other/lib/Membar.cpp", files)


def test_lines_with_no_code_are_set_apart():
    table = Table("", tuple(Line("lib/Scan.cpp", number, "scan", (number,)) for number in (11, 12, 32)))
    focus = Focus.of([*CHANGED, Place("README.md", frozenset({1}))], table)
    assert focus == Focus(frozenset({1, 2}), {"lib/Scan.cpp": {13}, "README.md": {1}})
