import re
from dataclasses import replace

import pytest

from layoutfuzz.campaign.reruns import Rerunner
from layoutfuzz.compiler.client import Compiler
from layoutfuzz.elements import Element
from layoutfuzz.layouts import Blocked
from layoutfuzz.ops import Convert, Store
from layoutfuzz.outcome import Kind
from layoutfuzz.program.data import Span
from layoutfuzz.store.corpus import shipped_folder
from tests.support.cases import case, load
from tests.support.entries import SUM, entry, write_entry
from tests.support.in_process import invoke

BLOCKED = "BlockedLayout([2], [32], [1], [0])"
# Stored through shared memory, with values that tell no element from another.
CONVERSION = case(
    load("x0", (64,), Element.I32, Blocked((1,), (32,), (2,), (0,)), Span(1, 2)),
    Convert("x1", "x0", Blocked((2,), (32,), (2,), (0,))),
    Store("x1"),
    warps=2,
)


@pytest.fixture
def on_bench(bench, monkeypatch):
    """Reruns use the compiler that other tests have started."""
    monkeypatch.setattr(Rerunner, "setup", lambda _, __, target: bench.setup(target.name))
    return bench.setup()


def test_a_pasted_type_gives_the_shape_and_the_element(tmp_path):
    shared = "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>"
    done = invoke(tmp_path, "show", f"!ttg.memdesc<8xf16, {shared}, #smem>")
    assert done.out == invoke(tmp_path, "show", shared, "--shape", "8", "--dtype", "fp16").out
    assert "14/3" in done.out


def test_a_listing_that_starts_with_its_dash_is_no_option(tmp_path):
    done = invoke(tmp_path, "show", "- offset=1 -> (1)\nwhere out dims are: [dim0 (size 2)]", "--shape", "2")
    assert (done.status, "4/1" in done.out) == (0, True)


def test_a_layout_is_drawn_over_its_own_shape(tmp_path):
    done = invoke(tmp_path, "show", BLOCKED, "--svg", "a b/layout.svg")
    assert done.status == 0
    assert re.search(r"28:0 +28:1 +29:0", done.out)
    assert ">31:1<" in (tmp_path / "a b/layout.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere"], "neither an entry nor a layout"),
        (["."], "holds 0 entries"),
        (["BlockedLayout("], "is not a layout"),
        (["SwizzledSharedLayout(1, 1, 1, [0])"], "--shape"),
        ([BLOCKED, "--shape", "8x8"], "rank"),
        ([BLOCKED, "--dtype", "fp17"], "did you mean fp16?"),
        ([BLOCKED, "--at", "64"], "no element of 64"),
        ([BLOCKED, "--at", "left"], "coordinates"),
        (["BlockedLayout([4096], [32], [32], [0])"], "does not fit"),
    ],
)
def test_bad_usage(tmp_path, arguments, words):
    invoke(tmp_path, "show", *arguments).assert_one_line(2, words)


def test_wrong_values_are_traced_to_their_elements(tmp_path, on_bench, monkeypatch):
    def swap_stored_pairs(compiler, request, real=Compiler.compile):
        binary = real(compiler, request)
        return replace(binary, assembly=re.sub(r"(st.global.v2.*\{) (%\w+), (%\w+)", r"\1 \3, \2", binary.assembly))

    monkeypatch.setattr(Compiler, "compile", swap_stored_pairs)
    done = invoke(tmp_path, "show", write_entry(tmp_path, entry(program=CONVERSION)))
    assert "It still fails" in done.out
    assert re.findall(r"<(\d+)", done.out) == [str(element ^ 1) for element in range(64)]


def test_what_passes_now_is_told_from_what_the_emulator_cannot_see(on_bench):
    with Rerunner(lambda _: None) as rerunner:
        assert "no longer fails" in rerunner.rerun(entry(), None, "sm90").said
        assert "takes a GPU" in rerunner.rerun(entry(kind=Kind.DISAGREEMENT), None, "sm90").said
        assert "could not be run" in rerunner.rerun(entry(), None, "gfx942").said


def test_the_layouts_are_drawn_when_nothing_can_be_run(tmp_path):
    (tmp_path / "broken/triton").mkdir(parents=True)
    (tmp_path / "broken/triton/__init__.py").write_text("raise ImportError('unbuilt')")
    done = invoke(tmp_path, "show", write_entry(tmp_path, entry(program=SUM)), "--triton", "broken")
    assert done.status == 0
    assert all(words in done.out for words in ("could not be run again", "unbuilt", "31:0"))


@pytest.mark.slow
def test_misplaced_bytes_are_traced_on_a_release_that_has_the_bug(tmp_path):
    done = invoke(tmp_path, "show", shipped_folder() / "wrong-result-call-swizzled-42aa3877", "--triton", "3.6.0")
    assert "It still fails on Triton 3.6.0" in done.out
    assert "holds the value of element i of in_x1" in done.out
