"""MFMA and WMMA. Sums are made in float64 and rounded once, so only those that are exact match hardware."""

import re

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.lanes import require_whole_waves
from layoutfuzz.emulator.llvm.table import Statement, effect
from layoutfuzz.emulator.llvm.values import Value, any_undefined, rows, spoiled, to_bytes
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import Unsupported

_DTYPES = {"f32": np.float32, "f16": np.float16, "bf16": ml_dtypes.bfloat16, "i8": np.int8, "i32": np.int32}
_NAME = re.compile(r"\.(mfma|wmma)\.(\w+)\.(\d+)x\d+x(\d+)\.?(bf16|f16|f32|i8)")
_MFMA = (
    *(f"f32.{shape}" for shape in ("16x16x4f32", "32x32x2f32", "16x16x16f16", "32x32x8f16")),
    *(f"f32.{shape}bf16.1k" for shape in ("16x16x16", "32x32x8")),
    *(f"f32.{shape}.{kind}" for shape in ("16x16x32", "32x32x16") for kind in ("f16", "bf16")),
    *(f"i32.{shape}i8" for shape in ("16x16x16", "32x32x8", "16x16x32.", "32x32x16.", "16x16x64.", "32x32x32.")),
)
_WMMA = tuple(f"f32.16x16x{depth}.{kind}" for depth in (16, 32) for kind in ("f16", "bf16"))


@effect(*(f"llvm.amdgcn.mfma.{name}" for name in _MFMA), *(f"llvm.amdgcn.wmma.{name}" for name in _WMMA))
def multiply(this: Statement, machine: Machine, *values: Value) -> Value:
    """Lane `l` holds part of row `l % side` of the first matrix, and of that column of the second and the sum."""
    require_whole_waves(this, machine)
    found, lanes = _NAME.search(this.name), machine.threads.lanes
    assert found
    family, summed, side, depth, factor = found[1], _DTYPES[found[2]], int(found[3]), int(found[4]), _DTYPES[found[5]]
    # Beside the matrices stand flags that negate, swap or broadcast; their places differ between LLVM's releases.
    places = (0, 1, 2) if family == "mfma" else [at for at, each in enumerate(this.operands) if each.type.count > 1]
    if any(value.bits.any() for at, value in enumerate(values) if at not in places):
        raise Unsupported(f"{this.name} with a modifier")
    left, right, start = (
        to_bytes(rows(values[at].bits, machine.threads.count), this.operands[at].type).view(dtype).astype(np.float64)
        for at, dtype in zip(places, (factor, factor, summed), strict=True)
    )
    product = _matrices(left, lanes, side, depth) @ _matrices(right, lanes, side, depth).mT
    repeats = left.shape[1] * lanes > side * depth
    lane, index = np.ix_(range(lanes), range(start.shape[1]))
    total = start + product[:, _result_rows(family, lane // side, index, lanes // side, repeats), lane % side].reshape(
        start.shape
    )
    result = Value(
        (total.astype(np.int64) if summed is np.int32 else total).astype(summed).view(np.uint32).astype(np.uint64)
    )
    unsure = np.any([rows(any_undefined(values[at]), machine.threads.count) for at in places], axis=0)
    return spoiled(result, np.repeat(machine.threads.by_warp(unsure).any(axis=1), lanes)[:, None], this.type)


def _matrices(held: Array, lanes: int, side: int, depth: int) -> Array:
    """Each run of `side` lanes holds the next part of K. On gfx11 the second run repeats the first."""
    parts = held.reshape(-1, lanes // side, side, held.shape[1])
    return parts.transpose(0, 2, 1, 3).reshape(len(parts), side, -1)[..., :depth]


def _result_rows(family: str, run: Array, index: Array, runs: int, repeats: bool) -> Array:
    """The runs of lanes take rows in turn: 4 at a time in MFMA, and 8 in WMMA, but 1 on gfx11."""
    together = 4 if family == "mfma" else 1 if repeats else 8
    return np.asarray((index // together * runs + run) * together + index % together)
