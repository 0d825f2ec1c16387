"""Branches, barriers, traps and special registers."""

from collections.abc import Callable, Iterator

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.operands import U32, Computed, Label, Operand, Private
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.errors import KernelFault

CLUSTER = "cluster"


@effect("bra", allow=["uni"])
def branch(this: Instruction, machine: Machine) -> None:
    (label,) = this.operands
    assert isinstance(label, Label)
    machine.jump(machine.active, label.target)


@effect("__case")
def branch_by_index(this: Instruction, machine: Machine) -> None:
    """The decoder turns `brx.idx` into one of these for each of its labels."""
    index, number, label = this.operands
    assert isinstance(label, Label)
    machine.jump(machine.active & (index.read(machine, U32) == number.read(machine, U32)), label.target)


@effect("setmaxnreg.sync.aligned", types=["u32"], allow=["inc", "dec"])
def share_registers(this: Instruction, machine: Machine) -> None:
    """The emulator's registers do not run out."""


@effect("nanosleep.u32", "griddepcontrol.<wait,launch_dependents>")
def pause(this: Instruction, machine: Machine) -> None:
    """No time passes here, and each launch is over before the next begins."""


@effect("ret", allow=["uni"])
@effect("exit")
def leave(_: Instruction, machine: Machine) -> None:
    machine.exit(machine.active)


@effect("trap")
def trap(_: Instruction, machine: Machine) -> None:
    raise KernelFault("fault", "trap", f"{machine.threads.name(machine.active_threads()[0])} traps")


@effect("__assertfail")
def fail_assertion(this: Instruction, machine: Machine) -> None:
    """The decoder turns the call into this; its first argument points to the message."""
    thread, message = machine.active_threads()[0], this.operands[0]
    assert isinstance(message, Private)
    said = machine.memory.text(int(message.bytes(machine)[thread].view(np.uint64)[0]))
    raise KernelFault("fault", "device assertion", f"{machine.threads.name(thread)} fails `{said}`")


def _by_barrier(this: Instruction, machine: Machine) -> Iterator[tuple[Array, int, int | None]]:
    """Threads, with the number and the count that they give. LLVM may merge the barriers of two groups of warps."""
    columns, left = [operand.read(machine, U32) for operand in this.operands], machine.active
    while left.any():
        first, alike = left.argmax(), left
        for column in columns:
            alike = alike & (column == column[first])
        yield alike, int(columns[0][first]), int(columns[1][first]) if columns[1:] else None
        left = left & ~alike


@effect("bar.sync", "bar.arrive", allow=["cta"])
@effect("barrier.sync", "barrier.arrive", allow=["cta", "aligned"])
def arrive(this: Instruction, machine: Machine) -> None:
    """The decoder follows `sync` with a `wait` of its own."""
    for threads, number, needed in _by_barrier(this, machine):
        machine.barriers.arrive(number, threads, machine.threads.per_cta, needed, waits="sync" in this.modifiers)


def _has_opened(this: Instruction, machine: Machine) -> Array:
    ready = machine.everyone
    for threads, number, _ in _by_barrier(this, machine):
        ready = np.where(threads, machine.barriers.is_open(number), ready)
    return ready


@effect("__wait", ready=_has_opened)
def wait(this: Instruction, machine: Machine) -> None:
    for threads, number, _ in _by_barrier(this, machine):
        machine.barriers.leave(number, threads)


@effect("barrier.cluster.arrive", allow=["aligned", "release", "relaxed"])
def arrive_in_cluster(_: Instruction, machine: Machine) -> None:
    """A relaxed arrival is taken to order memory too. That can hide a race, but never invents one."""
    machine.barriers.arrive(CLUSTER, machine.active, machine.threads.per_program)


@effect(
    "barrier.cluster.wait", allow=["aligned", "acquire"], ready=lambda _, machine: machine.barriers.is_open(CLUSTER)
)
def wait_in_cluster(_: Instruction, machine: Machine) -> None:
    machine.barriers.leave(CLUSTER, machine.active)


def _by_axis(
    name: str, x: Callable[[Machine], Array | int], other: Callable[[Machine, int], Array | int]
) -> dict[str, Operand]:
    return {
        f"%{name}.x": Computed(x),
        f"%{name}.y": Computed(lambda machine: other(machine, 1)),
        f"%{name}.z": Computed(lambda machine: other(machine, 2)),
    }


# Triton lays threads and the CTAs of a cluster along x. %warpid is left out: it names a slot of the hardware.
SPECIAL_REGISTERS: dict[str, Operand] = {
    **_by_axis("tid", lambda m: m.threads.index % m.threads.per_cta, lambda m, axis: 0),
    **_by_axis("ntid", lambda m: m.threads.per_cta, lambda m, axis: 1),
    **_by_axis(
        "ctaid",
        lambda m: m.threads.position(0) * m.threads.ctas + m.threads.cta,
        lambda m, axis: m.threads.position(axis),
    ),
    **_by_axis("nctaid", lambda m: m.threads.grid[0] * m.threads.ctas, lambda m, axis: m.threads.grid[axis]),
    **_by_axis("clusterid", lambda m: m.threads.position(0), lambda m, axis: m.threads.position(axis)),
    **_by_axis("nclusterid", lambda m: m.threads.grid[0], lambda m, axis: m.threads.grid[axis]),
    **_by_axis("cluster_ctaid", lambda m: m.threads.cta, lambda m, axis: 0),
    **_by_axis("cluster_nctaid", lambda m: m.threads.ctas, lambda m, axis: 1),
    "%cluster_ctarank": Computed(lambda m: m.threads.cta),
    "%cluster_nctarank": Computed(lambda m: m.threads.ctas),
    "%laneid": Computed(lambda m: m.threads.lane),
    "%globaltimer": Computed(lambda m: m.ordering.tick()),
}
