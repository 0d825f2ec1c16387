"""The table of instructions and intrinsics, each with the *form* that it implements. Any other is unsupported.

A form lists the operands' types, such as `F i32 -> F`. Without an arrow the result has the first operand's type, or
there is none. `I` is any integer of up to 64 bits, `W` a wider one, `F` any float and `P` any address, or a vector of
those, and `T` is any type. `|` offers a choice, `?` makes an operand optional, and `*` repeats it.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.llvm.syntax import Line
from layoutfuzz.emulator.llvm.types import Type
from layoutfuzz.emulator.llvm.values import Operand, Register, Value
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ordering import Order
from layoutfuzz.errors import Unsupported
from layoutfuzz.targets import Target

F = TypeVar("F", bound=Callable[..., Value | None])
_OVERLOAD = re.compile(r"\.(?:v\d+)?(?:[ifp]|bf)\d+$")  # an intrinsic's name ends with its types
_ORDERS = {
    "": Order.PLAIN,
    **dict.fromkeys(("unordered", "monotonic"), Order.RELAXED),
    "acquire": Order.ACQUIRE,
    "release": Order.RELEASE,
    **dict.fromkeys(("acq_rel", "seq_cst"), Order.BOTH),
}
_CLASSES = {
    "I": r"(?:v\d+)?i(?:[1-5]?\d|6[0-4])",
    "W": r"(?:v\d+)?i(?:6[5-9]|[7-9]\d|\d{3,})",
    "F": r"(?:v\d+)?b?f\d+",
    "P": r"(?:v\d+)?p[0134]",
    "T": r"[^ >]+",
}


@dataclass(frozen=True)
class Environment:
    """What decides an instruction's meaning, beside its own text."""

    target: Target
    flushes_f32: bool  # whether denormal f32 count as zeros


@dataclass(slots=True)
class Statement:
    name: str  # the opcode, or the function that it calls
    result: Register | None
    environment: Environment
    operands: list[Operand] = field(default_factory=list)
    types: list[Type] = field(default_factory=list)  # those that stand alone: what is loaded, cast to or returned
    flags: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    alignment: int = 0
    ordering: str = ""  # of an atomic access or a fence, such as `acquire`
    scope: str = ""  # of that ordering, such as `workgroup`; empty for the whole system
    is_volatile: bool = False

    @property
    def source(self) -> Type:
        return self.operands[0].type

    @property
    def type(self) -> Type:
        """The result's, for all but comparisons and the instructions that reshape or index."""
        return self.types[0] if self.types else self.source

    @property
    def order(self) -> Order:
        is_narrow = self.scope.removesuffix("-one-as") in ("workgroup", "wavefront", "singlethread")
        return _ORDERS[self.ordering] | Order.NARROW if is_narrow else _ORDERS[self.ordering]


@dataclass(frozen=True)
class _Definition:
    function: Callable[..., Value | None]
    pure: bool
    form: str
    flags: frozenset[str]

    def accepts(self, operands: tuple[str, ...], result: str, flags: tuple[str, ...]) -> bool:
        taken, _, given = self.form.partition("->")
        gives = _matches(given, (result,)) if given else result in ("void", *operands[:1])
        return gives and _matches(taken, operands) and self.flags.issuperset(flags)


def _matches(form: str, types: tuple[str, ...]) -> bool:
    pattern = ""
    for word in form.split():
        choices = word.rstrip("?*")
        pattern += f"(?: (?:{'|'.join(_CLASSES.get(each, each) for each in choices.split('|'))})){word[len(choices) :]}"
    return bool(re.fullmatch(pattern, "".join(f" {each}" for each in types)))


_TABLE: dict[str, list[_Definition]] = defaultdict(list)


def _definer(names: tuple[str, ...], pure: bool, form: str, flags: str) -> Callable[[F], F]:
    def define(function: F) -> F:
        for name in names:
            _TABLE[name].append(_Definition(function, pure, form, frozenset(flags.split())))
        return function

    return define


def instruction(*names: str, form: str, flags: str = "") -> Callable[[F], F]:
    """Defines instructions by a function from the statement and its operands' values to its result."""
    return _definer(names, True, form, flags)


def effect(*names: str, form: str, flags: str = "") -> Callable[[F], F]:
    """Likewise, for those that need the machine, which comes after the statement."""
    return _definer(names, False, form, flags)


@cache
def _look_up(called: str, operands: tuple[str, ...], result: str, flags: tuple[str, ...]) -> tuple[str, _Definition]:
    """`@llvm.smax.v2i32` is `llvm.smax`."""
    name = called = called.removeprefix("@")
    while name not in _TABLE and _OVERLOAD.search(name):
        name = _OVERLOAD.sub("", name)
    what = f"the LLVM {'function' if '.' in name or '_' in name else 'instruction'} {called}"
    if name not in _TABLE:
        raise Unsupported(what)
    for definition in _TABLE[name]:
        if definition.accepts(operands, result, flags):
            return name, definition
    raise Unsupported(f"{' '.join((what, *flags))} in the form ({', '.join(operands)}) -> {result}")


def _define(this: Statement) -> _Definition:
    operands, result = (
        tuple(each.type.spelling for each in this.operands),
        this.types[0].spelling if this.types else "void",
    )
    this.name, definition = _look_up(this.name, operands, result, tuple(this.flags))
    return definition


def fold(expression: Statement) -> Value:
    """The value of a constant expression."""
    value = _define(expression).function(expression, *(operand.source for operand in expression.operands))
    assert value is not None
    return value


class Instruction(Operation):
    def __init__(self, statement: Statement, line: Line) -> None:
        self.statement = statement
        self._definition = _define(statement)
        self._sources = [operand.source for operand in statement.operands]
        self.text, self.line = line.text, line.source_line

    def execute(self, machine: Machine) -> None:
        this, definition = self.statement, self._definition
        values = [each if type(each) is Value else machine.registers[each] for each in self._sources]
        result = definition.function(this, *values) if definition.pure else definition.function(this, machine, *values)
        if this.result and result is not None:
            this.result.write(machine, result, machine.active)


def immediate(value: Value) -> int:
    """An argument that LLVM requires to be a constant."""
    return int(value.bits[0, 0])


def note(machine: Machine, decision: Array) -> None:
    """Records an address, so that one which depends on unwritten memory shows."""
    machine.note(machine.operation, decision)
