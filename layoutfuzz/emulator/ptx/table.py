"""The table of instructions. One that is not in it, or that has a modifier which is not, is unsupported."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.operands import PRED, TYPES, U32, Address, Label, Operand, Pair, Type
from layoutfuzz.errors import Unsupported

Effect = Callable[["Instruction", Machine], None]
Readiness = Callable[["Instruction", Machine], Array]
F = TypeVar("F", bound=Callable[..., Array | tuple[Array, Array]])

INTEGERS = frozenset(name for name, kind in TYPES.items() if not kind.is_float and kind is not PRED)
FP8 = frozenset(("e4m3x2", "e5m2x2"))  # which only conversions take
FLOATS = frozenset(name for name, kind in TYPES.items() if kind.is_float) - FP8
ANY = frozenset(TYPES)


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    required: frozenset[str]
    allowed: frozenset[str]
    types: frozenset[str]
    effect: Effect
    ready: Readiness | None


TABLE: dict[str, list[Definition]] = defaultdict(list)


class Instruction(Operation):
    used_bytes: tuple[int, ...] = ()  # of a load that LLVM has widened over bytes which the program does not read

    def __init__(self, opcode: str, operands: Sequence[Operand], guard: Operand | None, text: str, line: int) -> None:
        self.definition, self.modifiers, self.types = look_up(opcode)
        self.operands = operands
        self.guard = guard
        self.text = text
        self.line = line
        self.blocks = self.definition.ready is not None

    @property
    def type(self) -> Type:
        return self.types[0]

    def choice(self, options: Iterable[str]) -> str | None:
        """Which of `options` is among the modifiers."""
        return next((option for option in options if option in self.modifiers), None)

    def ready(self, machine: Machine) -> Array:
        assert self.definition.ready
        ready = self.definition.ready(self, machine)
        return ready | ~self.guard.read(machine, PRED) if self.guard else ready

    def awaited(self, machine: Machine, thread: int) -> str:
        addresses = (int(each.read(machine, U32)[thread]) for each in self.operands if isinstance(each, Address))
        return "".join(f", where {machine.mbarriers[each]}" for each in addresses if each in machine.mbarriers)

    def execute(self, machine: Machine) -> None:
        if self.guard:
            active = machine.active & self.guard.read(machine, PRED)
            if not active.any():
                # Skipping a branch or an access is a decision too.
                if any(isinstance(operand, Label | Address) for operand in self.operands):
                    machine.note(self, active)
                return
            machine.active = machine.everyone if active.all() else active
        self.definition.effect(self, machine)


def effect(
    *names: str, types: Iterable[str] = ANY, allow: Iterable[str] = (), ready: Readiness | None = None
) -> Callable[[Effect], Effect]:
    """Defines instructions by a function of the instruction and the machine. A name may hold required modifiers."""

    def define(function: Effect) -> Effect:
        for name in names:
            stem, *required = name.split(".")
            allowed = frozenset([*required, *allow])
            TABLE[stem].append(Definition(name, frozenset(required), allowed, frozenset(types), function, ready))
        return function

    return define


def instruction(
    *names: str, types: Iterable[str] = ANY, allow: Iterable[str] = (), takes: str = "", gives: str = "T"
) -> Callable[[F], F]:
    """Defines instructions by a function from the instruction and its sources to its result.

    `takes` lists the sources' types where they are not the instruction's own, `T`. `W` is twice as wide as that, and
    `S` is the instruction's second type.
    """

    def define(function: F) -> F:
        def run(this: Instruction, machine: Machine) -> None:
            kinds, result_kind = _signature(takes, gives, this.types, len(this.operands) - 1)
            sources = [each.read(machine, kind) for each, kind in zip(this.operands[1:], kinds, strict=True)]
            write(machine, this.operands[0], function(this, *sources), result_kind)

        effect(*names, types=types, allow=allow)(run)
        return function

    return define


def write(machine: Machine, target: Operand, result: Array | tuple[Array, Array], kind: Type) -> None:
    """An instruction that can give a predicate too always does, and the operand says whether it is wanted."""
    if isinstance(result, tuple):
        result, flag = result
        if isinstance(target, Pair):
            target.second.write(machine, flag, PRED)
            target = target.first
    target.write(machine, result, kind)


@cache
def _signature(takes: str, gives: str, types: tuple[Type, ...], count: int) -> tuple[list[Type], Type]:
    names = takes.split()[:count] if takes else ["T"] * count
    return [_resolve(name, types) for name in names], _resolve(gives, types)


def _resolve(name: str, types: tuple[Type, ...]) -> Type:
    if name == "W":
        return TYPES[f"{types[0].name[0]}{2 * types[0].bits}"]
    return types[0] if name == "T" else types[1] if name == "S" else TYPES[name]


@cache
def look_up(opcode: str) -> tuple[Definition, frozenset[str], tuple[Type, ...]]:
    stem, *words = opcode.split(".")
    types = [word for word in words if word in TYPES]
    modifiers = frozenset(words) - ANY
    for definition in TABLE.get(stem, ()):
        if definition.required <= modifiers <= definition.allowed and definition.types.issuperset(types):
            return definition, modifiers, tuple(TYPES[name] for name in types)
    raise Unsupported(f"the PTX instruction {opcode}")
