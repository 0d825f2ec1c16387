"""cp.async, the commit groups of it and of TMA, and proxy fences."""

import numpy as np

from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.pending import Queue
from layoutfuzz.emulator.ptx.access import PREFETCHES, Access
from layoutfuzz.emulator.ptx.operands import U32, U64, Operand
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.errors import KernelFault


def constant(machine: Machine, operand: Operand) -> int:
    """An operand that PTX requires to be the same in every thread."""
    return int(operand.read(machine, U32)[machine.active_threads()[0]])


@effect("cp.async.<ca,cg>.shared<,::cta>.global", allow=[*PREFETCHES, "L2::cache_hint"])
def copy(this: Instruction, machine: Machine) -> None:
    """A fourth operand says how many of the bytes are read; the rest become 0."""
    target, source, size_operand, *limit = this.operands[: -1 if "L2::cache_hint" in this.modifiers else None]
    access, size = Access(this, machine, target), constant(machine, size_operand)
    threads, rows = access.threads, np.zeros((len(access.threads), size), np.uint8)
    addresses, counts = source.read(machine, U64)[threads], (*limit, size_operand)[0].read(machine, U32)[threads]
    machine.note(this, addresses[counts > 0])
    if (most := counts.max()) > size:
        who = access.name(int(counts.argmax()))
        raise KernelFault("fault", "illegal instruction", f"{who} reads {most} of {size} bytes")
    for count in map(int, np.flatnonzero(np.bincount(counts)[1:]) + 1):
        among = np.flatnonzero(counts == count)
        rows[among, :count] = machine.memory.load(addresses[among], count, threads[among], size)
    machine.shared.copy_in(access.shared_starts(size)[:, None], threads, rows, Queue.COPY, size)


def _queue(this: Instruction) -> Queue:
    return Queue.BULK if "bulk" in this.modifiers else Queue.COPY


@effect("cp.async.commit_group", "cp.async.bulk.commit_group")
def commit(this: Instruction, machine: Machine) -> None:
    machine.pending.commit(_queue(this), machine.active_threads())


@effect("cp.async.wait_group")
@effect("cp.async.bulk.wait_group", allow=["read"])
def wait(this: Instruction, machine: Machine) -> None:
    machine.pending.wait(_queue(this), machine.active, constant(machine, this.operands[0]))


@effect("cp.async.wait_all")
def wait_for_all(_: Instruction, machine: Machine) -> None:
    machine.pending.commit(Queue.COPY, machine.active_threads())
    machine.pending.wait(Queue.COPY, machine.active, 0)


@effect("fence.proxy.async<,.shared::cta,.shared::cluster>")
def fence_proxy(_: Instruction, machine: Machine) -> None:
    machine.proxy.fence(machine.active)


@effect("fence.proxy.async.global", "fence.proxy.tensormap::generic.acquire.gpu", "fence.mbarrier_init.release.cluster")
def fence_elsewhere(this: Instruction, machine: Machine) -> None:
    """TMA is taken to reach global memory as its issuer would. The last adds to a cluster's barrier."""
