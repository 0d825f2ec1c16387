"""Splits PTX text into functions and statements."""

import re
from dataclasses import dataclass, field

from layoutfuzz.errors import Unsupported

_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_FUNCTION = re.compile(r"\.(entry|func)\s*(?:\(([^)]*)\))?\s*([\w$]+)\s*(?:\(([^)]*)\))?[^{;]*([{;])")
_STATEMENT = re.compile(r"\s*(?:\.loc\b([^\n]*)|([{}])|([\w$]+)\s*:(?!:)|([^;]*);)")
_VARIABLE = re.compile(
    r"\.(global|const|shared)\s+(?:\.align\s+\d+\s+)?\.[bsuf](\d+)\s+([\w$]+)(?:\[(\d*)\])?(?:\s*=([^;]*))?;"
)
_DECLARATION = re.compile(r"\.[bsuf](\d+)\b.*?([\w$%]+)\s*(?:\[(\d+)\])?\s*$", re.DOTALL)
_OPERAND = re.compile(r"\{[^}]*\}|\[[^\]]*\]|\([^)]*\)|[^,\s][^,]*")

OPEN, CLOSE = "{", "}"


@dataclass(frozen=True)
class Statement:
    text: str  # an instruction, a directive, a brace, or a label with its colon
    line: int  # of the kernel's source


@dataclass(frozen=True)
class Function:
    results: dict[str, int]  # sizes in bytes, by name
    parameters: dict[str, int]
    body: list[Statement]


@dataclass
class Module:
    entry: str = ""
    functions: dict[str, Function] = field(default_factory=dict)
    constants: dict[str, bytes] = field(default_factory=dict)
    dynamic_shared: set[str] = field(default_factory=set)  # names for the start of the launch's shared memory


def parse(text: str) -> Module:
    text = _COMMENT.sub(lambda found: found[1] or "", text.partition("\t.section\t.debug")[0])
    module, position = Module(), 0
    while header := _FUNCTION.search(text, position):
        _parse_variables(text[position : header.start()], module)
        kind, results, name, parameters, ending = header.groups()
        position = header.end()
        if ending == OPEN:
            body, position = _parse_body(text, position)
            module.functions[name] = Function(_sizes(results), _sizes(parameters), body)
            module.entry = name if kind == "entry" else module.entry
    if not module.entry:
        raise Unsupported("PTX with no kernel in it")
    return module


def split_operands(text: str) -> list[str]:
    return [operand.strip() for operand in _OPERAND.findall(text)]


def declared(text: str) -> tuple[str, int]:
    """The name and the size in bytes of a parameter or a local array."""
    if not (found := _DECLARATION.search(text)):
        raise Unsupported(f"the PTX declaration `{text.strip()}`")
    return found[2], int(found[1]) // 8 * int(found[3] or 1)


def _sizes(declarations: str | None) -> dict[str, int]:
    return dict(declared(each) for each in (declarations or "").split(",") if each.strip())


def _parse_variables(text: str, module: Module) -> None:
    for space, bits, name, count, initial in _VARIABLE.findall(text):
        if space == "shared" and not count:
            module.dynamic_shared.add(name)
        elif space != "shared" and re.fullmatch(r"[\d\s,{}]*", initial):
            size = int(bits) // 8
            data = b"".join(int(number).to_bytes(size, "little") for number in re.findall(r"\d+", initial))
            module.constants[name] = data.ljust(size * int(count or 1), b"\0")


def _parse_body(text: str, position: int) -> tuple[list[Statement], int]:
    body, depth, line = [], 1, 0
    while depth:
        if not (found := _STATEMENT.match(text, position)):
            raise Unsupported(f"PTX that cannot be parsed, at `{text[position : position + 60].strip()}`")
        position = found.end()
        location, brace, label, statement = found.groups()
        if location:
            # For inlined code, the line of the call.
            line = int(location.rpartition("inlined_at")[2].split()[1])
        elif brace:
            depth += 1 if brace == OPEN else -1
            body.append(Statement(brace, line))
        elif label or statement:
            body.append(Statement(f"{label}:" if label else " ".join(statement.split()), line))
    return body[:-1], position
