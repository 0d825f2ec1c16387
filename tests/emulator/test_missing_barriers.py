"""Takes one barrier out of PTX that Triton emits, and sees the race that it was there to prevent."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from triton.experimental import gluon
from triton.experimental.gluon import language as gl

from layoutfuzz import emulate
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.targets import find_target

SIDE = 32
BARRIER = re.compile(r"bar(\.warp)?\.sync[^;]*;|barrier\.cluster\.arrive[^;]*;\s*barrier\.cluster\.wait[^;]*;")


@gluon.jit
def offsets(layout: gl.constexpr):
    rows, columns = gl.arange(0, 32, gl.SliceLayout(1, layout)), gl.arange(0, 32, gl.SliceLayout(0, layout))
    return rows[:, None] * 32 + columns[None, :]


@gluon.jit
def convert_twice(x, y, A: gl.constexpr, B: gl.constexpr):
    first = gl.convert_layout(gl.load(x + offsets(A)), B)
    second = gl.convert_layout(2 * gl.load(x + offsets(A)) + 1, B)
    gl.store(y + offsets(B), second - first)


@gluon.jit
def store_twice(x, y, A: gl.constexpr, B: gl.constexpr):
    buffer = gl.allocate_shared_memory(gl.int32, [32, 32], gl.SwizzledSharedLayout(1, 1, 1, [1, 0]))
    buffer.store(gl.load(x + offsets(A)))
    buffer.store(gl.load(x + offsets(B)) + 1)
    gl.store(y + offsets(A), buffer.load(A))


def layouts(between):
    """Two layouts that make data cross between lanes alone, between warps, or between CTAs."""
    if between == "CTAs":
        return [gl.BlockedLayout([1, 1], [2, 16], [1, 1], [1, 0], [bases]) for bases in ([1, 0], [0, 1])]
    if between == "warps":
        return [gl.BlockedLayout([1, 1], [32, 1], [1, 4], [0, 1]), gl.BlockedLayout([1, 8], [32, 1], [1, 4], [0, 1])]
    return [gl.BlockedLayout([1, 1], lanes, [1, 1], [1, 0]) for lanes in ([1, 32], [32, 1])]


@cache
def races_without_each_barrier(kernel, between):
    x, y = np.arange(SIDE * SIDE, dtype=np.int32), np.zeros(SIDE * SIDE, np.int32)
    warps, ctas = (4 if between == "warps" else 1), (2 if between == "CTAs" else 1)
    whole = emulate(kernel, x, y, *layouts(between), num_warps=warps, num_ctas=ctas)
    np.testing.assert_array_equal(y, x + 1)
    binary = Binary("kernel", find_target("sm90"), warps, ctas, whole.shared.shape[1], whole.assembly, None)
    races = []
    for barrier in BARRIER.finditer(whole.assembly):
        text = whole.assembly[: barrier.start()] + whole.assembly[barrier.end() :]
        (run,) = run_emulated(replace(binary, assembly=text), [{"x": x.view(np.uint8), "y": y.view(np.uint8)}])
        # Threads advance in step here, so only the race check can tell.
        np.testing.assert_array_equal(run.memory["y"].view(np.int32), x + 1)
        races.append(run.hazard)
    return [race for race in races if race]


@pytest.mark.parametrize(
    ("kernel", "between", "said"),
    [
        (convert_twice, "lanes", "read after write between lanes"),
        (convert_twice, "lanes", "write after read between lanes"),
        (store_twice, "lanes", "write after write between lanes"),
        (convert_twice, "warps", "read after write between warps"),
        (convert_twice, "warps", "write after read between warps"),
        (store_twice, "warps", "write after write between warps"),
        (convert_twice, "CTAs", "read after write between CTAs"),
        (convert_twice, "CTAs", "write after read between CTAs"),
        (convert_twice, "CTAs", "can exit before the read"),
    ],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_a_removed_barrier_is_caught(kernel, between, said):
    found = [race for race in races_without_each_barrier(kernel, between) if said in race.detail]
    assert found
    assert all(race.kind == "race" and all(race.lines) for race in found)
