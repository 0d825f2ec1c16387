"""mma, and what all products share.

Sums are made in float64 and rounded once, so only those that are exact match hardware bit for bit.
"""

from functools import cache

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.access import gather_bytes, parts, scatter_bytes
from layoutfuzz.emulator.ptx.asynchronous import constant
from layoutfuzz.emulator.ptx.conversions import TF32_BITS, nibbles
from layoutfuzz.emulator.ptx.descriptors import CORE_ROWS
from layoutfuzz.emulator.ptx.operands import TYPES, U32, U64, Operand, Type
from layoutfuzz.emulator.ptx.rounding import canonical
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import LANES, warp_present

ROWS = 16  # of one warp's part
FP4, FP8 = TYPES["e2m1"], "<e4m3,e5m2>"
_MMA = "mma.sync.aligned.row.col"
_FP8_OR_FP4 = "<e4m3,e5m2,e2m1>"
SCALE_COUNTS = {"scale_vec::1X": 1, "scale_vec::2X": 2, "scale_vec::4X": 4}  # for each row of a factor


def numbers(data: Array, kind: Type, packs_fp4: bool = False) -> Array:
    """Rows of bytes, as factors. The low bits of a tf32 are ignored, and an fp4 with a byte to itself is its middle."""
    data = np.ascontiguousarray(data).view(np.uint8)
    if kind is FP4:
        data = nibbles(data) if packs_fp4 else data >> 2 & 15
    elif kind.name in ("tf32", "ue4m3"):
        data = data.view(np.uint32) & TF32_BITS if kind.name == "tf32" else data & 0x7F
    return data.view(kind.dtype).astype(np.float64)


def scaled(factors: Array, scales: Array) -> Array:
    """Each scale stands for an equal part of its row."""
    return np.asarray(factors * np.repeat(scales, factors.shape[-1] // scales.shape[-1], axis=-1))


def sums(total: Array, kind: Type, saturates: bool = False) -> Array:
    """A sum is never -0."""
    if kind.is_float:
        return canonical(total.astype(kind.dtype, order="C") + 0)
    return (total.clip(-(2**31), 2**31 - 1) if saturates else total).astype(np.int64).astype(kind.dtype, order="C")


@cache
def _fragment(rows: int, columns: int, run: int) -> tuple[Array, Array]:
    """The row and column of each element of each lane: 4 lanes share a row, with `run` neighbours each."""
    lane, index = np.ix_(range(LANES), range(rows * columns // LANES))
    turn, halves = index // run, rows // CORE_ROWS
    return lane // 4 + turn % halves * CORE_ROWS, (turn // halves * 4 + lane % 4) * run + index % run


def _unpacked(held: Array, rows: int, run: int) -> Array:
    """A matrix for each warp, from the numbers that its lanes hold."""
    columns = held.shape[1] * LANES // rows
    matrices = np.empty((len(held) // LANES, rows, columns))
    matrices[:, *_fragment(rows, columns, run)] = held.reshape(len(matrices), LANES, -1)
    return matrices


def _word(this: Instruction) -> Type:
    return U64 if this.type.bits == 64 else U32


def factor(this: Instruction, machine: Machine, position: int, rows: int) -> Array:
    """Operand 1 or 2, from registers: for each warp, the K of each row of the first or column of the second."""
    operand, packs_fp4 = this.operands[position], "m16n8k64" in this.modifiers
    held = numbers(gather_bytes(machine, operand, _word(this))[machine.active], this.types[position], packs_fp4)
    return _unpacked(held, rows, run=held.shape[1] // len(parts(operand)))


def accumulator(this: Instruction, machine: Machine, operand: Operand, rows: int = ROWS) -> Array:
    return _unpacked(numbers(gather_bytes(machine, operand, _word(this))[machine.active], this.type), rows, run=2)


def deliver(this: Instruction, machine: Machine, total: Array) -> None:
    held = total[:, *_fragment(*total.shape[1:], 2)].reshape(len(total) * LANES, -1)
    data = sums(held, this.type, "satfinite" in this.modifiers).view(np.uint8)
    scatter_bytes(machine, this.operands[0], _word(this), machine.active_threads(), data)


@effect(
    f"{_MMA}.m16n8k<8,16>.<f16.f16.f16.f16,f32.f16.f16.f32,f32.bf16.bf16.f32>",
    f"{_MMA}.m16n8k<4,8>.f32.tf32.tf32.f32",
    f"{_MMA}.<m8n8k4,m16n8k4,m16n8k8,m16n8k16>.f64.f64.f64.f64",
    f"{_MMA}.m16n8k<16,32><,.satfinite>.s32.<s8,u8>.<s8,u8>.s32",
    f"{_MMA}.m16n8k32.f32.{FP8}.{FP8}.f32",
    f"{_MMA}.m16n8k32.f16.{FP8}.{FP8}.f16",
    ready=warp_present,
)
def multiply(this: Instruction, machine: Machine) -> None:
    rows = CORE_ROWS if "m8n8k4" in this.modifiers else ROWS
    product = factor(this, machine, 1, rows) @ factor(this, machine, 2, CORE_ROWS).mT
    deliver(this, machine, product + accumulator(this, machine, this.operands[3], rows))


@effect(
    f"{_MMA}.m16n8k32.kind::mxf8f6f4.block_scale.scale_vec::1X.f32.{_FP8_OR_FP4}.{_FP8_OR_FP4}.f32.ue8m0",
    f"{_MMA}.m16n8k64.kind::<mxf4,mxf4nvf4>.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0",
    f"{_MMA}.m16n8k64.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.<ue4m3,ue8m0>",
    ready=warp_present,
)
def multiply_scaled(this: Instruction, machine: Machine) -> None:
    first = scaled(factor(this, machine, 1, ROWS), _scales(this, machine, 4, ROWS))
    second = scaled(factor(this, machine, 2, CORE_ROWS), _scales(this, machine, 6, CORE_ROWS))
    deliver(this, machine, first @ second.mT + accumulator(this, machine, this.operands[3]))


def _scales(this: Instruction, machine: Machine, position: int, rows: int) -> Array:
    """The next operand says which byte comes first, and which of the 4 lanes that share a row give its scales."""
    source, selector = this.operands[position : position + 2]
    (byte, giver), row = (constant(machine, each) for each in parts(selector)), np.arange(rows)
    lanes = row % CORE_ROWS * 4 + giver * (rows // CORE_ROWS) + row // CORE_ROWS
    held = gather_bytes(machine, source, U32)[machine.active].reshape(-1, LANES, 4)
    return numbers(held[:, lanes, byte : byte + SCALE_COUNTS[this.choice(SCALE_COUNTS) or ""]], this.types[-1])
