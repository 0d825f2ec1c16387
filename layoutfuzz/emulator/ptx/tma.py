"""TMA's copies of a box, between a tensor and shared memory."""

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.memory import CTA_WINDOW
from layoutfuzz.emulator.pending import Queue
from layoutfuzz.emulator.ptx.access import Access, combiner, parts
from layoutfuzz.emulator.ptx.boxes import Box, find_box
from layoutfuzz.emulator.ptx.conversions import to_tf32
from layoutfuzz.emulator.ptx.mbarrier import barriers_at, ranks_named
from layoutfuzz.emulator.ptx.operands import TYPES, Operand
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.errors import KernelFault

_RANK = "<1d,2d,3d,4d,5d>"
_NAN = np.array([0xF7, 0x7F], np.uint8)  # repeated, it is one in every float type
_REDUCIBLE = {
    "add": ("u32", "s32", "u64", "f16", "bf16", "f32", "f64"),
    **dict.fromkeys(("min", "max"), ("u32", "s32", "u64", "s64", "f16", "bf16")),
    **dict.fromkeys(("inc", "dec"), ("u32",)),
    **dict.fromkeys(("and", "or", "xor"), ("u32", "s32", "u64")),
}


def _each_issuer(this: Instruction, machine: Machine, address: Operand) -> list[Access]:
    return [Access(this, machine, address, np.array([thread])) for thread in machine.active_threads()]


@effect(
    *(
        f"cp.async.bulk.tensor.{mode}.shared::<cta,cluster>.global.mbarrier::complete_tx::bytes"
        for mode in (f"{_RANK}<,.tile>", "2d.tile::gather4", "<3d,4d,5d>.im2col")
    ),
    allow=["multicast::cluster", "cta_group::1", "cta_group::2", "L2::cache_hint"],
)
def load_box(this: Instruction, machine: Machine) -> None:
    """A multicast goes to the same places, and the same mbarrier, in each CTA that its mask names.

    With `cta_group::2`, the mbarrier is in that CTA of each pair which is odd or even as the given one is.
    """
    target, tensor, mbarrier, *rest = this.operands
    shifts = parts(rest.pop(0)) if "im2col" in this.modifiers else None
    for shared in _each_issuer(this, machine, target):
        (thread,), signal = shared.threads, Access(this, machine, mbarrier, shared.threads, "shared::cluster")
        offsets = np.array([each.read(machine, TYPES["u16"])[thread] for each in shifts]) if shifts else None
        copies = [(shared, signal)]
        if "multicast::cluster" in this.modifiers:
            paired = int("cta_group::2" in this.modifiers)
            parity = int(signal.addresses[0]) // CTA_WINDOW & paired
            ranks = ranks_named(machine, rest[0], thread)
            copies = [(shared.in_cta(rank), signal.in_cta(rank & ~paired | parity)) for rank in ranks]
        for into, told in copies:
            _land(machine, find_box(this, machine, tensor, into, False, offsets), told)


def _land(machine: Machine, box: Box, signal: Access) -> None:
    """Elements outside the tensor count among the bytes that land."""
    data = np.zeros((len(box.inside), box.kind.size), np.uint8)
    if box.fills_with_nan:
        data[:] = np.resize(_NAN, box.kind.size)
    if box.inside.any():
        found = machine.memory.load(box.addresses, box.kind.size, signal.threads)
        data[box.inside] = to_tf32(found.view(np.uint32)).view(np.uint8) if box.kind.name == "tf32" else found
    machine.proxy.check(box.places, signal.threads, True, box.used)
    machine.shared.write(box.places, signal.threads, data.reshape(1, -1), size=box.used)
    flight = machine.pending.launch(box.places, signal.threads, True, None, box.used)
    for barrier, _ in barriers_at(signal):
        barrier.land(flight, signal.threads)


def _take(this: Instruction, machine: Machine, shared: Access) -> tuple[Box, Array]:
    """The box of a store, and the bytes of each element that it writes."""
    box = find_box(this, machine, this.operands[0], shared, stores=True)
    machine.proxy.check(box.places, shared.threads, False, box.used)
    data = machine.shared.read(box.places, shared.threads, size=box.used).reshape(-1, box.kind.size)
    machine.pending.launch(box.places, shared.threads, False, Queue.BULK, box.used)
    return box, data[box.inside]


@effect(
    f"cp.async.bulk.tensor.{_RANK}<,.tile>.global.shared::cta.bulk_group",
    "cp.async.bulk.tensor.2d.tile::scatter4.global.shared::cta.bulk_group",
    allow=["L2::cache_hint"],
)
def store_box(this: Instruction, machine: Machine) -> None:
    for shared in _each_issuer(this, machine, this.operands[1]):
        box, data = _take(this, machine, shared)
        if len(data):
            machine.memory.store(box.addresses, data, shared.threads)


@effect(
    f"cp.reduce.async.bulk.tensor.{_RANK}<,.tile>.global.shared::cta.<{','.join(_REDUCIBLE)}>.bulk_group",
    allow=["L2::cache_hint"],
)
def reduce_box(this: Instruction, machine: Machine) -> None:
    """Each element is a relaxed atomic."""
    for shared in _each_issuer(this, machine, this.operands[1]):
        _reduce(machine, shared.threads, this.choice(_REDUCIBLE) or "", *_take(this, machine, shared))


def _reduce(machine: Machine, issuer: Array, name: str, box: Box, data: Array) -> None:
    if box.kind.name not in _REDUCIBLE[name]:
        raise KernelFault("fault", "illegal instruction", f"TMA has no `{name}` for elements of type {box.kind.name}")
    values, combine = data.view(box.kind.dtype)[:, 0], combiner(name, box.kind, flushes=False)
    if len(values):
        machine.memory.atomic(box.addresses, values.dtype, lambda old, rows: combine(old, values[rows]), issuer)
