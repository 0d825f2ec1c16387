"""Turns a program into source that a person can read, and that runs on every release."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import prod

from layoutfuzz.elements import Array, Element
from layoutfuzz.layouts import Distributed, Layout, Shape
from layoutfuzz.layouts.base import source_of
from layoutfuzz.program.features import Features
from layoutfuzz.program.language import Language
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Program, Step
from layoutfuzz.program.tidy import Line, tidied

KERNEL_NAME = "kernel"
# A case with a port for each tensor has a grid of one, so this is 0, but the compiler cannot know that.
RUNTIME_ZERO = "gl.program_id(0)"
_INDENT = "    "

_MODULE = re.compile(r"\b[gt]l\.")


@dataclass(frozen=True)
class Facts:
    """What the reference has learnt, over all launches, that the text depends on."""

    margins: dict[str, int] = field(default_factory=dict)  # by array, how far offsets reach below 0
    seen: dict[str, list[Array]] = field(default_factory=dict)  # every value that a hint must be true of


@dataclass(frozen=True)
class KernelText:
    language: Language
    body: str  # everything after the imports
    steps: dict[int, Step]  # by line number, for the lines that a step wrote

    @property
    def module(self) -> str:
        return self.language.imports + self.body


@dataclass
class _Function:
    lines: list[Line] = field(default_factory=list)
    ports: list[str] = field(default_factory=list)
    offsets: dict[tuple[Shape, Distributed], str] = field(default_factory=dict)
    depth: int = 1


class KernelWriter:
    def __init__(self, scope: Scope, features: Features, facts: Facts) -> None:
        self.facts = facts
        self._jit = f"@{scope.language}.jit"
        self.scope = scope
        self.features = features
        self.trip = ""  # the variable that counts through all enclosing loops, if any
        self.in_flight: list[str] = []  # for each copy in flight at the line being written, its Gluon module
        self._constants: dict[str, str] = {}
        self._layouts: dict[Layout, str] = {}
        self._functions: dict[str, list[Line]] = {}
        self._function = _Function()
        self._step: Step | None = None
        self._counts: dict[str, int] = {}

    def write_kernel(self, program: Program) -> KernelText:
        self.write(program)
        general = ", ".join(f'"{name}"' for name, scalar in self.scope.scalars.items() if scalar.opts_out)
        options = f"(do_not_specialize=[{general}])" if general else ""
        self._define(self._jit + options, KERNEL_NAME, [*self.scope.ports, *self.scope.scalars])
        lines: list[Line] = [("", None), *((f"{name} = {value}", None) for name, value in self._constants.items())]
        for function in self._functions.values():
            lines += [("", None), ("", None), *function]
        language = self.scope.language
        first = language.imports.count("\n") + 1
        steps = {number: step for number, (_, step) in enumerate(lines, first) if step}
        return KernelText(
            language, _MODULE.sub(f"{language.module}.", "".join(f"{text}\n" for text, _ in lines)), steps
        )

    def write(self, program: Program) -> None:
        outer = self._step
        for self._step in program:
            self._step.emit(self)
        self._step = outer

    def line(self, text: str) -> None:
        self._function.lines.append((_INDENT * self._function.depth + text, self._step))

    def call(self, function: str, *arguments: object, **options: object) -> str:
        """An argument that is a string is taken to be an expression."""
        shown = [*map(self._expression, arguments)]
        shown += [f"{key}={self._expression(value)}" for key, value in options.items()]
        return f"{function}({', '.join(shown)})"

    def assign(self, names: str | tuple[str, ...], function: str, *arguments: object, **options: object) -> None:
        left = names if isinstance(names, str) else ", ".join(names)
        self.line(f"{left} = {self.call(function, *arguments, **options)}")

    def fresh(self, stem: str) -> str:
        self._counts[stem] = self._counts.get(stem, -1) + 1
        return f"{stem}{self._counts[stem]}"

    def layout(self, layout: Layout) -> str:
        if layout not in self._layouts:
            self._layouts[layout] = self.constant(self.fresh("layout"), f"gl.constexpr({layout.source()})")
        return self._layouts[layout]

    def constant(self, name: str, value: str) -> str:
        self._constants[name] = value
        return name

    def renamed(self, owner: str, new: str, old: str, alias: str = "") -> str:
        """A builtin that releases name differently. The new name comes first: an old one may linger only to raise."""
        return self.constant(alias or new, f'getattr({owner}, "{new}", None) or {owner}.{old}')

    def helper(self, name: str, parameters: list[str], body: list[str]) -> str:
        lines = [self._jit, f"def {name}({', '.join(parameters)}):", *(_INDENT + line for line in body)]
        self._functions[name] = [(line, None) for line in lines]
        return name

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        function, offsets = self._function, dict(self._function.offsets)
        self.line(header)
        function.depth, length = function.depth + 1, len(function.lines)
        yield
        if len(function.lines) == length:
            self.line("pass")
        function.depth, function.offsets = function.depth - 1, offsets

    @contextmanager
    def function(self, stem: str, parameters: list[str], *, noinline: bool = False) -> Iterator[str]:
        """Lines go into a new function, which sees nothing but its parameters."""
        name, caller, self._function = self.fresh(stem), self._function, _Function()
        yield name
        self._define(self._jit + "(noinline=True)" * noinline, name, parameters)
        self._function = caller

    def call_noinline(self, body: Program, captured: list[str]) -> None:
        caller, self._function = self._function, _Function()
        self.write(body)
        name, ports = self.fresh("callee"), self._function.ports
        parameters = [*captured, *ports, *([self.trip] if self.trip else [])]
        self._define(f"{self._jit}(noinline=True)", name, parameters)
        self._function = caller
        caller.ports += ports
        self.line(self.call(name, *parameters))

    def base(self, port: str) -> str:
        """The pointer to this trip's part of a port."""
        if port not in self._function.ports:
            self._function.ports.append(port)
        return f"{port} + {self.trip} * {prod(self.scope.ports[port].shape[1:])}" if self.trip else port

    def pointers(self, port: str, shape: Shape, layout: Distributed) -> str:
        return f"{self.base(port)} + {self.offsets(shape, layout)}"

    def load(self, port: str, shape: Shape, layout: Distributed) -> str:
        return self.call("gl.load", self.pointers(port, shape, layout))

    def offsets(self, shape: Shape, layout: Distributed) -> str:
        """A tensor of each element's row-major number."""
        known = self._function.offsets
        if (shape, layout) not in known:
            dims = [dim for dim, size in enumerate(shape) if size > 1] or [0]
            terms = [self._coordinate(dim, shape, self.layout(layout)) for dim in dims]
            known[shape, layout] = self.fresh("offsets")
            self.line(f"{known[shape, layout]} = {' + '.join(terms)}")
        return known[shape, layout]

    @staticmethod
    def _coordinate(dim: int, shape: Shape, layout: str) -> str:
        for other in reversed(range(len(shape))):
            if other != dim:
                layout = f"gl.SliceLayout({other}, {layout})"
        term = f"gl.arange(0, {shape[dim]}, {layout})"
        if len(shape) > 1:
            term += f"[{', '.join(':' if each == dim else 'None' for each in range(len(shape)))}]"
        stride = prod(shape[dim + 1 :])
        return term if stride == 1 else f"{term} * {stride}"

    def _define(self, decorator: str, name: str, parameters: list[str]) -> None:
        header: list[Line] = [(decorator, None), (f"def {name}({', '.join(parameters)}):", None)]
        lines = tidied(self._function.lines) if self.scope.arrays else self._function.lines
        self._functions[name] = header + (lines or [(_INDENT + "pass", None)])

    def _expression(self, value: object) -> str:
        if isinstance(value, Layout):
            return self.layout(value)
        if isinstance(value, Element):
            return value.gluon
        return value if isinstance(value, str) else source_of(value)
