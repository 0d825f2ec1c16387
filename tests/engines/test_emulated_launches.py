"""The emulator as an engine for launches with a grid, scalars and pointers into buffers."""

import numpy as np
import pytest
import triton
import triton.language as tl

from layoutfuzz.compiler.arguments import Argument
from layoutfuzz.compiler.binding import bind_and_compile
from layoutfuzz.emulation.host import for_triton
from layoutfuzz.engines.emulated import run_emulated
from layoutfuzz.engines.runs import Launch, Pointer
from layoutfuzz.targets import find_target


@triton.jit
def pick(x, y, out, limit):
    at = tl.program_id(0) + tl.num_programs(0) * (tl.program_id(1) + tl.num_programs(1) * tl.program_id(2))
    if at >= limit:
        return
    value = tl.load(x) if at % 2 else tl.load(y)
    tl.store(out + at, value + tl.num_programs(2) + tl.atomic_cas(out + at, 0, 1))


@pytest.mark.parametrize("target", ["sm90", "gfx942"])
def test_each_launch_has_its_own_grid_scalars_and_offsets(target):
    unaligned = for_triton(np.zeros(8, np.int32)[1:])
    options = {"num_warps": 1, "num_ctas": 1}
    binary = bind_and_compile(pick, find_target(target), [unaligned] * 3 + [5], options).binary
    memory = {"in": np.arange(10, 50, 10, np.int32).view(np.uint8), "out": np.zeros(24, np.uint8)}

    def launch(offset, limit, grid):
        pointers = Pointer("in", offset), Pointer("in", 12), Pointer("out")
        arguments = (*(Argument("p", "*i32", each) for each in pointers), Argument("limit", "i32", limit))
        return Launch(memory, arguments, grid)

    first, second, third = run_emulated(binary, [launch(4, 5, (3, 1, 2)), launch(0, 9, (1, 2)), launch(0, 9, (7,))])
    assert first.memory["out"].view(np.int32).tolist() == [42, 22, 42, 22, 42, 0]
    assert second.memory["out"].view(np.int32).tolist() == [41, 11, 0, 0, 0, 0]
    assert (first.hazard, second.hazard) == (None, None)
    assert "byte 24 of out" in str(third.fault)
