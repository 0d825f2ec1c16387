"""Intrinsics that move data between the lanes of a wave. A *row* is 16 lanes, and a *bank* 4 lanes of a row."""

from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate
from layoutfuzz.emulator.llvm.values import Value, chosen, computed, constant, moved, rows, side_by_side, spoiled
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import Unsupported

ROW = 16
NOWHERE = -1  # as a source lane


def _fetch(machine: Machine, value: Value, lanes: Array) -> Value:
    threads = machine.threads
    return moved(lambda bits: threads.read_lanes(rows(bits, threads.count), lanes % threads.lanes), value)


def _is_active(machine: Machine, lanes: Array) -> Array:
    return np.asarray((lanes != NOWHERE) & machine.threads.read_lanes(machine.active, lanes % machine.threads.lanes))


def _choose(where: Array, first: Value, second: Value) -> Value:
    return chosen(where[:, None], first, second)


def _fetch_or_zero(machine: Machine, value: Value, lanes: Array) -> Value:
    return _choose(_is_active(machine, lanes), _fetch(machine, value, lanes), constant(0))


def _column(machine: Machine, value: Value) -> Array:
    return rows(value.bits, machine.threads.count)[:, 0].astype(np.int64)


def require_whole_waves(this: Statement, machine: Machine) -> None:
    waves = machine.threads.by_warp(machine.active)
    if (waves.any(axis=1) != waves.all(axis=1)).any():
        raise Unsupported(f"{this.name} with some lanes of a wave inactive")


