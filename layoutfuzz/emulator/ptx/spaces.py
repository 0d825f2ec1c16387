"""What only ordinary kernels ask of memory: parameters and their addresses, and cache policies."""

from collections.abc import Sequence

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.access import Access, gather_bytes, parts, scatter_bytes
from layoutfuzz.emulator.ptx.local import FIRST_LOCAL, LOCAL_WINDOW, SPACING
from layoutfuzz.emulator.ptx.operands import U32, Address, Computed, Immediate, Operand, Private, Type
from layoutfuzz.emulator.ptx.table import STORED, Instruction, effect, instruction

_PARAMETER_WINDOW = 0x7B << 48  # among generic addresses, above all of the host's


def parameter_space(arguments: Sequence[bytes], *_: object) -> dict[int, bytes]:
    """For a kernel that reaches a parameter by its address, such as a tensor map."""
    return {_PARAMETER_WINDOW + index * SPACING: data for index, data in enumerate(arguments)}


class Parameter(Private):
    """Of the kernel itself. As a value, it is its address in the parameter space."""

    def __init__(self, size: int, index: int) -> None:
        super().__init__(size)
        self._address = Immediate(index * SPACING)

    def read(self, machine: Machine, kind: Type) -> Array:
        return self._address.read(machine, kind)


def _parameter_bytes(machine: Machine, address: Operand, size: int) -> Array | None:
    """None for an address that is computed, as where the optimiser picks one of two parameters."""
    if not isinstance(address, Address) or not isinstance(address.base, Private):
        return None
    return address.base.bytes(machine)[:, address.offset : address.offset + size]


@effect("ld.param", "ld.param::entry", "ld.param::func", types=STORED, allow=["v2", "v4"])
def load_parameter(this: Instruction, machine: Machine) -> None:
    target, address = this.operands
    size, threads = this.type.size * len(parts(target)), machine.threads.index
    if (rows := _parameter_bytes(machine, address, size)) is None:
        if (address.read(machine, U32)[machine.active] >= FIRST_LOCAL).all():
            access = Access(this, machine, address, space="local")
        else:
            generic = Computed(lambda _: address.read(machine, U32).astype(np.int64) + _PARAMETER_WINDOW)
            access = Access(this, machine, generic, space="global")
        rows, threads = access.load(size), access.threads
    scatter_bytes(machine, target, this.type, threads, rows)


@effect("st.param", "st.param::func", types=STORED, allow=["v2", "v4"])
def store_parameter(this: Instruction, machine: Machine) -> None:
    address, source = this.operands
    rows = gather_bytes(machine, source, this.type)
    if (held := _parameter_bytes(machine, address, rows.shape[1])) is None:
        Access(this, machine, address, space="local").store(rows[machine.active])
    else:
        held[machine.active] = rows[machine.active]


@instruction("cvta.param", types=["u64"])
def convert_parameter_address(_: Instruction, address: Array) -> Array:
    return address + _PARAMETER_WINDOW


@effect("createpolicy.fractional.L2::evict_<first,last,normal,unchanged><,.L2::evict_first,.L2::evict_unchanged>.b64")
def create_policy(this: Instruction, machine: Machine) -> None:
    """A policy is opaque, and steers a cache that the emulator does not have."""
    this.operands[0].write(machine, np.zeros(machine.threads.count, np.uint64), this.type)


@instruction("cvta<,.to>.local.u64")
def convert_local_address(this: Instruction, address: Array) -> Array:
    return address - LOCAL_WINDOW if "to" in this.modifiers else address + LOCAL_WINDOW
