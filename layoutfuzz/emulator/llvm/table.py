"""The table of instructions and intrinsics. One that is not in it is unsupported."""

import re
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
from layoutfuzz.errors import Unsupported

F = TypeVar("F", bound=Callable[..., Value | None])
_OVERLOAD = re.compile(r"\.(?:v\d+)?(?:[ifp]|bf)\d+$")  # an intrinsic's name ends with its types


@dataclass(slots=True)
class Statement:
    name: str  # the opcode, or the function that it calls
    result: Register | None
    operands: list[Operand] = field(default_factory=list)
    types: list[Type] = field(default_factory=list)  # those that stand alone: what is loaded, cast to or returned
    flags: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    alignment: int = 0

    @property
    def source(self) -> Type:
        return self.operands[0].type

    @property
    def type(self) -> Type:
        """The result's, for all but comparisons and the instructions that reshape or index."""
        return self.types[0] if self.types else self.source


@dataclass(frozen=True)
class _Definition:
    function: Callable[..., Value | None]
    pure: bool


_TABLE: dict[str, _Definition] = {}


def _definer(names: tuple[str, ...], pure: bool) -> Callable[[F], F]:
    def define(function: F) -> F:
        _TABLE.update(dict.fromkeys(names, _Definition(function, pure)))
        return function

    return define


def instruction(*names: str) -> Callable[[F], F]:
    """Defines instructions by a function from the statement and its operands' values to its result."""
    return _definer(names, pure=True)


def effect(*names: str) -> Callable[[F], F]:
    """Likewise, for those that need the machine, which comes after the statement."""
    return _definer(names, pure=False)


@cache
def stem(name: str) -> str:
    """`@llvm.smax.v2i32` is `llvm.smax`."""
    name = name.removeprefix("@")
    while name not in _TABLE and _OVERLOAD.search(name):
        name = _OVERLOAD.sub("", name)
    if name not in _TABLE:
        raise Unsupported(f"the LLVM {'function' if '.' in name or '_' in name else 'instruction'} {name}")
    return name


def fold(expression: Statement) -> Value:
    """The value of a constant expression."""
    value = _TABLE[stem(expression.name)].function(expression, *(operand.source for operand in expression.operands))
    assert value is not None
    return value


class Instruction(Operation):
    def __init__(self, statement: Statement, line: Line) -> None:
        statement.name = stem(statement.name)
        self._statement = statement
        self._definition = _TABLE[statement.name]
        self.text, self.line = line.text, line.source_line

    def execute(self, machine: Machine) -> None:
        this, definition = self._statement, self._definition
        values = [operand.read(machine) for operand in this.operands]
        result = definition.function(this, *values) if definition.pure else definition.function(this, machine, *values)
        if this.result and result is not None:
            this.result.write(machine, result, machine.active)


def immediate(value: Value) -> int:
    """An argument that LLVM requires to be a constant."""
    return int(value.bits[0, 0])


def note(machine: Machine, decision: Array) -> None:
    """Records an address, so that one which depends on unwritten memory shows."""
    machine.note(machine.history.operation, decision)
