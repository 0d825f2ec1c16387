"""How long ordinary kernels take on the emulator and in Triton's interpreter, and the memory that a large grid takes.

Each is measured in a process of its own, since `TRITON_INTERPRET` counts when a kernel is defined.
"""

# Triton reads a kernel's annotations, so they cannot be Python's types.
# mypy: disable-error-code="no-untyped-def, untyped-decorator"

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext

import triton
import triton.language as tl

from benchmarks.measuring import Setting

_INTERPRETER = "interpreter"
_REPEATS = 3
_GRIDS = (50_000, 100_000)


@triton.jit
def add(x, y, out, count, N: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    tl.store(out + at, tl.load(x + at, at < count) + tl.load(y + at, at < count), at < count)


@triton.jit
def softmax(x, out, columns, N: tl.constexpr):
    at, start = tl.arange(0, N), tl.program_id(0) * columns
    row = tl.load(x + start + at, at < columns, float("-inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + start + at, powers / tl.sum(powers, 0), at < columns)


@triton.jit
def matmul(a, b, out, side, TILE: tl.constexpr):
    along = tl.arange(0, TILE)
    rows, columns = tl.program_id(0) * TILE + along[:, None], tl.program_id(1) * TILE + along[None, :]
    total = tl.zeros([TILE, TILE], tl.float32)
    for k in range(0, side, TILE):
        left, right = tl.load(a + rows * side + k + along[None, :]), tl.load(b + (k + along[:, None]) * side + columns)
        total = tl.dot(left, right, total)
    tl.store(out + rows * side + columns, total.to(tl.float16))


@triton.jit
def accumulate(x, out):
    tl.atomic_add(out + tl.program_id(0) % 64, tl.sum(tl.load(x + tl.arange(0, 128))))


def _seconds(launch: Callable[[], object]) -> float:
    """The best of a few, of which the first also compiles."""
    times = []
    for _ in range(1 + _REPEATS):
        start = time.process_time()
        launch()
        times.append(time.process_time() - start)
    return min(times[1:])


def _measure(engine: str) -> dict[str, float]:
    import torch

    from layoutfuzz import emulated

    (x, y, total), (rows, shares) = torch.randn(3, 1_000_000), torch.randn(2, 512, 1024)
    a, b, product = torch.randn(3, 512, 512).half()
    launches = {
        "addition of a million elements": lambda: add[(triton.cdiv(len(x), 1024),)](x, y, total, len(x), 1024),
        "softmax of 512 rows of 1,024": lambda: softmax[(512,)](rows, shares, 1024, 1024),
        "matmul of 512 x 512 x 512, in tiles of 64": lambda: matmul[(8, 8)](a, b, product, 512, 64),
    }
    with nullcontext() if engine == _INTERPRETER else emulated(engine):
        times = {name: _seconds(launch) for name, launch in launches.items()}
    torch.testing.assert_close((total, shares), (x + y, rows.softmax(1)))
    torch.testing.assert_close(product.float(), a.float() @ b.float(), atol=0.1, rtol=0.01)
    return times


def _peak_mib(target: str, programs: int) -> float:
    import numpy as np

    from layoutfuzz import emulate

    emulate(accumulate, np.ones(128, np.int32), np.zeros(64, np.int32), target=target, grid=(programs,))
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _in_process(engine: str, *programs: int) -> str:
    settings = {"OMP_NUM_THREADS": "1", "TRITON_INTERPRET": str(int(engine == _INTERPRETER))}
    command = [sys.executable, "-m", __name__, engine, *map(str, programs)]
    return subprocess.run(command, env=os.environ | settings, check=True, stdout=subprocess.PIPE, text=True).stdout


def figures(setting: Setting) -> Iterator[tuple[str, str]]:
    ours, theirs = (json.loads(_in_process(engine)) for engine in (setting.target, _INTERPRETER))
    for name, seconds in ours.items():
        yield name, f"{seconds:.2f} s, {seconds / theirs[name]:.2f} of the interpreter's {theirs[name]:.2f} s"
    for programs in _GRIDS:
        yield f"most memory for {programs:,} programs", f"{float(_in_process(setting.target, programs)):.0f} MiB"


if __name__ == "__main__":
    print(json.dumps(_peak_mib(sys.argv[1], int(sys.argv[2])) if sys.argv[2:] else _measure(sys.argv[1])))
