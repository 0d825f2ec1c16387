"""Writes a user's kernel out as a module of its own, with every function and constant that it uses.

Another Triton, in another process, can then load the kernel without running the user's program.
"""

import ast
import dataclasses
import enum
import inspect
import math
import sys
import textwrap
from collections.abc import Callable, Mapping
from itertools import count
from types import ModuleType
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.jit import JITCallable, JITFunction

from layoutfuzz.errors import Unsupported

Definition = ast.FunctionDef | ast.ClassDef
_EVERYWHERE = {"triton", "numpy", "torch", *sys.stdlib_module_names}


def _is_library(module: str | None) -> bool:
    """Whether it is imported, and not copied. Inductor's helpers are copied, since importing them takes seconds."""
    return (module or "").partition(".")[0] in _EVERYWHERE and not (module or "").startswith("torch._inductor")


class Extract:
    """The module grows with each value that is spelt. Raises `Unsupported` for one that Python source cannot say."""

    def __init__(self, reserved: tuple[str, ...] = ()) -> None:
        self._imports = ["import triton", "import triton.language as tl"]
        self._definitions: list[str] = []
        self._values: dict[str, Any] = dict.fromkeys(reserved, object()) | {"triton": sys.modules["triton"], "tl": tl}

    @property
    def text(self) -> str:
        return "\n\n\n".join(["\n".join(self._imports), *self._definitions]) + "\n"

    def spell(self, value: Any, special: Callable[[Any], str | None] = lambda _: None) -> str:
        """An expression for `value` within the module. `special` is asked first, about it and about its parts."""

        def each(items: Any) -> str:
            return ", ".join(self.spell(item, special) for item in items)

        if (spelt := special(value)) is not None:
            return spelt
        match value:
            case enum.Enum():
                return f"{self.spell(type(value))}.{value.name}"
            case np.generic():
                return self.spell(value.item())
            case float() if not math.isfinite(value):
                return f'float("{value}")'
            case None | bool() | int() | float() | str():
                return repr(value)
            case tl.constexpr():
                return f"tl.constexpr({self.spell(value.value)})"
            case tl.pointer_type():
                return f"tl.pointer_type({self.spell(value.element_ty)})"
            case tl.dtype() if type(value) is tl.dtype:
                return f"tl.{value.codegen_name()}"
            case tuple() if hasattr(value, "_fields"):
                return f"{self.spell(type(value))}({each(value)})"
            case tuple() | tl.tuple():
                return f"({each(value)}{',' * (len(value) == 1)})"
            case list():
                return f"[{each(value)}]"
            case dict():
                return "{" + ", ".join(f"{each([key])}: {each([item])}" for key, item in value.items()) + "}"
            case JITCallable() | type() | ModuleType():
                return self._bind(value.__name__.rpartition(".")[2], value)
        if inspect.isroutine(value):
            return self._bind(value.__name__, value)
        if dataclasses.is_dataclass(value):
            # Defaults are left out, since another release may lack the field.
            given = {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}
            defaults = {field.name: field.default for field in dataclasses.fields(value)}
            spelt_out = (f"{key}={each([item])}" for key, item in given.items() if not _is(item, defaults[key]))
            return f"{self.spell(type(value))}({', '.join(spelt_out)})"
        raise Unsupported(f"it uses a {type(value).__name__}, which cannot be sent to another process")

    def _bind(self, wanted: str, value: Any) -> str:
        """The name of `value` in the module. Two of the user's modules may use one name for different things."""
        names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
        name = next(name for name in names if self._values.get(name, value) is value)
        if name not in self._values:
            self._values[name] = value
            try:
                self._define(name, value)
            except Unsupported:
                del self._values[name]
                raise
        return name

    def _define(self, name: str, value: Any) -> None:
        if isinstance(value, ModuleType):
            if not _is_library(value.__name__):
                raise Unsupported(f"it takes the module {value.__name__} as a value")
            self._imports.append(f"import {value.__name__}" + f" as {name}" * (name != value.__name__))
        elif hasattr(value, "fn") and hasattr(value, "run") and not isinstance(value, JITCallable):
            self._definitions.append(f"{name} = {self.spell(value.fn)}")  # an autotuner, called as a function
        elif not (isinstance(value, JITCallable | type) or inspect.isroutine(value)):
            self._definitions.append(f"{name} = {self.spell(value)}")
        elif _is_library(value.__module__):
            self._imports.append(
                f"from {value.__module__} import {value.__name__}" + f" as {name}" * (name != value.__name__)
            )
        elif isinstance(value, type) and hasattr(value, "_fields"):
            self._imports.append("import collections")
            self._definitions.append(f"{name} = collections.namedtuple({name!r}, {list(value._fields)})")
        else:
            self._definitions.append(self._copy(name, value))

    def _copy(self, name: str, value: Any) -> str:
        if isinstance(value, JITCallable):
            source, scope, decorator = value.src, value.get_capture_scope(), self._decorator(value) + "\n"
        else:
            try:
                source, scope, decorator = textwrap.dedent(inspect.getsource(value)), _scope_of(value), ""
            except (OSError, TypeError, KeyError):
                raise Unsupported(f"it uses {value.__name__}, whose source cannot be found") from None
        tree = ast.parse(source).body[0]
        if not isinstance(tree, Definition):
            raise Unsupported(f"it uses {value.__name__}, which no `def` or `class` defines")
        tree.name = name
        return decorator + ast.unparse(_Globals(scope, self._bind).visit(tree))

    def _decorator(self, function: Any) -> str:
        if not isinstance(function, JITFunction):
            return "@triton.constexpr_function"
        jit = f"@{self.spell(sys.modules['triton.experimental.gluon'])}.jit" if function.is_gluon() else "@triton.jit"
        keys = ("noinline", "do_not_specialize", "do_not_specialize_on_alignment")
        options = ", ".join(f"{key}={getattr(function, key)!r}" for key in keys if getattr(function, key))
        return f"{jit}({options})" if options else jit


