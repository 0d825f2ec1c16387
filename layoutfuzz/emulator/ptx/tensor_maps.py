"""TMA: tensor maps, and the bulk copies of a box that they describe."""

from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Queue
from layoutfuzz.emulator.ptx.access import Access
from layoutfuzz.emulator.ptx.asynchronous import constant
from layoutfuzz.emulator.ptx.mbarrier import barriers_at
from layoutfuzz.emulator.ptx.operands import TYPES, U64, Operand, Tensor
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import warp_present
from layoutfuzz.errors import KernelFault, Unsupported

MAP_BYTES = 128
CHUNK = 16  # bytes that a swizzle moves together, and to which global memory must be aligned
BOX_ALIGNMENT = 128
MAX_BOX_SIDE = 256
_RANKS = ("1d", "2d", "3d", "4d", "5d")
_BY_ROWS = ("tile::gather4", "tile::scatter4")
# A map is opaque, so this arrangement is the emulator's own. The fields are named as in `tensormap.replace`.
MAP_FIELDS = np.dtype(
    [
        ("global_address", "u8", (1,)),
        ("global_stride", "u8", (5,)),
        ("global_dim", "u4", (5,)),
        ("box_dim", "u4", (5,)),
        ("element_stride", "u4", (5,)),
        *((name, "u4", (1,)) for name in ("rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode")),
    ]
)
_ELEMENT_BYTES = (1, 2, 4, 4, 8, 8, 2, 4, 0, 8, 2)  # by `elemtype`; 0 is f32 with denormals flushed
SWIZZLE_BYTES = (0, 32, 64, 128)


