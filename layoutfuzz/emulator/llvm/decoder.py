"""Turns LLVM IR into one flat list of operations. Calls are expanded in place, since Triton has no recursion."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module

import numpy as np

from layoutfuzz.emulator.code import Code, Operation
from layoutfuzz.emulator.llvm import syntax
from layoutfuzz.emulator.llvm.blocks import convergent_order
from layoutfuzz.emulator.llvm.control import (
    BARRIER,
    BARRIER_WAIT,
    Exit,
    FailedAssertion,
    Jump,
    Label,
    Wait,
    barrier_number,
    name_assembly,
)
from layoutfuzz.emulator.llvm.flows import pointer_flows
from layoutfuzz.emulator.llvm.reader import Names, Reader
from layoutfuzz.emulator.llvm.syntax import Function, Line
from layoutfuzz.emulator.llvm.table import Environment, Instruction, Statement, immediate
from layoutfuzz.emulator.llvm.values import Operand, Register, Value, constant, from_bytes
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import Unsupported
from layoutfuzz.targets import Target

_FAMILIES = "integers wide floats small_floats vectors lanes access atomics direct tiles products dispatch"
for _family in _FAMILIES.split():
    import_module(f"{__package__}.{_family}")  # each fills in its part of the table

MAX_CALL_DEPTH = 16
_TABLES = 0x7A << 48  # the address of the module's first array of constants
_SUCCESSOR = re.compile(rf"label (%{syntax.NAME})")
_ASSERTION = re.compile(r"call .*(@__triton_assert_fail|@__ockl_fprintf_stderr_begin)\(")
_GLOBAL = re.compile(rf"@{syntax.NAME}")


@dataclass(frozen=True)
class _Caller:
    resume: Label
    result: Register | None
    depth: int


class _Expansion:
    """One copy of a function's body."""

    def __init__(self, module: syntax.Module, function: Function, outer: Names, caller: _Caller | None) -> None:
        self.names = Names(outer.globals, outer.environment)
        self.parameters = [self.names.registers[name] for name in function.parameters]
        self._module, self._caller = module, caller
        self._blocks = {label: _up_to_assertion(lines) for label, lines in function.blocks.items()}
        self._whole_blocks = function.blocks
        self._labels = {label: Label() for label in function.blocks}
        self._phis = {
            label: [self._read(line) for line in lines if " = phi " in line.text]
            for label, lines in self._blocks.items()
        }

    def append_to(self, operations: list[Operation]) -> None:
        graph = {label: _SUCCESSOR.findall(lines[-1].text) for label, lines in self._blocks.items()}
        for label in convergent_order(graph):
            self._labels[label].target = len(operations)
            for line in self._blocks[label][len(self._phis[label]) :]:
                if assertion := _ASSERTION.search(line.text):
                    operations.append(FailedAssertion(line, self._message(label, assertion[1])))
                else:
                    try:
                        self._append(self._read(line), line, label, operations)
                    except Unsupported as error:
                        raise error.at(line.source_line) from None

    def _read(self, line: Line) -> Statement:
        return Reader(line.text, self.names).statement()

    def _append(self, this: Statement, line: Line, block: str, operations: list[Operation]) -> None:
        if this.name in ("br", "switch"):
            operations += self._jumps(this, line, block)
        elif this.name == "ret":
            operations.append(self._return(this, line))
        elif this.name in self._module.functions:
            self._call(this, line, operations)
        else:
            if "asm" in this.flags:
                this.name, this.flags = name_assembly(this), []
            operations.append(Instruction(this, line))
            if this.name in (BARRIER, BARRIER_WAIT):
                operations.append(Wait(line, barrier_number(this)))

    def _jumps(self, this: Statement, line: Line, block: str) -> list[Jump]:
        """A `br` names the label for true first; a `switch` names its default first."""

        def edge(label: str, test: tuple[Operand, int] | None = None) -> Jump:
            copies = [(phi.result, phi.operands[phi.labels.index(block)]) for phi in self._phis[label] if phi.result]
            return Jump(line, self._labels[label], copies, test)

        if this.name == "br":
            *tested, default = this.labels
            wanted = [1] * len(tested)
        else:
            default, *tested = this.labels
            wanted = [immediate(case.source) for case in this.operands[1:] if isinstance(case.source, Value)]
        cases = zip(tested, wanted, strict=True)
        return [*(edge(label, (this.operands[0], value)) for label, value in cases), edge(default)]

    def _return(self, this: Statement, line: Line) -> Operation:
        if not self._caller:
            return Exit(line)
        result = self._caller.result
        return Jump(line, self._caller.resume, [(result, this.operands[0])] if result else [])

    def _call(self, this: Statement, line: Line, operations: list[Operation]) -> None:
        caller = _Caller(Label(), this.result, self._caller.depth + 1 if self._caller else 1)
        if caller.depth > MAX_CALL_DEPTH:
            raise Unsupported(f"a recursive LLVM call to {this.name}")
        callee = _Expansion(self._module, self._module.functions[this.name], self.names, caller)
        passed = list(zip(callee.parameters, this.operands, strict=True))
        operations.append(Jump(line, Label(len(operations) + 1), passed))
        callee.append_to(operations)
        caller.resume.target = len(operations)

    def _message(self, block: str, reporter: str) -> str:
        """The text is an argument of a call in this block, or the optimiser has moved it into the reporter."""
        inner = self._module.functions[reporter].blocks.values() if reporter in self._module.functions else ()
        lines = (line for each in (self._whole_blocks[block], *inner) for line in each)
        names = (name for line in lines for name in _GLOBAL.findall(line.text))
        return next((self._module.texts[name] for name in names if name in self._module.texts), "an assertion")


def _up_to_assertion(lines: list[Line]) -> list[Line]:
    """What follows a failed assertion only prints it and traps."""
    return next((lines[: index + 1] for index, line in enumerate(lines) if _ASSERTION.search(line.text)), lines)


def decode_llvm(text: str, target: Target) -> Code:
    module = syntax.parse(text)
    addresses = {name: _TABLES + (index << 36) for index, name in enumerate(module.tables)}
    known = dict.fromkeys(module.shared, constant(0)) | {name: constant(at) for name, at in addresses.items()}
    names = Names(known, Environment(target, module.flushes_f32))
    tables = {at: Reader(module.tables[name], names).data() for name, at in addresses.items()}
    kernel, operations = _Expansion(module, module.kernel, names, None), list[Operation]()
    kernel.append_to(operations)
    kinds = Reader(module.kernel.header, kernel.names).parameter_types()

    def bind(machine: Machine, arguments: Sequence[bytes]) -> None:
        # Triton adds pointers to scratch memory after the kernel's own parameters; those not given are null.
        for index, (register, kind) in enumerate(zip(kernel.parameters, kinds, strict=True)):
            given = (arguments[index] if index < len(arguments) else b"").ljust(kind.size, b"\0")[: kind.size]
            machine.registers[register] = Value(from_bytes(np.frombuffer(given, np.uint8)[None], kind))

    return Code(
        operations, bind, partial(pointer_flows, operations, kernel.parameters), lockstep=True, constants=tables
    )
