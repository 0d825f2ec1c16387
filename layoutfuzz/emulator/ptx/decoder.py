"""Turns PTX into one flat list of operations. Calls are expanded in place, since Triton has no recursion."""

import re
from collections.abc import Sequence
from functools import partial
from importlib import import_module

import numpy as np

from layoutfuzz.emulator.code import Code
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx import syntax
from layoutfuzz.emulator.ptx.access import parts
from layoutfuzz.emulator.ptx.control import SPECIAL_REGISTERS
from layoutfuzz.emulator.ptx.flows import pointer_flows
from layoutfuzz.emulator.ptx.local import Local
from layoutfuzz.emulator.ptx.operands import (
    TYPES,
    Address,
    Computed,
    Immediate,
    Label,
    Negated,
    Operand,
    Pair,
    Register,
    Sink,
    Tensor,
    Type,
    Vector,
    immediate,
)
from layoutfuzz.emulator.ptx.spaces import Parameter
from layoutfuzz.emulator.ptx.table import Instruction
from layoutfuzz.emulator.ptx.tensor_access import excuse_reads_of_addresses
from layoutfuzz.emulator.ptx.wgmma import watch_registers
from layoutfuzz.errors import Unsupported

_ARITHMETIC = ("integers", "carries", "floats", "comparisons", "conversions")
_ASYNCHRONOUS = ("asynchronous", "mbarrier", "tma", "products", "tcgen05", "cancelling")
for _family in (*_ARITHMETIC, "access", "warp", "matrices", "printing", *_ASYNCHRONOUS):
    import_module(f"{__package__}.{_family}")  # each fills in its part of the table

SHARED_BASE = 1024  # the driver keeps the first KiB to itself
CONSTANTS_BASE = 0x7D << 40
MAX_CALL_DEPTH = 16
_INSTRUCTION = re.compile(r"(?:@(!?[%\w$]+) )?([\w.:]+) ?(.*)")
_ADDRESS = re.compile(r"\[ ?([%\w$]+) ?(?:\+ ?(-?\w+))? ?\]")
_TENSOR = re.compile(r"\[ ?([%\w$]+) ?, ?\{(.*)\} ?\]")
_USED_BYTES = re.compile(r'\.pragma "used_bytes_mask (\w+)"')
_TARGETS = ".branchtargets"
_BLOCKING_BARRIER = re.compile(r"bar(rier)?(\.cta)?\.sync")


class _Names:
    """What the names in one pair of braces mean."""

    def __init__(self, outer: "_Names | None", known: dict[str, Operand]) -> None:
        self.outer = outer
        self.known = known
        self.families: dict[str, Type] = {}  # `%r<9>` declares %r0 to %r8

    def find(self, name: str) -> Operand | None:
        if (found := self.known.get(name)) is not None:
            return found
        if kind := self.families.get(name.rstrip("0123456789")):
            self.known[name] = found = Register(kind)
            return found
        return self.outer.find(name) if self.outer else None

    def operand(self, text: str) -> Operand:
        if found := immediate(text) if text[0] in "-0123456789" else self.find(text):
            return found
        if text[0] in "{(":
            return Vector(tuple(map(self.operand, syntax.split_operands(text[1:-1]))))
        if address := _ADDRESS.fullmatch(text):
            return Address(self.operand(address[1]), int(address[2] or "0", 0))
        if tensor := _TENSOR.fullmatch(text):
            return Tensor(self.operand(tensor[1]), Vector(tuple(map(self.operand, syntax.split_operands(tensor[2])))))
        if text[0] == "!":
            return Negated(self.operand(text[1:]))
        if "|" in text:
            return Pair(*(self.operand(part.strip()) for part in text.split("|")))
        raise Unsupported(f"the PTX operand {text}")

    def declare(self, directive: str) -> None:
        space, kind, *_ = directive.split()
        if space in (".param", ".local"):
            name, size = syntax.declared(directive)
            self.known[name] = Local(size)
        elif space == ".reg" and kind[1:] in TYPES:
            for name in directive.partition(kind)[2].replace(" ", "").split(","):
                if "<" in name:
                    self.families[name.partition("<")[0]] = TYPES[kind[1:]]
                else:
                    self.known[name] = Register(TYPES[kind[1:]])
        elif space != ".pragma":
            raise Unsupported(f"the PTX directive {space} {kind}")