def swizzled(addresses: Array, width: int) -> Array:
    """Each chunk moves within its run of `width` bytes, by XOR with the number of its 128-byte line."""
    return addresses ^ (addresses >> 7 & width // CHUNK - 1) * CHUNK if width else addresses


@effect("tensormap.replace.tile.shared::cta.b1024", types=["b32", "b64"], allow=MAP_FIELDS.names or ())
def replace_field(this: Instruction, machine: Machine) -> None:
    (address, *ordinal, value), name = this.operands, this.choice(MAP_FIELDS.names or ()) or ""
    assert MAP_FIELDS.fields
    kind, offset = MAP_FIELDS[name].base, MAP_FIELDS.fields[name][1]
    offset += kind.itemsize * (constant(machine, ordinal[0]) if ordinal else 0)
    access = Access(this, machine, address)
    places = access.shared_starts(MAP_BYTES)[:, None] + offset + np.arange(kind.itemsize)
    machine.shared.write(
        places, access.threads, value.read(machine, this.type)[access.threads, None].astype(kind).view(np.uint8)
    )


@effect("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned", ready=warp_present)
def publish(this: Instruction, machine: Machine) -> None:
    """The warp's meeting here is taken to order its lanes' writes. That can hide a race, but never invents one."""
    machine.barriers.synchronise_warps(machine.active)
    target, source, _ = this.operands
    access = Access(this, machine, source)
    machine.memory.store(target.read(machine, U64)[access.threads], access.load(MAP_BYTES), access.name)


@dataclass(frozen=True)
class _Box:
    size: int  # of an element
    places: Array  # one row, of every byte in shared memory
    inside: Array  # for each element, whether it lies in the tensor
    addresses: Array  # in global memory, of those that do


def _box(this: Instruction, machine: Machine, tensor: Operand, shared: Access, stores: bool) -> _Box:
    assert isinstance(tensor, Tensor)
    (thread,), by_rows = shared.threads, this.choice(_BY_ROWS)
    rank = 2 if by_rows else len(tensor.coordinates.parts)
    (fields,) = machine.memory.load(tensor.tensor_map.read(machine, U64)[[thread]], MAP_BYTES, shared.name)[0].view(
        MAP_FIELDS
    )
    start = np.array([part.read(machine, TYPES["s32"])[thread] for part in tensor.coordinates.parts], np.int64)
    machine.note(this, start)
    size, width = _element_bytes(fields, rank), SWIZZLE_BYTES[fields["swizzle_mode"][0]]
    sides, base = fields["box_dim"][:rank].astype(np.int64), int(fields["global_address"][0])
    strides = np.array([size, *fields["global_stride"][: rank - 1]], np.int64)
    row = int(sides[0]) * size
    rules = {
        "a map of another rank": fields["rank"][0] == rank - 1,
        f"a side of the box that is not 1 to {MAX_BOX_SIDE}": ((sides > 0) & (sides <= MAX_BOX_SIDE)).all(),
        f"rows that are not aligned to {CHUNK} bytes": not (
            np.array([base, row, start[0] * size, *strides[1:]]) % CHUNK
        ).any(),
        "rows that are longer than the swizzle": row <= (width or row),
        "a box of several rows for a gather or a scatter": not by_rows or sides[1] == 1,
        "a negative coordinate for a store": not stores or (start >= 0).all(),
    }
    if broken := next((rule for rule, kept in rules.items() if not kept), None):
        raise KernelFault("fault", "illegal instruction", f"{shared.name(0)} gives TMA {broken}")
    if row < width:
        raise Unsupported("a TMA box whose rows are shorter than its swizzle")
    # A gather or a scatter has one column, and then 4 rows.
    corners = np.stack(np.broadcast_arrays(start[0], start[1:]), axis=1) if by_rows else start[None]
    where = (corners[:, None] + np.indices(sides[::-1]).reshape(rank, -1)[::-1].T).reshape(-1, rank)
    inside = ((where >= 0) & (where < fields["global_dim"][:rank])).all(axis=1)
    shared.shared_starts(len(where) * size, BOX_ALIGNMENT)
    moved = swizzled(int(shared.addresses[0]) + np.arange(0, len(where) * size, CHUNK), width)
    places = machine.shared.rows(moved[None], CHUNK, shared.threads, any_cta=True)
    return _Box(size, places, inside, base + where[inside] @ strides)


def _element_bytes(fields: Array, rank: int) -> int:
    kind = int(fields["elemtype"][0])
    plain = not fields["interleave_layout"][0] and not fields["fill_mode"][0] and fields["swizzle_mode"][0] < 4
    if not plain or (fields["element_stride"][:rank] != 1).any() or not any(_ELEMENT_BYTES[kind : kind + 1]):
        raise Unsupported("a tensor map that interleaves, skips, converts or fills with NaN")
    return _ELEMENT_BYTES[kind]


def _each_issuer(this: Instruction, machine: Machine, address: Operand) -> list[Access]:
    return [Access(this, machine, address, np.array([thread])) for thread in machine.active_threads()]


@effect(
    "cp.async.bulk.tensor.global.mbarrier::complete_tx::bytes",
    allow=[*_RANKS, "shared::cta", "shared::cluster", "multicast::cluster", "tile::gather4"],
)
def load_box(this: Instruction, machine: Machine) -> None:
    """A multicast goes to the same places, and the same mbarrier, in each CTA that its mask names."""
    target, tensor, mbarrier, *mask = this.operands
    for shared in _each_issuer(this, machine, target):
        signal = Access(this, machine, mbarrier, shared.threads)
        if not mask:
            _land(this, machine, tensor, shared, signal)
            continue
        named = int(mask[0].read(machine, TYPES["u16"])[shared.threads[0]])
        for rank in (bit for bit in range(named.bit_length()) if named >> bit & 1):
            _land(this, machine, tensor, shared.in_cta(rank), signal.in_cta(rank))


def _land(this: Instruction, machine: Machine, tensor: Operand, shared: Access, signal: Access) -> None:
    """Elements outside the tensor are 0, and count among the bytes that land."""
    box = _box(this, machine, tensor, shared, stores=False)
    data = np.zeros((len(box.inside), box.size), np.uint8)
    if box.inside.any():
        data[box.inside] = machine.memory.load(box.addresses, box.size, lambda _: "TMA")
    machine.pending.check_fenced(box.places, shared.threads)
    machine.shared.write(box.places, shared.threads, data.reshape(1, -1))
    flight = machine.pending.launch(box.places, shared.threads, True, None)
    for barrier, _ in barriers_at(signal):
        barrier.land(flight, shared.threads)


@effect("cp.async.bulk.tensor.global.shared::cta.bulk_group", allow=[*_RANKS, "tile::scatter4"])
def store_box(this: Instruction, machine: Machine) -> None:
    tensor, source = this.operands
    for shared in _each_issuer(this, machine, source):
        box = _box(this, machine, tensor, shared, stores=True)
        data = machine.shared.read(box.places, shared.threads).reshape(-1, box.size)
        machine.pending.check_fenced(box.places, shared.threads)
        machine.pending.launch(box.places, shared.threads, False, Queue.BULK)
        if box.inside.any():
            machine.memory.store(box.addresses, data[box.inside], lambda _: "TMA")
