"""The table of instructions. One that is not in it, or that has a modifier which is not, is unsupported."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.operands import PRED, TYPES, Operand, Pair, Type
from layoutfuzz.errors import Unsupported

Effect = Callable[["Instruction", Machine], None]
Readiness = Callable[["Instruction", Machine], Array]
F = TypeVar("F", bound=Callable[..., object])

INTEGERS = frozenset(name for name, kind in TYPES.items() if not kind.is_float and kind is not PRED)
FLOATS = frozenset(name for name, kind in TYPES.items() if kind.is_float)
ANY = frozenset(TYPES)


@dataclass(frozen=True)
class Definition:
    required: frozenset[str]
    allowed: frozenset[str]
    types: frozenset[str]
    effect: Effect
    ready: Readiness | None


_TABLE: dict[str, list[Definition]] = defaultdict(list)


class Instruction(Operation):
    def __init__(self, opcode: str, operands: Sequence[Operand], guard: Operand | None, text: str, line: int) -> None:
        self.definition, self.modifiers, self.types = _look_up(opcode)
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

    def execute(self, machine: Machine) -> None:
        if self.guard:
            active = machine.active & self.guard.read(machine, PRED)
            if not active.any():
                return
            machine.active = machine.everyone if active.all() else active
        self.definition.effect(self, machine)


def effect(
    *names: str, types: Iterable[str] = ANY, allow: Iterable[str] = (), ready: Readiness | None = None
) -> Callable[[F], F]:
    """Defines instructions by a function of the instruction and the machine. A name may hold required modifiers."""

    def define(function: F) -> F:
        for name in names:
            stem, *required = name.split(".")
            definition = Definition(
                frozenset(required), frozenset([*required, *allow]), frozenset(types), function, ready
            )  # type: ignore[arg-type]
            _TABLE[stem].append(definition)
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
            target, *operands = this.operands
            kinds = _source_types(takes, this.types, len(operands))
            result = function(this, *(each.read(machine, kind) for each, kind in zip(operands, kinds, strict=True)))
            write(machine, target, result, _resolve(gives, this.types))  # type: ignore[arg-type]

        effect(*names, types=types, allow=allow)(run)
        return function

    return define


def write(machine: Machine, target: Operand, result: Array | tuple[Array, Array], kind: Type) -> None:
    """An instruction that can give a predicate too always does, and the operand says whether it is wanted."""
    value, flag = result if isinstance(result, tuple) else (result, None)
    if isinstance(target, Pair) and flag is not None:
        target.second.write(machine, flag, PRED)
        target = target.first
    target.write(machine, value, kind)


def _source_types(takes: str, types: tuple[Type, ...], count: int) -> list[Type]:
    return [_resolve(name, types) for name in takes.split()[:count]] if takes else [types[0]] * count


def _resolve(name: str, types: tuple[Type, ...]) -> Type:
    if name == "W":
        return TYPES[f"{types[0].name[0]}{2 * types[0].bits}"]
    return types[0] if name == "T" else types[1] if name == "S" else TYPES[name]


@cache
def _look_up(opcode: str) -> tuple[Definition, frozenset[str], tuple[Type, ...]]:
    stem, *words = opcode.split(".")
    types = [word for word in words if word in TYPES]
    modifiers = frozenset(words) - ANY
    for definition in _TABLE.get(stem, ()):
        if definition.required <= modifiers <= definition.allowed and definition.types.issuperset(types):
            return definition, modifiers, tuple(TYPES[name] for name in types)
    raise Unsupported(f"the PTX instruction {opcode}")
