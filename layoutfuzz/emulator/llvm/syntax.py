"""Splits a module's text into functions, blocks and lines. Only the lines of functions that are called are read."""

import re
from dataclasses import dataclass, field

from layoutfuzz.errors import Unsupported

NAME = r'(?:[-\w.$]+|"[^"]*")'
_DEFINE = re.compile(rf"define (.*?)@({NAME})\((.*)")
_LABEL = re.compile(rf"({NAME}):")
_PARAMETER = re.compile(rf"%{NAME}(?=[,)])")
_ATTACHMENT = re.compile(r", ![\w.]+ !")
_DEBUG = re.compile(r"!dbg (!\d+)")
_LOCATION = re.compile(r"^(!\d+) = (?:distinct )?!DILocation\(line: (\d+)(?:.*inlinedAt: (!\d+))?", re.MULTILINE)
_SHARED = re.compile(rf"^(@{NAME}) = external .*addrspace\(3\) global", re.MULTILINE)
_TABLE = re.compile(rf"^(@{NAME}) = .*addrspace\(4\) constant (\[\d+ x \w+\] \[.*)", re.MULTILINE)
_NAMED_TYPE = re.compile(rf"^(%{NAME}) = type (.*)", re.MULTILINE)
_FLUSHING = re.compile(r'"denormal-fp-math(?:-f32)?"="preserve-sign|denormal_fpenv\([^)]*preservesign')
_TEXT = re.compile(rf'^(@{NAME}) = .* c"(.*?)(?:\\0A)?(?:\\00)?"', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    source_line: int  # of the kernel, or 0


@dataclass
class Function:
    header: str  # from the first parameter on
    blocks: dict[str, list[Line]] = field(default_factory=dict)  # by label, the entry first

    @property
    def parameters(self) -> list[str]:
        return _PARAMETER.findall(self.header)


@dataclass(frozen=True)
class Module:
    kernel: Function
    functions: dict[str, Function]
    shared: list[str]  # the names of shared memory's first byte
    texts: dict[str, str]
    tables: dict[str, str]  # the type and value of each array of constants
    flushes_f32: bool


def parse(text: str) -> Module:
    for name, struct in _NAMED_TYPE.findall(text):
        text = re.sub(rf"(getelementptr [a-z ]*){re.escape(name)},", rf"\g<1>{struct},", text)
    lines, functions, kernels = _source_lines(text), {}, []
    for found in re.finditer(r"^define .*?^}", text, re.MULTILINE | re.DOTALL):
        # The cases of a switch each stand on a line of their own.
        header, *body, _ = re.sub(r"\n    (?=i\d)|\n  (?=\])", " ", found[0]).split("\n")
        if not (define := _DEFINE.match(header)):
            raise Unsupported(f"the LLVM function `{header[:80]}`")
        function = functions[f"@{define[2]}"] = Function(define[3])
        kernels += [function] * ("amdgpu_kernel" in define[1])
        _fill(function, body, lines)
    if len(kernels) != 1:
        raise Unsupported(f"an LLVM module with {len(kernels)} kernels")
    texts, tables = dict(_TEXT.findall(text)), dict(_TABLE.findall(text))
    return Module(kernels[0], functions, _SHARED.findall(text), texts, tables, bool(_FLUSHING.search(text)))


def _fill(function: Function, body: list[str], lines: dict[str, int]) -> None:
    # An entry block with no label takes the number after those of the parameters.
    label = f"%{sum(name[1:].isdigit() for name in function.parameters)}"
    for text in body:
        if found := _LABEL.match(text):
            label = f"%{found[1]}"
        elif (text := text.strip()) and not text.startswith((";", "#dbg_")):
            debug = _DEBUG.search(text)
            line = Line(_ATTACHMENT.split(text, maxsplit=1)[0], lines.get(debug[1], 0) if debug else 0)
            function.blocks.setdefault(label, []).append(line)


def _source_lines(text: str) -> dict[str, int]:
    """Code from an inlined helper counts as the line that calls it."""
    locations = {name: (int(line), caller) for name, line, caller in _LOCATION.findall(text)}
    lines = {}
    for name, (line, caller) in locations.items():
        while caller in locations:
            line, caller = locations[caller]
        lines[name] = line
    return lines