class _Decoder:
    def __init__(self, module: syntax.Module) -> None:
        self.module = module
        self.operations: list[Instruction] = []
        self._used_bytes: tuple[int, ...] = ()  # for the next instruction
        self.constants = {CONSTANTS_BASE + (index << 20): data for index, data in enumerate(module.constants.values())}
        known: dict[str, Operand] = {"_": Sink(), **SPECIAL_REGISTERS}
        known |= dict(zip(module.constants, map(Immediate, self.constants), strict=True))
        known |= dict.fromkeys(module.dynamic_shared, Computed(lambda machine: machine.shared.own_base()))
        self.outermost = _Names(None, known)

    def expand(self, function: syntax.Function, passed: Sequence[Operand], depth: int = 0) -> None:
        """`passed` is the caller's storage for the results, then for the parameters."""
        names = _Names(self.outermost, dict(zip([*function.results, *function.parameters], passed, strict=True)))
        labels, end = _labels_by_block(function.body), Label()
        names.known |= labels[-1]
        for index, statement in enumerate(function.body):
            text = statement.text
            if text == syntax.OPEN:
                names = _Names(names, labels[index])
            elif text == syntax.CLOSE:
                names = names.outer or names
            elif text.endswith(":"):
                self._place(names.find(text[:-1]))
            elif pragma := _USED_BYTES.fullmatch(text):
                mask = int(pragma[1], 0)
                self._used_bytes = tuple(byte for byte in range(mask.bit_length()) if mask >> byte & 1)
            elif text.startswith(_TARGETS):
                targets = map(names.operand, syntax.split_operands(text.removeprefix(_TARGETS)))
                names.known[function.body[index - 1].text[:-1]] = Vector(tuple(targets))
            elif text.startswith("."):
                names.declare(text)
            else:
                try:
                    self._add(statement, names, end, depth)
                except Unsupported as error:
                    raise error.at(statement.line) from None
        self._place(end)

    def _place(self, label: Operand | None) -> None:
        assert isinstance(label, Label)
        label.target = len(self.operations)

    def _add(self, statement: syntax.Statement, names: _Names, end: Label, depth: int) -> None:
        if not (found := _INSTRUCTION.fullmatch(statement.text)):
            raise Unsupported(f"the PTX statement `{statement.text}`")
        opcode, texts = found[2], syntax.split_operands(found[3])
        guard = names.operand(found[1]) if found[1] else None

        def append(name: str, operands: Sequence[Operand]) -> None:
            self.operations.append(Instruction(name, operands, guard, statement.text, statement.line))
            self.operations[-1].used_bytes, self._used_bytes = self._used_bytes, ()

        if opcode in ("call", "call.uni"):
            callee = next(text for text in texts if text[0] != "(")
            passed = [
                names.operand(name) for text in texts if text[0] == "(" for name in syntax.split_operands(text[1:-1])
            ]
            if callee in ("__assertfail", "vprintf"):
                append(f"__{callee.lstrip('_')}", passed)
            elif callee in self.module.functions and depth < MAX_CALL_DEPTH and not guard:
                self.expand(self.module.functions[callee], passed, depth + 1)
            else:
                raise Unsupported(f"a PTX call to {callee}")
        elif opcode in ("brx.idx", "brx.idx.uni"):
            for number, label in enumerate(parts(names.operand(texts[1]))):
                append("__case", [names.operand(texts[0]), Immediate(number), label])
            append("trap", [])
        elif opcode in ("ret", "ret.uni") and depth:
            append("bra", [end])
        else:
            # An unknown instruction is named before its operands can be.
            append(opcode, [])
            self.operations[-1].operands = operands = [names.operand(text) for text in texts]
            if _BLOCKING_BARRIER.match(opcode):
                append("__wait", operands)


def _labels_by_block(body: list[syntax.Statement]) -> dict[int, dict[str, Operand]]:
    """By the index of the opening brace, or -1, since a branch may name a label that comes later."""
    labels: dict[int, dict[str, Operand]] = {-1: {}}
    opened = [-1]
    for index, statement in enumerate(body):
        if statement.text == syntax.OPEN:
            opened.append(index)
            labels[index] = {}
        elif statement.text == syntax.CLOSE:
            opened.pop()
        elif statement.text.endswith(":"):
            labels[opened[-1]][statement.text[:-1]] = Label()
    return labels


def decode_ptx(text: str) -> Code:
    module = syntax.parse(text)
    kernel, decoder = module.functions[module.entry], _Decoder(module)
    parameters = [Parameter(size, index) for index, size in enumerate(kernel.parameters.values())]
    decoder.expand(kernel, parameters)
    watch_registers(decoder.operations)
    excuse_reads_of_addresses(decoder.operations)

    def bind(machine: Machine, arguments: Sequence[bytes]) -> None:
        # Triton adds pointers to scratch memory after the kernel's own parameters; those not given are null.
        for index, parameter in enumerate(parameters):
            given = arguments[index] if index < len(arguments) else b""
            row = np.frombuffer(given.ljust(parameter.size, b"\0")[: parameter.size], np.uint8)
            machine.registers[parameter] = np.broadcast_to(row, (machine.threads.count, parameter.size))

    return Code(
        decoder.operations,
        bind,
        partial(pointer_flows, decoder.operations, parameters),
        shared_base=SHARED_BASE,
        constants=decoder.constants,
    )
