"""What only ordinary kernels ask of memory: the address of a parameter, local arrays, and cache policies."""

from collections.abc import Sequence

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.access import LOCAL_WINDOW, Access, gather_bytes, parts, scatter_bytes
from layoutfuzz.emulator.ptx.operands import U32, Address, Computed, Immediate, Operand, Private, Type
from layoutfuzz.emulator.ptx.table import STORED, Instruction, effect, instruction
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault, Unsupported

_PARAMETER_WINDOW = 0x7B << 48  # among generic addresses, above all of the host's
_SPACING = 1 << 20  # between two parameters, or two local arrays; neither can be that large
_LOCALS = "local arrays"  # their key among the machine's registers


def parameter_space(arguments: Sequence[bytes], *_: object) -> dict[int, bytes]:
    """For a kernel that reaches a parameter by its address, such as a tensor map."""
    return {_PARAMETER_WINDOW + index * _SPACING: data for index, data in enumerate(arguments)}


class Parameter(Private):
    """Of the kernel itself. As a value, it is its address in the parameter space."""

    def __init__(self, size: int, index: int) -> None:
        super().__init__(size)
        self._address = Immediate(index * _SPACING)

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
        generic = Computed(lambda _: address.read(machine, U32).astype(np.int64) + _PARAMETER_WINDOW)
        access = Access(this, machine, generic, space="global")
        rows, threads = access.load(size), access.threads
    scatter_bytes(machine, target, this.type, threads, rows)


@effect("st.param", "st.param::func", types=STORED, allow=["v2", "v4"])
def store_parameter(this: Instruction, machine: Machine) -> None:
    address, source = this.operands
    rows = gather_bytes(machine, source, this.type)
    if (held := _parameter_bytes(machine, address, rows.shape[1])) is None:
        raise Unsupported("a store to a PTX parameter through a register")
    held[machine.active] = rows[machine.active]


@instruction("cvta.param", types=["u64"])
def convert_parameter_address(_: Instruction, address: Array) -> Array:
    return address + _PARAMETER_WINDOW


@effect("createpolicy.fractional.L2::evict_<first,last,normal,unchanged><,.L2::evict_first,.L2::evict_unchanged>.b64")
def create_policy(this: Instruction, machine: Machine) -> None:
    """A policy is opaque, and steers a cache that the emulator does not have."""
    this.operands[0].write(machine, np.zeros(machine.threads.count, np.uint64), this.type)


class Local(Private):
    """An array that each thread has to itself. It gets an address when that is first asked for."""

    def read(self, machine: Machine, kind: Type) -> Array:
        known: list[Local] = machine.registers.setdefault(_LOCALS, [])
        if self not in known:
            known.append(self)
        return Immediate((known.index(self) + 1) * _SPACING).read(machine, kind)


@instruction("cvta<,.to>.local.u64")
def convert_local_address(this: Instruction, address: Array) -> Array:
    return address - LOCAL_WINDOW if "to" in this.modifiers else address + LOCAL_WINDOW


def local_bytes(machine: Machine, thread: int, generic: int) -> bytes:
    """From a generic address to the end of its array."""
    (number, offset), known = divmod(generic - LOCAL_WINDOW, _SPACING), machine.registers.get(_LOCALS, [])
    if not 0 < number <= len(known):
        raise Unsupported("printing values that are not in a local array")
    return bytes(known[number - 1].bytes(machine)[thread, offset:])


def _places(this: Instruction, machine: Machine, address: Operand, size: int) -> tuple[Array, tuple[Array, Array]]:
    """An array's bytes, and an index that picks each active thread's part of the access."""
    threads = machine.active_threads()
    addresses = address.read(machine, U32)[threads]
    machine.note(this, addresses)
    (numbers, offsets), known = np.divmod(addresses, _SPACING), machine.registers.get(_LOCALS, [])
    local = known[numbers[0] - 1] if 0 < numbers[0] <= len(known) else None
    outside = offsets + size > (local.size if local else 0)
    for symptom, wrong in ((OUT_OF_BOUNDS, outside), ("misaligned address", offsets % size != 0)):
        if wrong.any():
            who, offset = machine.threads.name(threads[wrong.argmax()]), offsets[wrong.argmax()]
            raise KernelFault("fault", symptom, f"{who} accesses {size} bytes at local byte {offset}")
    if local is None or (numbers != numbers[0]).any():
        raise Unsupported("one access to several local arrays")
    return local.bytes(machine), (threads[:, None], offsets[:, None] + np.arange(size))


@effect("ld.local", types=STORED, allow=["v2", "v4"])
def load_local(this: Instruction, machine: Machine) -> None:
    target, address = this.operands
    data, index = _places(this, machine, address, this.type.size * len(parts(target)))
    # No record is kept of which bytes were written, so the second run has to tell.
    machine.garbage.used = True
    scatter_bytes(machine, target, this.type, machine.active_threads(), data[index])


@effect("st.local", types=STORED, allow=["v2", "v4"])
def store_local(this: Instruction, machine: Machine) -> None:
    address, source = this.operands
    rows = gather_bytes(machine, source, this.type)[machine.active_threads()]
    data, index = _places(this, machine, address, rows.shape[1])
    data[index] = rows
