"""mma and wgmma. Sums are made in float64 and rounded once, so only those that are exact match hardware bit for bit."""

from functools import cache

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Queue
from layoutfuzz.emulator.ptx.access import gather_bytes, scatter_bytes
from layoutfuzz.emulator.ptx.asynchronous import constant
from layoutfuzz.emulator.ptx.descriptors import CORE_ROWS, read_matrix
from layoutfuzz.emulator.ptx.operands import PRED, U32, Operand, Vector
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import LANES, warp_present

ROWS = 16  # of one warp's part
_TYPES = ("f32", "f16", "bf16", "s32", "s8", "u8")
TF32_BITS = 0xFFFFE000
_WIDE_SHAPES = [f"m64n{width}k{depth}" for width in range(8, 257, 8) for depth in (8, 16, 32)]


@cache
def _fragment(rows: int, columns: int, run: int) -> tuple[Array, Array]:
    """The row and column of each element of each lane: 4 lanes share a row, with `run` neighbours each."""
    lane, index = np.ix_(range(LANES), range(rows * columns // LANES))
    turn, halves = index // run, rows // CORE_ROWS
    return lane // 4 + turn % halves * CORE_ROWS, (turn // halves * 4 + lane % 4) * run + index % run


def _factors(this: Instruction, data: Array, position: int) -> Array:
    """The bytes of operand 1 or 2, as numbers. The low bits of a tf32 are ignored."""
    data = np.ascontiguousarray(data)
    if "tf32" in this.modifiers:
        return (data.view(np.uint32) & TF32_BITS).view(np.float32).astype(np.float64)
    return data.view(this.types[position].dtype).astype(np.float64)


def _unpacked(held: Array, rows: int, run: int) -> Array:
    """A matrix for each warp, from the numbers that its lanes hold."""
    columns = held.shape[1] * LANES // rows
    matrices = np.empty((len(held) // LANES, rows, columns))
    matrices[:, *_fragment(rows, columns, run)] = held.reshape(len(matrices), LANES, -1)
    return matrices


def _from_registers(this: Instruction, machine: Machine, operand: Operand, position: int, rows: int) -> Array:
    data = gather_bytes(machine, operand, U32)[machine.active]
    held = _factors(this, data, position)
    return _unpacked(held, rows, run=4 * held.shape[1] // data.shape[1])


def _accumulator(this: Instruction, machine: Machine, operand: Operand) -> Array:
    held = np.ascontiguousarray(gather_bytes(machine, operand, U32)[machine.active]).view(this.type.dtype)
    return _unpacked(held.astype(np.float64), ROWS, run=2)


def _deliver(this: Instruction, machine: Machine, total: Array) -> None:
    held = total[:, *_fragment(ROWS, total.shape[2], 2)].reshape(len(total) * LANES, -1)
    if "satfinite" in this.modifiers:
        held = held.clip(-(2**31), 2**31 - 1)
    rounded = (held if this.type.is_float else held.astype(np.int64)).astype(this.type.dtype, order="C")
    scatter_bytes(machine, this.operands[0], U32, machine.active_threads(), rounded.view(np.uint8))


@effect(
    "mma.sync.aligned.row.col",
    types=_TYPES,
    allow=["m16n8k8", "m16n8k16", "m16n8k32", "tf32", "satfinite"],
    ready=warp_present,
)
def multiply(this: Instruction, machine: Machine) -> None:
    _, left, right, start = this.operands
    product = _from_registers(this, machine, left, 1, ROWS) @ _from_registers(this, machine, right, 2, CORE_ROWS).mT
    _deliver(this, machine, product + _accumulator(this, machine, start))


@effect("wgmma.mma_async.sync.aligned", types=_TYPES, allow=[*_WIDE_SHAPES, "tf32", "satfinite"], ready=warp_present)
def multiply_in_warpgroup(this: Instruction, machine: Machine) -> None:
    """Each warp makes its own 16 of the 64 rows. Then come a sign for each operand, and whether each is transposed."""
    start, left, right, keeps, *rest = this.operands
    options, in_registers = [constant(machine, each) for each in rest], isinstance(left, Vector)
    signs, flips = options[:2], [*[0] * in_registers, *options[2:], 0, 0]
    total, leaders = _accumulator(this, machine, start), machine.active_threads()[::LANES]
    if in_registers:
        first = _from_registers(this, machine, left, 1, ROWS)
    else:
        own_rows = leaders[:, None] // LANES % 4 * ROWS + np.arange(ROWS)
        first = _from_shared(this, machine, left, 1, own_rows, bool(flips[0]))
    columns = np.tile(np.arange(total.shape[2]), (len(leaders), 1))
    product = first @ _from_shared(this, machine, right, 2, columns, bool(flips[1])).mT
    sign = -1 if len(set(signs)) > 1 else 1
    _deliver(this, machine, sign * product + np.where(keeps.read(machine, PRED)[leaders, None, None], total, 0))


def _from_shared(
    this: Instruction, machine: Machine, operand: Operand, position: int, rows: Array, transposed: bool
) -> Array:
    """For each warp, the K of each of its `rows`: those of the first matrix, or columns of the second."""
    data, _ = read_matrix(
        this, machine, operand, machine.active_threads()[::LANES], rows, 2 * transposed, Queue.PRODUCT
    )
    return _factors(this, data, position)
