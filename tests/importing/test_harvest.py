"""From TTGIR to cases."""

import re
from contextlib import suppress
from pathlib import Path

import pytest

from layoutfuzz.errors import BadInput
from layoutfuzz.importing.harvest import Harvest, harvest
from layoutfuzz.importing.limits import MAX_FILE_BYTES, MAX_OPERATIONS
from layoutfuzz.importing.seeds import load_seeds
from layoutfuzz.layouts import NVMMA, Blocked, DotOperand, Swizzled
from layoutfuzz.ops import AsyncCopy, Combiner, Convert, Load, Reduce, Scan, SharedLoad, SliceView
from layoutfuzz.store.corpus import shipped_folder
from layoutfuzz.targets import TARGETS
from tests.support.drawing import Dice, sample_cases
from tests.support.entries import entry, write_entry
from tests.support.ttgir import SAMPLE, garbled, renumbered

BLOCKED, MMA = Blocked((1, 4), (4, 8), (2, 1), (1, 0)), NVMMA((2, 0), (2, 1), (16, 8))
TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 3, in <module>\n    kernel[grid](\nError\n'


def of_text(text, target=None):
    found = Harvest()
    found.add_text(text, Path("sample.ttgir"), target and TARGETS[target])
    return found


def steps(found, kind):
    return [step for _, case in found.cases for step in case.steps if type(step) is kind]


def test_each_operation_becomes_a_case_once_and_the_rest_are_counted():
    found = of_text(SAMPLE)
    assert (len(found.cases), found.taken, found.changed) == (6, 7, {})
    assert {(target.name, case.num_warps) for target, case in found.cases} == {("sm80", 2)}
    assert found.left_out == {"tt.dot: only conversions, shared accesses, reductions and scans are imported": 1}
    assert [step.layout for step in steps(found, Convert)] == [DotOperand(1, MMA, 2)]
    assert DotOperand(0, MMA, 2) in [step.layout for step in steps(found, SharedLoad)]
    assert [(step.axis, step.combiner) for step in steps(found, Reduce)] == [(1, Combiner.MAX)]
    assert [(step.axis, step.combiner, step.reverse) for step in steps(found, Scan)] == [(0, Combiner.SUM, True)]
    (copying,) = (case for _, case in found.cases if any(isinstance(step, AsyncCopy) for step in case.steps))
    assert [step.layout for step in copying.steps[:2]] == [BLOCKED, Swizzled(8, 2, 4, (1, 0))]


def test_the_cases_pass(bench):
    for _, case in of_text(SAMPLE).cases:
        bench.assert_passes(case)


def test_a_slice_of_a_buffer_keeps_the_layout_of_the_whole():
    access = "ttg.local_load %s : !ttg.memdesc<16x32xf16, #shared, #smem, mutable, 2x64x32> -> tensor<16x32xf16, #mma>"
    found = of_text(SAMPLE[: SAMPLE.index("module")] + access, "sm90")
    assert [(step.dim, step.start, step.length) for step in steps(found, SliceView)] == [(0, 48, 16)]
    assert [step.shape for step in steps(found, Load)] == [(64, 32)]
    assert found.changed.total() == 1


def test_a_copy_that_cannot_be_made_becomes_a_store_and_says_so():
    found = of_text(SAMPLE.replace("sizePerThread = [1, 4]", "sizePerThread = [4, 1]"))
    assert not steps(found, AsyncCopy)
    assert list(found.changed.values()) == [1]


def test_fp8_is_combined_as_bytes_and_says_so():
    found = of_text(SAMPLE.replace("32x32xf32, #mma", "32x32xf8E5M2, #mma"))
    assert "u8" in [step.element for step in steps(found, Load)]
    assert found.changed == {"tt.reduce: bytes stand in for fp8": 1}


@pytest.mark.parametrize(
    ("old", "new", "reason", "count"),
    [
        ('"cuda:80"', '"cuda:75"', "no target sm75", 7),
        (', ttg.target = "cuda:80"', "", "names no target", 7),
        ('"cuda:80"', '"hip:gfx942"', "32 lanes", 7),
        ("32x32xf32, #mma", "32x32xf8E8M0FNU, #mma", "no element type", 1),
        ("32x32xf32, #mma", "512x512xf32, #mma", "more than the limit", 1),
        ("swizzled_shared", "later_shared", "no layout '#ttg.later_shared'", 3),
        ("ttg.local_store", "ttng.later_store", "ttng.later_store: only", 1),
    ],
)
def test_what_is_left_out_is_counted_with_its_reason(old, new, reason, count):
    found = of_text(SAMPLE.replace(old, new))
    assert sum(number for text, number in found.left_out.items() if reason in text) == count
    assert found.taken + found.left_out.total() == 8


def with_locations(text):
    located = re.sub(r"(?m)^(    \S.*[^{:])$", r'\1 loc(callsite("ttg.local_load {\\""("a b.py":1:2) at #loc))', text)
    return f'#loc = loc("C:\\\\é//k.py":3:0)\n{located}#loc1 = loc(unknown)\n'


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("ttg.local_load", "\x1b[1;32mttg.local_load\x1b[0m").encode(),
        SAMPLE.replace("\n", " // ttg.convert_layout ({\r\n").encode(),
        SAMPLE.replace("\n", " // a\r").encode(),
        SAMPLE.replace(" ", "\n\t").replace("<", " < ").replace("32x32x", "32 x 32 x ").encode(),
        re.sub(r" *([=,:]) *", r"\1", SAMPLE.replace("\n", " ")).encode(),
        SAMPLE.replace("axis = 0 : i32, reverse = true", "reverse = true, axis = 0 : i32")
        .replace("vec = 8, perPhase = 2", "perPhase = 2, vec = 8")
        .encode(),
        with_locations(SAMPLE).encode("cp1252"),
        re.sub(
            r"ttg.local_store %x, %s : (.*) -> (.*)", r'"ttg.local_store"(%x, %s) : (\1, \2) -> ()', SAMPLE
        ).encode(),
    ],
    ids=["bom", "utf-16", "colours", "crlf", "cr", "spread", "packed", "key order", "locations", "generic form"],
)
def test_files_as_people_save_them_give_the_same_cases(tmp_path, saved):
    (folder := tmp_path / "my kernels").mkdir()
    (folder / "a kernel.ttgir").write_bytes(saved)
    found, plain = harvest([tmp_path]), of_text(SAMPLE)
    assert (list(found.cases), found.left_out, found.problems) == (list(plain.cases), plain.left_out, [])


