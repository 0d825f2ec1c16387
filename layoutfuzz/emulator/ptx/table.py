"""The table of instructions. It names the exact forms that are implemented, and any other is unsupported.

A pattern lists its choices in angle brackets: `add<,.ftz>.<f16,f32>` stands for four forms. Modifiers may come in any
order, but types may not: `add.f32.f16` is another instruction than `add.f32`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, TypeVar

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.operands import PRED, TYPES, U32, Address, Immediate, Label, Operand, Pair, Register, Type
from layoutfuzz.errors import Unsupported

Effect = Callable[["Instruction", Machine], None]
Readiness = Callable[["Instruction", Machine], Array]
F = TypeVar("F", bound=Callable[..., Array | tuple[Array, Array]])

_HOT_JUMPS = 16  # backward ones, after which a shortcut repays its making
# What loads and stores take.
STORED = (*(f"{kind}{bits}" for kind in "bus" for bits in (8, 16, 32, 64)), "f32", "f64")


def expand(pattern: str) -> list[str]:
    pieces = re.split(r"<([^<>]*,[^<>]*)>", pattern)
    options = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
    return ["".join(choice) for choice in product(*options)]


def _parse(opcode: str) -> tuple[frozenset[str], tuple[Type, ...]]:
    words = opcode.split(".")[1:]
    return frozenset(words).difference(TYPES), tuple(TYPES[word] for word in words if word in TYPES)


@dataclass(frozen=True, eq=False)
class Definition:
    name: str  # a pattern
    types: tuple[str, ...]  # if there are any, one of them ends each form
    allowed: frozenset[str]  # modifiers that any form may have as well
    effect: Effect
    ready: Readiness | None

    @property
    def opcodes(self) -> list[str]:
        endings = [f".{kind}" for kind in self.types] or [""]
        return [start + ending for start in expand(self.name) for ending in endings]

    @cached_property
    def forms(self) -> dict[tuple[Type, ...], list[frozenset[str]]]:
        """By their types, the modifiers of each."""
        forms = defaultdict(list)
        for modifiers, types in map(_parse, self.opcodes):
            forms[types].append(modifiers)
        return forms

    def accepts(self, modifiers: frozenset[str], types: tuple[Type, ...]) -> bool:
        return any(required <= modifiers <= required | self.allowed for required in self.forms.get(types, ()))


TABLE: dict[str, list[Definition]] = defaultdict(list)


class Instruction(Operation):
    used_bytes: tuple[int, ...] = ()  # of a load that LLVM has widened over bytes which the program does not read
    needs_no_fence = False  # of a load from shared memory that TMA may overwrite with no proxy fence
    precheck: Effect | None = None  # of registers that an asynchronous product may hold
    signature: tuple[list[tuple[Operand, Type]], Type] | None = (
        None  # its sources and its result's type, once it has run
    )

    def __init__(self, opcode: str, operands: Sequence[Operand], guard: Operand | None, text: str, line: int) -> None:
        self.definition, self.modifiers, self.types = look_up(opcode)
        self.stem = opcode.partition(".")[0]
        self.operands = operands
        self.guard = guard
        self.text = text
        self.line = line
        self.blocks = self.definition.ready is not None

    @cached_property
    def type(self) -> Type:
        return self.types[0]

    def choice(self, options: Iterable[str]) -> str | None:
        """Which of `options` is among the modifiers."""
        for option in options:
            if option in self.modifiers:
                return option
        return None

    def ready(self, machine: Machine) -> Array:
        assert self.definition.ready
        ready = self.definition.ready(self, machine)
        return ready | ~self.guard.read(machine, PRED) if self.guard else ready

    def awaited(self, machine: Machine, thread: int) -> str:
        addresses = (each.read(machine, U32)[thread] for each in self.operands if isinstance(each, Address))
        keys = (int(machine.mbarrier_keys(each, thread)) for each in addresses)
        return "".join(f", where {machine.mbarriers[key]}" for key in keys if key in machine.mbarriers)

    def execute(self, machine: Machine) -> None:
        if self.guard:
            active = self.guard.read(machine, PRED)
            if machine.active is not machine.everyone:
                active = active & machine.active
            if 1 not in (flags := active.tobytes()):
                # Skipping a branch or an access is a decision too.
                if any(isinstance(operand, Label | Address) for operand in self.operands):
                    machine.note(self, active)
                return
            machine.active = machine.everyone if 0 not in flags else active
        if self.precheck:
            self.precheck(self, machine)
        self.definition.effect(self, machine)


def effect(
    *names: str, types: Iterable[str] = (), allow: Iterable[str] = (), ready: Readiness | None = None
) -> Callable[[Effect], Effect]:
    """Defines instructions by a function of the instruction and the machine. Each name is a pattern."""

    def define(function: Effect) -> Effect:
        for name in names:
            TABLE[re.split("[.<]", name)[0]].append(Definition(name, tuple(types), frozenset(allow), function, ready))
        return function

    return define


def instruction(
    *names: str, types: Iterable[str] = (), allow: Iterable[str] = (), takes: str = "", gives: str = "T"
) -> Callable[[F], F]:
    """Defines instructions by a function from the instruction and its sources to its result.

    `takes` lists the sources' types where they are not the instruction's own, `T`. `W` is twice as wide as that, and
    `S` is the instruction's second type.
    """

    def define(function: F) -> F:
        def run(this: Instruction, machine: Machine) -> None:
            if not this.signature:
                kinds, result_kind = _signature(takes, gives, this.types, len(this.operands) - 1)
                this.signature = list(zip(this.operands[1:], kinds, strict=True)), result_kind
            sources, result_kind = this.signature
            if machine.jumps > _HOT_JUMPS and not this.shortcut:
                this.shortcut = _shortcut(this, machine, function, sources, result_kind)
            result = function(this, *[each.read(machine, kind) for each, kind in sources])
            write(machine, this.operands[0], result, result_kind)

        effect(*names, types=types, allow=allow)(run)
        return function

    return define


def _shortcut(
    this: Instruction, machine: Machine, function: Callable[..., Any], sources: list[tuple[Operand, Type]], kind: Type
) -> Callable[[dict[Any, Any]], bool]:
    """For an instruction of a long loop with two sources, each a number or a register of its type's width."""
    target, dtype = this.operands[0], kind.dtype
    registers = [(target, kind), *(each for each in sources if not isinstance(each[0], Immediate))]
    if this.guard or this.precheck or not all(isinstance(each, Register) and each.fits(of) for each, of in registers):
        return lambda _: False
    if len(sources) != 2 or not isinstance(sources[0][0], Register):
        return lambda _: False
    (first, first_kind), (second, second_kind) = sources
    number = second.read(machine, second_kind) if isinstance(second, Immediate) else None
    left, right = first_kind.dtype, second_kind.dtype

    def run(held: dict[Any, Any]) -> bool:
        a, b = held.get(first), held.get(second) if number is None else number
        if a is None or b is None or len(a) != len(b):
            return False
        result = function(this, a if a.dtype is left else a.view(left), b if b.dtype is right else b.view(right))
        if type(result) is tuple:
            result = result[0]
        if result.dtype is not dtype:
            return False
        held[target] = result
        return True

    return run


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
    modifiers, types = _parse(opcode)
    for definition in TABLE.get(opcode.partition(".")[0], ()):
        if definition.accepts(modifiers, types):
            return definition, modifiers, types
    raise Unsupported(f"the PTX instruction {opcode}")
