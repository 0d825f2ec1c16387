"""ldmatrix and stmatrix: some lanes name rows of 16 bytes, and the warp shares them out among its registers."""

from functools import cache

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.access import Access, gather_bytes, parts, scatter_bytes
from layoutfuzz.emulator.ptx.operands import U32, Operand
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import LANES, warp_present
from layoutfuzz.errors import KernelFault

ROW_BYTES = 16
_COMMON = ("sync", "aligned", "x1", "x2", "x4", "shared", "shared::cta")


@cache
def _arrangement(shape: str, transposed: bool, registers: int) -> tuple[Array, Array, int]:
    """For each lane and each run of bytes in its registers: the row, and the start within that row. Then its size."""
    lane, register, byte = np.ix_(range(LANES), range(registers), range(4))
    group, member = np.divmod(lane, 4)
    if shape == "m16n16":
        row, column = register // 2 * 16 + member * 4 + byte, register % 2 * 8 + group
    elif shape == "m16n8":
        row, column = register * 8 + member * 2 + byte % 2, byte // 2 * 8 + group
    elif transposed:
        row, column = register * 8 + member * 2 + byte // 2, group * 2 + byte % 2
    else:
        row, column = register * 8 + group, member * 4 + byte
    row, column = np.broadcast_arrays(row, column)
    size = 1 if shape != "m8n8" else 2 if transposed else 4
    return row[..., ::size].reshape(LANES, -1), column[..., ::size].reshape(LANES, -1), size


def _places(this: Instruction, machine: Machine, address: Operand, registers: Operand) -> tuple[Array, int]:
    lanes = machine.threads.by_warp(machine.active)
    if (partial := lanes.any(axis=1) & ~lanes.all(axis=1)).any():
        raise KernelFault("fault", "illegal instruction", f"only part of warp {partial.argmax()} takes part")
    count = len(parts(registers))
    rows, columns, size = _arrangement(this.choice(("m16n16", "m16n8")) or "m8n8", "trans" in this.modifiers, count)
    givers = np.flatnonzero(machine.active & (machine.threads.lane < 8 * count))
    starts = Access(this, machine, address, givers).shared_starts(ROW_BYTES).reshape(-1, 8 * count)
    return np.asarray(starts[:, rows] + columns).reshape(-1, 4 * count // size), size


@effect("ldmatrix.m8n8", types=["b16"], allow=[*_COMMON, "trans"], ready=warp_present)
@effect("ldmatrix.m16n16.trans", types=["b8"], allow=_COMMON, ready=warp_present)
def load_matrices(this: Instruction, machine: Machine) -> None:
    (registers, address), threads = this.operands, machine.active_threads()
    places, size = _places(this, machine, address, registers)
    rows = machine.shared.read(places, threads, size=size)
    scatter_bytes(machine, registers, U32, threads, rows)


@effect("stmatrix.m8n8", types=["b16"], allow=[*_COMMON, "trans"], ready=warp_present)
@effect("stmatrix.m16n8.trans", types=["b8"], allow=_COMMON, ready=warp_present)
def store_matrices(this: Instruction, machine: Machine) -> None:
    (address, registers), threads = this.operands, machine.active_threads()
    rows = gather_bytes(machine, registers, U32)[threads]
    places, size = _places(this, machine, address, registers)
    machine.shared.write(places, threads, rows, size=size)