@pytest.mark.parametrize(
    "log",
    [
        TRACEBACK,
        "    ) -> None: ]\n",
        'step 1) "compile [a {b\n',
        "a.py:3:0: error: 'ttg.convert_layout' op is wrong (see below\nfailed to lower tt.reduce\n",
        "// CHECK: module attributes {\n",
    ],
)
def test_a_log_around_and_between_modules_changes_nothing(log):
    found, plain = of_text(log + SAMPLE + log + SAMPLE + log), of_text(SAMPLE * 2)
    assert (found.cases, found.taken, found.left_out) == (plain.cases, plain.taken, plain.left_out)


def test_an_operation_without_types_does_not_take_those_of_the_next():
    found = of_text(SAMPLE.replace("    %b =", "    %z = ttg.convert_layout %x\n    %b ="))
    assert (found.taken, found.operations) == (7, 9)


def test_files_that_lost_an_operation_are_told_from_whole_ones(tmp_path):
    (tmp_path / "product.ttgir").write_text(SAMPLE)
    (tmp_path / "whole.ttgir").write_text(SAMPLE.replace("tt.dot", "arith.addf"))
    found = harvest([tmp_path])
    assert (found.taken, found.operations, found.incomplete) == (14, 15, {tmp_path / "product.ttgir"})


