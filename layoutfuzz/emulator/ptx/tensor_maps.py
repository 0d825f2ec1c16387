"""Tensor maps, which tell TMA about a tensor and the box to copy."""

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.access import Access
from layoutfuzz.emulator.ptx.asynchronous import constant
from layoutfuzz.emulator.ptx.operands import U64
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import warp_present

MAP_BYTES = 128
CHUNK = 16  # bytes that a swizzle moves together, and to which global memory must be aligned
PADDED_FP4 = 14  # an `elemtype`
_CODES = ("rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode")
# A map is opaque, so this arrangement is the emulator's own. The fields are named as in `tensormap.replace`.
MAP_FIELDS = np.dtype(
    [
        ("global_address", "u8", (1,)),
        ("global_stride", "u8", (5,)),
        ("global_dim", "u4", (5,)),
        ("box_dim", "u4", (5,)),
        ("element_stride", "u2", (5,)),
        *((name, "u2", (1,)) for name in _CODES),
        # Only the host can set these.
        ("im2col", "u2", (1,)),
        ("lower_corner", "i2", (3,)),
        ("upper_corner", "i2", (3,)),
    ]
)
SWIZZLE_BYTES = (0, 32, 64, 128)


def swizzled(addresses: Array, width: int) -> Array:
    """Each chunk moves within its run of `width` bytes, by XOR with the number of its 128-byte line."""
    return addresses ^ (addresses >> 7 & width // CHUNK - 1) * CHUNK if width else addresses


@effect(
    "tensormap.replace.tile.shared::cta.b1024.<global_address,global_stride>.b64",
    f"tensormap.replace.tile.shared::cta.b1024.<global_dim,box_dim,element_stride,{','.join(_CODES)}>.b32",
)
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
    machine.memory.store(target.read(machine, U64)[access.threads], access.load(MAP_BYTES), access.threads)
