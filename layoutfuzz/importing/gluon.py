"""Layouts written as in Gluon, or in the short form that findings print. The text is parsed, and never evaluated."""

import ast
import warnings
from contextlib import suppress
from typing import Any

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, unknown
from layoutfuzz.importing import constructors as make
from layoutfuzz.importing.constructors import Constructor, construct
from layoutfuzz.importing.limits import MAX_DEPTH, MAX_DIGITS, quoted
from layoutfuzz.layouts import Layout

# Where releases differ, the newest comes first. No arguments make two different layouts of one family.
_GLUON: dict[str, tuple[Constructor, ...]] = {
    "BlockedLayout": (make.blocked,),
    "SliceLayout": (make.sliced,),
    "DotOperandLayout": (make.dot_operand,),
    "DistributedLinearLayout": (make.linear,),
    "NVMMADistributedLayout": (make.nvmma,),
    "AMDMFMALayout": (make.mfma,),
    "AMDWMMALayout": (make.wmma, make.counted_wmma),
    "SwizzledSharedLayout": (make.swizzled,),
    "NVMMASharedLayout": (make.nvmma_shared,),
    "PaddedSharedLayout": (make.padded, make.padded_by_blocks),
    "SharedLinearLayout": (make.shared_linear,),
    "TensorMemoryLayout": (make.tensor_memory,),
    "TensorMemoryScalesLayout": (make.tensor_scales,),
}
_CONSTRUCTORS: dict[str, tuple[Constructor, ...]] = {
    **_GLUON,
    **{name.removesuffix("Layout"): forms for name, forms in _GLUON.items()},
    "Linear": (make.bare_linear,),
    "TensorScales": (make.tensor_scales,),
    "PaddedSharedLayout.with_identity_for": (make.padded_identity,),
    "NVMMASharedLayout.get_default_for": (make.default_nvmma_shared,),
}
_ELEMENTS = {element.gluon.removeprefix("gl."): element.value for element in Element}
# A reproducer chooses between releases with these. Both branches are the same layout.
_RELEASE_TESTS = {
    ast.dump(ast.parse(test, mode="eval").body)
    for test in ('hasattr(gl.amd.AMDWMMALayout, "reg_bases")', '"cga_layout" in gl.PaddedSharedLayout.__match_args__')
}


def parse_gluon(text: str) -> Layout:
    """A call of a constructor, or a line that assigns one."""
    try:
        with warnings.catch_warnings(action="ignore"):
            statements = ast.parse(text).body
    except (SyntaxError, ValueError) as error:
        raise BadInput(f"{quoted(text)} is not a layout: {getattr(error, 'msg', error)}") from None
    except (RecursionError, MemoryError):
        raise BadInput(f"the layout is nested more than {MAX_DEPTH} deep") from None
    match statements:
        case [ast.Expr(value) | ast.Assign(value=value) | ast.AnnAssign(value=ast.expr() as value)]:
            if isinstance(layout := _Reader(text).value(value, 0), Layout):
                return layout
    raise BadInput(f"{quoted(text)} is not a layout; write one such as BlockedLayout([1], [32], [4], [0])")


class _Reader:
    def __init__(self, text: str) -> None:
        self._text = text

    def value(self, node: ast.expr, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise BadInput(f"the layout is nested more than {MAX_DEPTH} deep")
        match node:
            case ast.Constant(None):
                return None
            case ast.Constant(int(number)) if number < 10**MAX_DIGITS:
                return number
            case ast.List(items) | ast.Tuple(items):
                found = self._values(items, depth)
                if not any(isinstance(item, Layout) for item in found):
                    return found
            case ast.Attribute(attr=name) | ast.Name(name) if name in _ELEMENTS:
                return _ELEMENTS[name]
            case ast.IfExp(ast.Call() | ast.Compare() as test, body) if _is_release_test(test):
                return self.value(body, depth + 1)
            case ast.Subscript(wrapper, inner) | ast.Call(wrapper, [inner], []) if _is_constexpr(wrapper):
                return self.value(inner, depth + 1)
            case ast.Call():
                return self._call(node, depth)
        shown = quoted(ast.get_source_segment(self._text, node) or self._text)
        raise BadInput(f"cannot read {shown}: a layout is not evaluated, so write out its numbers, lists and parents")

    def _values(self, nodes: list[ast.expr], depth: int) -> list[Any]:
        return [self.value(node, depth + 1) for node in nodes]

    def _call(self, call: ast.Call, depth: int) -> Layout:
        name = _constructor_name(call.func)
        keys = [keyword.arg or "**" for keyword in call.keywords]
        if len(set(keys)) < len(keys):
            raise BadInput(f"{name} has a keyword twice")
        values = self._values(call.args, depth)
        named = dict(zip(keys, self._values([keyword.value for keyword in call.keywords], depth), strict=True))
        if name == "Linear":
            named = {level: _bracketed(bases) for level, bases in named.items()}
        newest, *older = _CONSTRUCTORS[name]
        for constructor in older:
            with suppress(BadInput):
                return construct(name, constructor, values, named)
        return construct(name, newest, values, named)


def _is_constexpr(node: ast.expr) -> bool:
    """Source wraps a value as `gl.constexpr(...)`, and Triton prints that as `constexpr[...]`."""
    match node:
        case ast.Name("constexpr") | ast.Attribute(attr="constexpr"):
            return True
    return False


def _is_release_test(test: ast.expr) -> bool:
    # `dump` recurses, so it is given nothing deep.
    return sum(1 for _ in ast.walk(test)) <= MAX_DEPTH and ast.dump(test) in _RELEASE_TESTS


def _bracketed(bases: Any) -> Any:
    """In one dimension the short form writes each basis as a number."""
    return [[basis] if isinstance(basis, int) else basis for basis in bases] if isinstance(bases, list) else bases


def _constructor_name(function: ast.expr) -> str:
    """Whatever modules stand before it."""
    parts: list[str] = []
    while isinstance(function, ast.Attribute):
        parts.insert(0, function.attr)
        function = function.value
    if not isinstance(function, ast.Name):
        raise BadInput("a layout is not evaluated, so it can call nothing but a layout's constructor")
    parts.insert(0, function.id)
    for name in (".".join(parts[-2:]), parts[-1]):
        if name in _CONSTRUCTORS:
            return name
    raise unknown("layout", parts[-1][:60], _GLUON)