def _is(value: object, default: object) -> bool:
    return type(value) is type(default) and value == default


def _scope_of(value: Any) -> Mapping[str, Any]:
    if inspect.isfunction(function := inspect.unwrap(value)):
        return function.__globals__ | dict(inspect.getclosurevars(function).nonlocals)
    return vars(sys.modules[value.__module__])


class _Globals(ast.NodeTransformer):
    """Gives each global that a definition reads its name in the new module. `helpers.scale` becomes `helpers_scale`."""

    def __init__(self, scope: Mapping[str, Any], bind: Callable[[str, Any], str]) -> None:
        self._scope = scope
        self._bind = bind
        self._locals: set[str] = set()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        outer = self._locals
        node.args, node.decorator_list = self.visit(node.args), [self.visit(each) for each in node.decorator_list]
        stored = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and type(each.ctx) is ast.Store}
        self._locals = outer | stored | {each.arg for each in ast.walk(node) if isinstance(each, ast.arg)}
        node.body, node.returns = [self.visit(each) for each in node.body], None
        self._locals = outer
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        found = self._look_up(node)
        return ast.Name(self._bind(*found), ast.Load()) if found else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        found = self._look_up(node)
        return ast.Name(self._bind(*found), ast.Load()) if found else self.generic_visit(node)

    def _look_up(self, node: ast.expr) -> tuple[str, Any] | None:
        if isinstance(node, ast.Name):
            is_global = type(node.ctx) is ast.Load and node.id in self._scope and node.id not in self._locals
            return (node.id, self._scope[node.id]) if is_global else None
        if isinstance(node, ast.Attribute) and (owner := self._look_up(node.value)):
            name, module = owner
            if isinstance(module, ModuleType) and not _is_library(module.__name__) and hasattr(module, node.attr):
                return f"{name}_{node.attr}", getattr(module, node.attr)
        return None