def test_each_module_of_a_dump_has_its_own_aliases_and_target():
    other = SAMPLE.replace("cuda:80", "cuda:90").replace("maxPhase = 4", "maxPhase = 2")
    assert list(of_text(SAMPLE + other).cases) == [*of_text(SAMPLE).cases, *of_text(other).cases]


@pytest.mark.parametrize(
    ("content", "fragment"),
    [
        (b" " * (MAX_FILE_BYTES + 1), "larger than the limit"),
        (SAMPLE.replace("tt.return", "(" * 101 + ")" * 101).encode(), "deeper than the limit"),
        (b"ttg.convert_layout " * (MAX_OPERATIONS + 1), f"limit of {MAX_OPERATIONS} operations"),
        (SAMPLE.encode()[:-40], "cut short"),
        ((TRACEBACK + SAMPLE + SAMPLE[:-3]).encode(), "line 38: '{' is never closed"),
        ((TRACEBACK + SAMPLE.replace("module attributes", "tt.func @outer()")[:-3]).encode(), "line 9: '{' is never"),
        (b"\x7fELF\0\0", "not text"),
        (b"", "not TTGIR"),
        (b"module { tt.func @ttir() { tt.return } }", "not TTGIR"),
    ],
    ids=["size", "depth", "operations", "cut", "second cut", "cut fragment", "binary", "empty", "ttir"],
)
def test_a_bad_file_is_refused_and_the_rest_are_read(tmp_path, content, fragment):
    (tmp_path / "bad.ttgir").write_bytes(content)
    (tmp_path / "good.ttgir").write_text(SAMPLE)
    found = harvest([tmp_path])
    assert (found.files, len(found.cases), len(found.problems)) == (1, 6, 1)
    assert fragment in found.problems[0]


def test_garbage_gives_cases_or_bad_input():
    counts = set()
    for dice in map(Dice, range(80)):
        with suppress(BadInput):
            counts.add(len(of_text(dice.one_of((garbled, renumbered))(SAMPLE, dice)).cases))
    assert len(counts) >= 4


@pytest.mark.parametrize("target", ["sm90", pytest.param("gfx942", marks=pytest.mark.slow)])
def test_the_layouts_that_triton_prints_come_back(bench, target):
    for case in sample_cases(4, target, ("convert",)):
        found = of_text(bench.checker(target).ttgir(case))
        wanted = {step.layout for step in case.tested_steps if isinstance(step, Convert)}
        assert wanted <= {step.layout for step in steps(found, Convert)}, found.left_out
        assert {on.name for on, _ in found.cases} <= {target}


def test_seeds_come_from_caches_and_corpora_alike(tmp_path):
    (cached := tmp_path / "cache" / "ABC").mkdir(parents=True)
    (cached / "kernel.ttgir").write_text(SAMPLE)
    folder = write_entry(tmp_path / "corpus", saved := entry())
    (folder / "kernel.ttgir").write_text(SAMPLE.replace("maxPhase = 4", "maxPhase = 2"))
    seeds = load_seeds([tmp_path], TARGETS["sm90"])
    assert set(seeds.cases) == {saved.case, *(case for _, case in of_text(SAMPLE).cases)}
    assert (sum(seeds.left_out.values()), seeds.problems) == (1, [])
    assert load_seeds([folder / "case.json", cached / "kernel.ttgir"], TARGETS["sm90"]) == seeds
    with pytest.raises(BadInput, match=r"gives a case for gfx942: .*32 lanes"):
        load_seeds([tmp_path], TARGETS["gfx942"])


def test_entries_for_other_targets_are_counted():
    seeds = load_seeds([shipped_folder()], TARGETS["gfx942"])
    assert len(seeds.cases) + sum(seeds.left_out.values()) == len(list(shipped_folder().glob("*/case.json")))
