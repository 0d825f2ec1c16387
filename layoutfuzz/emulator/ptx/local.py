"""Local memory: arrays that each thread has to itself, and a function's parameters once their address is taken."""

from collections.abc import Iterator

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.operands import Immediate, Private, Type
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault

LOCAL_WINDOW = 0x7A << 48  # where it appears among generic addresses
SPACING = 1 << 20  # between two arrays, or two of the kernel's parameters; neither can be that large
FIRST_LOCAL = 1 << 31  # above the addresses of the kernel's parameters, which `ld.param` takes as well


class Local(Private):
    """It gets an address when that is first asked for."""

    def read(self, machine: Machine, kind: Type) -> Array:
        known: list[Local] = machine.registers.setdefault(Local, [])
        if self not in known:
            known.append(self)
        return Immediate(FIRST_LOCAL + known.index(self) * SPACING).read(machine, kind)


def _places(
    machine: Machine, threads: Array, addresses: Array, size: int
) -> Iterator[tuple[Array, Array, tuple[Array, Array]]]:
    """For each array that is accessed: its bytes, the rows of the access that lie in it, and an index for those."""
    known: list[Local] = machine.registers.get(Local, [])
    numbers, offsets = np.divmod(addresses.astype(np.int64) - FIRST_LOCAL, SPACING)
    sizes = np.array([*(each.size for each in known), 0])[numbers.clip(-1, len(known))]
    for symptom, wrong in ((OUT_OF_BOUNDS, offsets + size > sizes), ("misaligned address", offsets % size != 0)):
        if wrong.any():
            who, offset = machine.threads.name(threads[wrong.argmax()]), offsets[wrong.argmax()]
            raise KernelFault("fault", symptom, f"{who} accesses {size} bytes at local byte {offset}")
    for number in np.unique(numbers):
        rows = np.flatnonzero(numbers == number)
        yield known[number].bytes(machine), rows, (threads[rows, None], offsets[rows, None] + np.arange(size))


def load_local(machine: Machine, threads: Array, addresses: Array, size: int) -> Array:
    # No record is kept of which bytes were written, so the second run has to tell.
    machine.garbage.used = True
    values = np.empty((len(threads), size), np.uint8)
    for data, rows, index in _places(machine, threads, addresses, size):
        values[rows] = data[index]
    return values


def store_local(machine: Machine, threads: Array, addresses: Array, values: Array) -> None:
    for data, rows, index in _places(machine, threads, addresses, values.shape[1]):
        data[index] = values[rows]


def rest_of_array(machine: Machine, thread: int, generic: int) -> bytes:
    """From a generic address to the end of its array."""
    address = np.array([generic - LOCAL_WINDOW])
    ((data, _, (_, offsets)),) = _places(machine, np.array([thread]), address, 1)
    return bytes(data[thread, offsets[0, 0] :])
