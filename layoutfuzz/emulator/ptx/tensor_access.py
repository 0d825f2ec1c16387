"""How threads allocate, load and store tensor memory. A warp acts as one, in the name of its first lane."""

from collections.abc import Callable, Sequence

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Exemption, PendingAccess, Queue
from layoutfuzz.emulator.ptx.access import SHARED_SPACES, Access, gather_bytes, parts, scatter_bytes
from layoutfuzz.emulator.ptx.asynchronous import constant
from layoutfuzz.emulator.ptx.floats import greatest
from layoutfuzz.emulator.ptx.operands import U32, Operand
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.emulator.ptx.warp import LANES, warp_present
from layoutfuzz.emulator.tensor_memory import COLUMNS, ROWS
from layoutfuzz.errors import OUT_OF_BOUNDS, KernelFault

# The row and the column of each lane's each register.
_SHAPES: dict[str, Callable[[Array, Array], tuple[Array, Array]]] = {
    "32x32b": lambda lane, register: (lane, register),
    "16x32bx2": lambda lane, register: (lane % 16, register),
    "16x64b": lambda lane, register: (lane // 4 + lane % 2 * 8, register * 2 + lane // 2 % 2),
    "16x128b": lambda lane, register: (lane // 4 + register % 2 * 8, register // 2 * 4 + lane % 4),
    "16x256b": lambda lane, register: (
        lane // 4 + register // 2 % 2 * 8,
        register // 4 * 8 + lane % 4 * 2 + register % 2,
    ),
}
_FORM = f"<{','.join(_SHAPES)}>.x<1,2,4,8,16,32,64,128>"


def _leaders(machine: Machine) -> Array:
    lanes = machine.threads.by_warp(machine.active)
    if (partial := lanes.any(axis=1) & ~lanes.all(axis=1)).any():
        raise KernelFault("fault", "illegal instruction", f"only part of warp {partial.argmax()} takes part")
    return machine.active_threads()[::LANES]


@effect("tcgen05.alloc.cta_group::<1,2>.sync.aligned", types=["b32"], allow=["shared::cta"], ready=warp_present)
def allocate(this: Instruction, machine: Machine) -> None:
    target, count = this.operands
    for leader in _leaders(machine):
        start = machine.tensor.allocate(leader, constant(machine, count))
        Access(this, machine, target, np.array([leader])).store(np.array([[start]], np.uint32).view(np.uint8))
        # Triton has it written to bytes that it then gives to a buffer for TMA.
        machine.pending.needs_no_fence()


def excuse_reads_of_addresses(operations: Sequence[Instruction]) -> None:
    """The load that fetches an allocation's address needs no proxy fence either: every kernel of Triton's lacks it."""
    allocated = False
    for each in operations:
        allocated |= "alloc" in each.modifiers
        if allocated and each.stem == "ld" and each.choice(SHARED_SPACES):
            each.needs_no_fence, allocated = True, False


@effect("tcgen05.dealloc.cta_group::<1,2>.sync.aligned", types=["b32"], ready=warp_present)
def deallocate(this: Instruction, machine: Machine) -> None:
    start, count = (operand.read(machine, U32) for operand in this.operands)
    for leader in _leaders(machine):
        machine.tensor.free(leader, int(start[leader]), int(count[leader]))


@effect("tcgen05.relinquish_alloc_permit.cta_group::<1,2>.sync.aligned")
@effect("tcgen05.fence::before_thread_sync", "tcgen05.fence::after_thread_sync")
def hand_over(this: Instruction, machine: Machine) -> None:
    """Each CTA has its tensor memory to itself, and a barrier is taken to order it with or without the fences."""


def _places(
    this: Instruction, machine: Machine, address: Operand, registers: Operand, rest: Sequence[Operand]
) -> Array:
    """For each warp, a cell for each register of each lane, or two where each has a half. Lanes 16 on add `rest`."""
    leaders, halves = _leaders(machine), 2 if this.choice(("pack::16b", "unpack::16b")) else 1
    lane, register, half = np.ix_(range(LANES), range(len(parts(registers))), range(halves))
    rows, columns = _SHAPES[this.choice(_SHAPES) or ""](lane, register)
    columns = columns * halves + half + lane // 16 * sum(constant(machine, each) for each in rest)
    addresses = address.read(machine, U32)[leaders]
    machine.note(this, addresses)
    places = machine.tensor.locate(leaders, addresses, rows, columns)
    quarters = leaders % machine.threads.per_cta // LANES % 4
    if (stray := (places // COLUMNS % ROWS // LANES != quarters[:, None]).any(axis=1)).any():
        said = f"{machine.threads.name(leaders[stray.argmax()])} accesses rows of tensor memory that are not its warp's"
        raise KernelFault("fault", OUT_OF_BOUNDS, said)
    return places


def _launch(machine: Machine, places: Array, queue: Queue) -> None:
    machine.tensor.pending.launch(places, _leaders(machine), queue is Queue.TENSOR_STORE, queue)
    machine.tensor.pending.commit(queue, machine.active_threads())


def _of_these_warps(machine: Machine, places: Array) -> Exemption:
    """The loads and stores of one warp happen in the order of their issue."""

    def in_order(flight: PendingAccess) -> bool:
        if flight.queue is None:
            return False
        leaders = np.repeat(_leaders(machine), places.shape[1])
        users = np.array(machine.tensor.history.log.users(places.ravel(), leaders, flight.places))
        return bool(((users < 0) | (users == flight.issuers[:, None])).all())

    return in_order


@effect(f"tcgen05.ld.sync.aligned.{_FORM}<,.pack::16b>.b32", ready=warp_present)
def load(this: Instruction, machine: Machine) -> None:
    _load(this, machine, *this.operands)


@effect(f"tcgen05.ld.red.sync.aligned.{_FORM}.<min,max>.<u32,s32>", ready=warp_present)
@effect(f"tcgen05.ld.red.sync.aligned.{_FORM}.<min,max>.f32", allow=["abs", "NaN"], ready=warp_present)
def load_and_reduce(this: Instruction, machine: Machine) -> None:
    """The second result is the least or the greatest of what the thread loads."""
    registers, extreme, *rest = this.operands
    _load(this, machine, registers, *rest)
    values, is_max = [each.read(machine, this.type) for each in parts(registers)], "max" in this.modifiers
    if this.type.is_float:
        values = [np.abs(each) for each in values] if "abs" in this.modifiers else values
        extreme.write(machine, greatest(values, 1 if is_max else -1, "NaN" in this.modifiers), this.type)
    else:
        extreme.write(machine, (np.max if is_max else np.min)(values, axis=0), this.type)


def _load(this: Instruction, machine: Machine, registers: Operand, address: Operand, *rest: Operand) -> None:
    places = _places(this, machine, address, registers, rest)
    words = machine.tensor.read(places, _leaders(machine), _of_these_warps(machine, places))
    _launch(machine, places, Queue.TENSOR_LOAD)
    held = words.astype(np.uint16) if "pack::16b" in this.modifiers else words
    threads = machine.active_threads()
    scatter_bytes(machine, registers, U32, threads, held.view(np.uint8).reshape(len(threads), -1))


@effect(f"tcgen05.st.sync.aligned.{_FORM}<,.unpack::16b>.b32", ready=warp_present)
def store(this: Instruction, machine: Machine) -> None:
    address, *rest, registers = this.operands
    places = _places(this, machine, address, registers, rest)
    held = gather_bytes(machine, registers, U32)[machine.active]
    words = (
        held.view(np.uint16 if "unpack::16b" in this.modifiers else np.uint32).astype(np.uint32).reshape(places.shape)
    )
    # A layout that repeats elements stores each again, with no wait between.
    repeats, in_order = bool((machine.tensor.data[places] == words).all()), _of_these_warps(machine, places)
    machine.tensor.write(
        places,
        _leaders(machine),
        words,
        lambda flight: (repeats and flight.queue is Queue.TENSOR_STORE) or in_order(flight),
    )
    _launch(machine, places, Queue.TENSOR_STORE)


@effect("tcgen05.wait::ld.sync.aligned", "tcgen05.wait::st.sync.aligned", ready=warp_present)
def wait(this: Instruction, machine: Machine) -> None:
    queue = Queue.TENSOR_LOAD if "wait::ld" in this.modifiers else Queue.TENSOR_STORE
    machine.tensor.pending.wait(queue, machine.active, 0)