@effect("llvm.amdgcn.ds.bpermute", form="i32 i32")
def permute_backward(this: Statement, machine: Machine, address: Value, value: Value) -> Value:
    """Each lane names its source by a byte address, 4 to a lane. An inactive source gives 0."""
    lanes = machine.threads.lanes
    result = _fetch_or_zero(machine, value, _column(machine, address) // 4 % lanes)
    return spoiled(result, address.unsure() & 4 * (lanes - 1) != 0, this.type)


@effect("llvm.amdgcn.ds.permute", form="i32 i32")
def permute_forward(this: Statement, machine: Machine, address: Value, value: Value) -> Value:
    """Each lane names where its value goes. The highest sender wins, and a lane that is sent nothing gets 0."""
    threads, senders = machine.threads, machine.active_threads()
    receivers = threads.index - threads.lane + _column(machine, address) // 4 % threads.lanes
    sources = np.full(threads.count, NOWHERE)
    sources[receivers[senders]] = threads.lane[senders]
    unsure = rows(address.unsure() & 4 * (threads.lanes - 1), threads.count)[:, 0] != 0
    return spoiled(
        _fetch_or_zero(machine, value, sources), threads.ballot(unsure & machine.active)[:, None] != 0, this.type
    )


@effect("llvm.amdgcn.ds.swizzle", form="i32 i32")
def swizzle(_: Statement, machine: Machine, value: Value, pattern: Value) -> Value:
    """With bit 15 clear, three 5-bit masks act on the lane's number within 32; with it set, quads are permuted."""
    lane, code = machine.threads.lane, immediate(pattern)
    if code >= 0xC000:
        raise Unsupported("ds_swizzle in its rotate or FFT mode")
    if code & 0x8000:
        return _fetch_or_zero(machine, value, _within_quads(lane, code))
    return _fetch_or_zero(machine, value, (lane & (code | 32) & 63 | code >> 5 & 31) ^ code >> 10 & 31)


def _within_quads(lane: Array, selectors: int) -> Array:
    return lane & ~3 | selectors >> 2 * (lane & 3) & 3


def _within_row(lane: Array, place: Array) -> Array:
    return np.where((place >= 0) & (place < ROW), lane - lane % ROW + place, NOWHERE)


# By the upper bits of a control that holds a count in its lowest four.
_COUNTED: dict[int, Callable[[Array, int], Array]] = {
    0x100: lambda lane, count: _within_row(lane, lane % ROW + count),  # row_shl
    0x110: lambda lane, count: _within_row(lane, lane % ROW - count),  # row_shr
    0x120: lambda lane, count: _within_row(lane, (lane - count) % ROW),  # row_ror
    0x150: lambda lane, count: lane - lane % ROW + count,  # row_share, row_newbcast
    0x160: lambda lane, count: lane ^ count,  # row_xmask
}
_FIXED: dict[int, Callable[[Array], Array]] = {
    0x130: lambda lane: np.where(lane < 63, lane + 1, NOWHERE),  # wave_shl
    0x134: lambda lane: (lane + 1) % 64,  # wave_rol
    0x138: lambda lane: lane - 1,  # wave_shr
    0x13C: lambda lane: (lane - 1) % 64,  # wave_ror
    0x140: lambda lane: lane ^ 15,  # row_mirror
    0x141: lambda lane: lane ^ 7,  # row_half_mirror
    0x142: lambda lane: lane - lane % ROW - 1,  # row_bcast15
    0x143: lambda lane: np.where(lane >= 32, 31, NOWHERE),  # row_bcast31
}
_BROADCASTS = (0x142, 0x143)  # rows with no source are left alone, whatever `bound_ctrl` says


def _dpp_sources(lane: Array, control: int) -> Array:
    if control < 0x100:
        return _within_quads(lane, control)
    if control in _FIXED:
        return _FIXED[control](lane)
    if control & ~15 in _COUNTED:
        return _COUNTED[control & ~15](lane, control & 15)
    raise Unsupported(f"the DPP control {control:#x}")


@effect("llvm.amdgcn.update.dpp", form="T T i32 i32 i32 i1")
def update_dpp(_: Statement, machine: Machine, old: Value, value: Value, *settings: Value) -> Value:
    """A lane that the masks leave out keeps `old`. So does one with no active source, unless `bound_ctrl` gives 0."""
    control, row_mask, bank_mask, bound_ctrl = map(immediate, settings)
    lane = machine.threads.lane
    sources = _dpp_sources(lane, control)
    writes = (row_mask >> lane // ROW & bank_mask >> lane // 4 % 4 & 1).astype(bool)
    if not bound_ctrl:
        writes &= _is_active(machine, sources)
    elif control in _BROADCASTS:
        writes &= sources != NOWHERE
    return _choose(writes, _fetch_or_zero(machine, value, sources), old)


@effect("llvm.amdgcn.permlane16", "llvm.amdgcn.permlanex16", form="T T i32 i32 i1 i1")
def permute_rows(this: Statement, machine: Machine, old: Value, value: Value, *settings: Value) -> Value:
    """Two words hold a 4-bit source for each place in a row: of the lane's own row, or with `x` of its neighbour."""
    low, high, fetch_inactive, bound_ctrl = settings
    lane = machine.threads.lane
    selectors = np.where(lane % ROW < 8, _column(machine, low), _column(machine, high))
    sources = (lane - lane % ROW ^ ROW * ("x16" in this.name)) + (selectors >> 4 * (lane % 8) & 15)
    reads = _is_active(machine, sources) | bool(immediate(fetch_inactive))
    result = _choose(reads, _fetch(machine, value, sources), constant(0) if immediate(bound_ctrl) else old)
    return spoiled(result, (low.unsure() | high.unsure()) != 0, this.type)


@effect("llvm.amdgcn.permlane16.swap", "llvm.amdgcn.permlane32.swap", form="i32 i32 i1 i1 -> struct")
def swap_rows(this: Statement, machine: Machine, first: Value, second: Value, *_: Value) -> Value:
    """The odd runs of 16 or 32 lanes of `first` trade places with the even runs of `second`."""
    require_whole_waves(this, machine)
    lane, run = machine.threads.lane, 16 if "16" in this.name else 32
    odd = lane & run != 0
    results = (
        _choose(odd, _fetch(machine, second, lane ^ run), first),
        _choose(odd, second, _fetch(machine, first, lane ^ run)),
    )
    return moved(side_by_side, *results)


@effect("llvm.amdgcn.readlane", form="T i32")
def read_lane(this: Statement, machine: Machine, value: Value, lane: Value) -> Value:
    return spoiled(_fetch(machine, value, _column(machine, lane)), lane.unsure() != 0, this.type)


@effect("llvm.amdgcn.readfirstlane", form="T")
def read_first_lane(_: Statement, machine: Machine, value: Value) -> Value:
    threads = machine.threads
    return _fetch(machine, value, np.repeat(threads.by_warp(machine.active).argmax(axis=1), threads.lanes))


@effect("llvm.amdgcn.ballot", form="i1 -> i32|i64")
def ballot(this: Statement, machine: Machine, flag: Value) -> Value:
    """An inactive lane votes 0."""

    def votes(bits: Array) -> Array:
        return machine.threads.ballot((bits[:, 0] != 0) & machine.active).astype(np.uint64)[:, None] & this.type.mask

    return moved(votes, flag)


@effect("llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi", form="i32 i32")
def count_below(this: Statement, machine: Machine, mask: Value, start: Value) -> Value:
    """Adds the bits of `mask`, which stands for lanes 0 to 31 or 32 to 63, that belong to lower lanes."""
    below = (1 << machine.threads.lane.astype(np.uint64)[:, None]) - 1 >> 32 * this.name.endswith("hi")
    return computed(start.bits + np.bitwise_count(mask.bits & below), this.type, mask, start)
