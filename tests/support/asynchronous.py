"""One small correct program for each asynchronous operation."""

import re
from dataclasses import replace

from layoutfuzz.check.launches import initial_memory
from layoutfuzz.check.verdicts import judge
from layoutfuzz.elements import Element
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.layouts import NVMMA, Blocked, NVMMAShared
from layoutfuzz.ops import (
    Allocate,
    AsyncCopy,
    AsyncWait,
    Mma,
    Pipeline,
    SharedLoad,
    SharedStore,
    Store,
    TmaLoad,
    TmaStore,
)
from layoutfuzz.program.data import Span
from tests.support.cases import blocked, case, load, unswizzled

FP16, SMALL = Element.FP16, Span(-3, 3)
TILE, ROWS, COLUMNS = (16, 32), blocked(2, warps=4), Blocked((1, 1), (16, 2), (1, 4), (0, 1))
SWIZZLED = NVMMAShared(128, 32)


def read_back(buffer, result="y"):
    return SharedLoad(result, buffer, COLUMNS), Store(result)


def copies(masked=False):
    """Two in flight, and the first is read before the second is waited for."""
    starts = [
        step
        for source, buffer in (("x0", "s0"), ("x1", "s1"))
        for step in (
            load(source, TILE, layout=ROWS),
            Allocate(buffer, Element.I32, TILE, unswizzled(2)),
            AsyncCopy(buffer, source, masked),
        )
    ]
    return case(*starts, AsyncWait("s0"), *read_back("s0", "y0"), AsyncWait("s1"), *read_back("s1", "y1"), warps=4)


def tma_load(extent=TILE, start=(0, 0), layout=SWIZZLED):
    return case(Allocate("s", Element.I32, TILE, layout), TmaLoad(0, "s", extent, start), *read_back("s"), warps=4)


def tma_store(extent=TILE, start=(0, 0)):
    filled = load("x", TILE, layout=COLUMNS), Allocate("s", Element.I32, TILE, SWIZZLED, "x")
    again = load("z", TILE, layout=ROWS), SharedStore("s", "z"), *read_back("s")
    return case(*filled, TmaStore(0, "s", extent, start), *again, warps=4)


def wgmma(swizzle=64, transposed=False, is_async=False):
    """Both operands are in shared memory, and one is overwritten afterwards."""
    layout = NVMMAShared(swizzle, 16, 2, transposed)
    left = load("a", (64, 64), FP16, ROWS, SMALL), Allocate("s0", FP16, (64, 64), layout, "a")
    right = load("b", (64, 64), FP16, ROWS, SMALL), Allocate("s1", FP16, (64, 64), layout, "b")
    start = load("c", (64, 64), Element.FP32, NVMMA((3, 0), (4, 1), (16, 64, 16)), SMALL)
    product = Mma("d", "s0", "s1", "c", is_async), Store("d")
    return case(*left, *right, start, *product, SharedStore("s1", "a"), *read_back("s1"), warps=4)


def pipeline(pairing, workers=0, stages=2, tiles=5):
    ring = Allocate("s", Element.I32, (stages, *TILE), SWIZZLED)
    return case(
        load("x", TILE, layout=COLUMNS), ring, Pipeline("s", "x", pairing, tiles=tiles, workers=workers), warps=4
    )


def failure_of(bench, program, pattern, replacement, target="sm90"):
    """Of a correct program, once its assembly is changed."""
    binary = bench.binary(program, target)
    assembly, count = re.subn(pattern, replacement, binary.assembly)
    assert count
    memories = [initial_memory(values) for values in program.rounds]
    assert judge("emulator", program.rounds, run_emulated(binary, memories), {}) is None
    return judge("emulator", program.rounds, run_emulated(replace(binary, assembly=assembly), memories), {})
