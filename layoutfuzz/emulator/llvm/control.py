"""Branches, barriers, traps, and the numbers of a thread and its workgroup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.llvm.syntax import Line
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate, instruction
from layoutfuzz.emulator.llvm.values import Operand, Register, Value, require_defined
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import KernelFault, Unsupported

BARRIER = "llvm.amdgcn.s.barrier"
BARRIER_SIGNAL, BARRIER_WAIT = f"{BARRIER}.signal", f"{BARRIER}.wait"  # its two halves, from gfx12 on
Copies = Sequence[tuple[Register, Operand]]


@dataclass
class Label:
    target: int = 0


class _Placed(Operation):
    def __init__(self, line: Line) -> None:
        self.text, self.line = line.text, line.source_line


class Jump(_Placed):
    """One edge of the control-flow graph, with the copies that phis, parameters or a result need on it.

    With a `test`, only the threads where that operand has that value take it.
    """

    def __init__(self, line: Line, label: Label, copies: Copies, test: tuple[Operand, int] | None = None) -> None:
        super().__init__(line)
        self._label, self.copies, self._test = label, copies, test

    def moves(self) -> dict[object, object]:
        moved = [*self.copies, *([(None, self._test[0])] if self._test else [])]
        return {target: each.source if isinstance(each.source, Register) else None for target, each in moved}

    def execute(self, machine: Machine) -> None:
        taken = machine.active
        if self._test:
            operand, wanted = self._test
            taken = taken & (require_defined(machine, operand.read(machine), "a branch")[:, 0] == wanted)
        if (count := np.count_nonzero(taken)) == len(taken):
            taken = machine.everyone
        if self.copies and count:
            # All at once, so that two phis can swap.
            for register, value in [(register, operand.read(machine)) for register, operand in self.copies]:
                register.write(machine, value, taken)
        machine.jump(taken, self._label.target)


class Exit(_Placed):
    def execute(self, machine: Machine) -> None:
        machine.exit(machine.active)


class Wait(_Placed):
    """The second half of a barrier."""

    blocks = True

    def ready(self, machine: Machine) -> Array:
        return machine.barriers.is_open(BARRIER)

    def execute(self, machine: Machine) -> None:
        machine.barriers.leave(BARRIER, machine.active)


class FailedAssertion(_Placed):
    def __init__(self, line: Line, message: str) -> None:
        super().__init__(line)
        self._message = message

    def execute(self, machine: Machine) -> None:
        raise KernelFault("fault", "device assertion", f"{_first_active(machine)} fails `{self._message}`")


def _first_active(machine: Machine) -> str:
    return machine.threads.name(machine.active_threads()[0])


def check_barrier(this: Statement) -> None:
    """Barrier -1 is the workgroup's. The others belong to the cluster, or are named."""
    number = this.operands[0].source
    if not isinstance(number, Value) or immediate(number) != this.source.mask:
        raise Unsupported(f"{this.name} of a barrier other than the workgroup's")


@effect(BARRIER, BARRIER_SIGNAL, form="i32?")
def arrive(_: Statement, machine: Machine, *__: Value) -> None:
    """For the barrier that is not split, the decoder follows this with a `Wait`."""
    machine.barriers.arrive(BARRIER, machine.active, machine.threads.per_cta)


@effect("llvm.trap", "unreachable", form="")
def trap(_: Statement, machine: Machine) -> None:
    raise KernelFault("fault", "trap", f"{_first_active(machine)} traps")


@effect("fence", form="")
def fence(this: Statement, machine: Machine) -> None:
    """Those of a narrow scope belong to barriers, which order all that they can by themselves."""
    if this.scope.removesuffix("-one-as") not in ("workgroup", "wavefront", "singlethread"):
        machine.ordering.fence(machine.active_threads(), this.order)


@instruction("llvm.amdgcn.wave.barrier", form="")
@instruction("llvm.amdgcn.s.wait.dscnt", "llvm.amdgcn.s.wait.loadcnt", "llvm.amdgcn.s.wait.storecnt", form="i16")
@instruction("llvm.amdgcn.sched.barrier", "llvm.amdgcn.sched.group.barrier", "llvm.amdgcn.iglp.opt", form="i32*")
@instruction("llvm.amdgcn.s.setprio", "llvm.amdgcn.s.sleep", BARRIER_WAIT, form="i16|i32")
@instruction("llvm.amdgcn.global.prefetch", form="p1 i32")
@instruction("llvm.assume", form="i1")
@instruction("llvm.experimental.noalias.scope.decl", form="T?")
def nothing(_: Statement, *__: Value) -> None:
    """Each access is over before the next begins, and the lanes of a wave are always in step."""


def check_assembly(this: Statement) -> None:
    """Triton's only inline assembly outside an assertion is empty: it hides a value, or memory, from the optimiser."""
    text, constraints = this.flags[-2:]
    if text != '""' or constraints not in ('"=v,0"', '"~{memory}"'):
        raise Unsupported(f"the inline assembly {text}, {constraints}")


@instruction("asm", form="T?")
def hide(_: Statement, value: Value | None = None) -> Value | None:
    return value


# Triton lays threads and the workgroups of a cluster along x.
_GET_REALTIME = 131
_NUMBERS: dict[str, Callable[[Machine], Array | int]] = {
    "workitem.id.x": lambda m: m.threads.index % m.threads.per_cta,
    "workitem.id.y": lambda m: 0,
    "workitem.id.z": lambda m: 0,
    "wave.id": lambda m: m.threads.index % m.threads.per_cta // m.threads.lanes,
    "workgroup.id.x": lambda m: m.threads.position(0) * m.threads.ctas + m.threads.cta,
    "workgroup.id.y": lambda m: m.threads.position(1),
    "workgroup.id.z": lambda m: m.threads.position(2),
    "cluster.id.x": lambda m: m.threads.position(0),
    "cluster.id.y": lambda m: m.threads.position(1),
    "cluster.id.z": lambda m: m.threads.position(2),
    "cluster.workgroup.id.x": lambda m: m.threads.cta,
}


@effect(*(f"llvm.amdgcn.{name}" for name in _NUMBERS), form="-> i32")
def identify(this: Statement, machine: Machine) -> Value:
    return Value(np.array(_NUMBERS[this.name.removeprefix("llvm.amdgcn.")](machine), np.uint64).reshape(-1, 1))


@effect("llvm.amdgcn.s.memrealtime", "llvm.amdgcn.s.sendmsg.rtn", form="i32? -> i32|i64")
def read_clock(this: Statement, machine: Machine, *message: Value) -> Value:
    if any((each.bits != _GET_REALTIME).any() for each in message):
        raise Unsupported("a message of `s_sendmsg_rtn` other than the time")
    return Value(np.full((1, 1), machine.ordering.tick(), np.uint64))
