"""Branches, barriers, traps, and the numbers of a thread and its workgroup."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.llvm.syntax import Line
from layoutfuzz.emulator.llvm.table import Statement, effect, instruction
from layoutfuzz.emulator.llvm.values import Operand, Register, Value, constant, require_defined, signed
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ordering import Order
from layoutfuzz.errors import KernelFault, Unsupported

BARRIER = "llvm.amdgcn.s.barrier"
BARRIER_SIGNAL, BARRIER_WAIT = f"{BARRIER}.signal", f"{BARRIER}.wait"  # its two halves, from gfx12 on
_WORKGROUP, _CLUSTER = -1, -3  # the numbers of their barriers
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

    def __init__(self, line: Line, number: int) -> None:
        super().__init__(line)
        self._number = number

    def ready(self, machine: Machine) -> Array:
        return machine.barriers.is_open(self._number)

    def execute(self, machine: Machine) -> None:
        machine.barriers.leave(self._number, machine.active)


class FailedAssertion(_Placed):
    def __init__(self, line: Line, message: str) -> None:
        super().__init__(line)
        self._message = message

    def execute(self, machine: Machine) -> None:
        raise KernelFault("fault", "device assertion", f"{_first_active(machine)} fails `{self._message}`")


def _first_active(machine: Machine) -> str:
    return machine.threads.name(machine.active_threads()[0])


def barrier_number(this: Statement) -> int:
    if not this.operands:
        return _WORKGROUP
    number = this.operands[0].source
    if not isinstance(number, Value) or (found := signed(number.bits, this.source).item()) not in (
        _WORKGROUP,
        _CLUSTER,
    ):
        raise Unsupported(f"{this.name} of a named barrier")
    return int(found)


@effect(BARRIER, BARRIER_SIGNAL, form="i32?")
def arrive(this: Statement, machine: Machine, *_: Value) -> None:
    """The decoder follows a barrier that is not split with a `Wait`. At the cluster's, one wave speaks for its CTA."""
    threads = machine.threads
    if barrier_number(this) == _WORKGROUP:
        machine.barriers.arrive(_WORKGROUP, machine.active, threads.per_cta)
    else:
        spoken_for = np.repeat(machine.active.reshape(-1, threads.per_cta).any(axis=1), threads.per_cta)
        machine.barriers.arrive(_CLUSTER, spoken_for, threads.per_cta * threads.ctas)


@effect("llvm.trap", "unreachable", form="")
def trap(_: Statement, machine: Machine) -> None:
    raise KernelFault("fault", "trap", f"{_first_active(machine)} traps")


@effect("fence", form="")
def fence(this: Statement, machine: Machine) -> None:
    """Those of a narrow scope belong to barriers, which order all that they can by themselves."""
    if Order.NARROW not in this.order:
        machine.ordering.fence(machine.active_threads(), this.order)


@instruction("llvm.amdgcn.wave.barrier", form="")
@instruction("llvm.amdgcn.s.wait.dscnt", "llvm.amdgcn.s.wait.loadcnt", "llvm.amdgcn.s.wait.storecnt", form="i16")
@instruction("llvm.amdgcn.sched.barrier", "llvm.amdgcn.sched.group.barrier", "llvm.amdgcn.iglp.opt", form="i32*")
@instruction("llvm.amdgcn.s.setprio", "llvm.amdgcn.s.sleep", BARRIER_WAIT, form="i16|i32")
@instruction("llvm.amdgcn.global.prefetch", form="p1 i32")
@instruction("llvm.amdgcn.s.sendmsg", form="i32 i32")
@instruction("llvm.assume", form="i1")
@instruction("llvm.experimental.noalias.scope.decl", form="T?")
def nothing(_: Statement, *__: Value) -> None:
    """Each access is over before the next begins, and the lanes of a wave are always in step."""


# Triton's own inline assembly hides things from the optimiser, waits for shared memory, or asks for the compute unit.
_ASSEMBLY = {
    ("", "=v,0"): "asm",
    ("", "~{memory}"): "asm",
    ("s_waitcnt lgkmcnt(0) ", ""): "asm",
    ("s_getreg_b32 $0, hwreg(4, 8, 8)", "=r"): "compute unit",
    ("s_getreg_b32 $0, hwreg(23, 10, 4)", "=r"): "compute unit",
}


def name_assembly(this: Statement) -> str:
    """Its entry in the table."""
    text, constraints = this.flags[-2:]
    if not (name := _ASSEMBLY.get((text.strip('"'), constraints.strip('"')))):
        raise Unsupported(f"the inline assembly {text}, {constraints}")
    return name


@instruction("asm", form="T?")
def hide(_: Statement, value: Value | None = None) -> Value | None:
    return value


@instruction("compute unit", form="-> i32")
def find_compute_unit(_: Statement) -> Value:
    """Hardware is free to run every workgroup on the first."""
    return constant(0)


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
