"""Makes Python's own syntax mean in the interpreter what it means to Triton's compiler."""

import ast
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, interpreter_semantic

from layoutfuzz.errors import Unsupported

RULES = "layoutfuzz_syntax"  # this module's name within a rewritten kernel


class Diverges(Exception):
    """A branch was taken on a whole tensor, as in a combiner that was written for one element."""


class Rewriter(ast.NodeTransformer):
    """Puts calls of this module's functions in place of the constructs that differ."""

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        unpacks = ast.Constant(isinstance(node.targets[0], ast.Tuple | ast.List))
        node.value = _call(assigned, self.visit(node.value), unpacks)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        return _call(joined, ast.Constant(isinstance(node.op, ast.And)), *map(self._lazy, node.values))

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        if len(node.ops) == 1:
            return self.generic_visit(node)
        links = zip([node.left, *node.comparators], node.ops, node.comparators, strict=False)
        return self.visit_BoolOp(ast.BoolOp(ast.And(), [ast.Compare(left, [op], [right]) for left, op, right in links]))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return _call(negated, self.visit(node.operand)) if isinstance(node.op, ast.Not) else self.generic_visit(node)

    def visit_If(self, node: ast.If) -> ast.AST:
        self.generic_visit(node)
        node.test = _call(truth, node.test)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        return _call(chosen, self.visit(node.test), self._lazy(node.body), self._lazy(node.orelse))

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Expr(_call(asserted, self.visit(node.test)))

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        match node.iter:
            case ast.Call(ast.Name("range") | ast.Attribute(attr="range"), arguments, keywords):
                node.iter = ast.Call(_call(counted).func, arguments, keywords)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        match node.func:
            case ast.Name("min" | "max"):
                return ast.Call(_call(extreme).func, [node.func, *node.args], node.keywords)
        return node

    def _lazy(self, node: ast.expr) -> ast.Lambda:
        return ast.Lambda(ast.arguments([], [], None, [], [], None, []), self.visit(node))


def _call(function: Callable[..., Any], *arguments: ast.expr) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(RULES, ast.Load()), function.__name__, ast.Load()), list(arguments), [])


def assigned(value: Any, unpacks: bool = False) -> Any:
    """A number that is given a name becomes a tensor, and then wraps and divides like one."""
    if unpacks:
        return [assigned(each) for each in value]
    return interpreter_semantic.to_tensor(value, False)


def joined(is_and: bool, *operands: Callable[[], Any]) -> Any:
    """Only a constant cuts `and` or `or` short."""
    tensors = []
    for operand in operands:
        if isinstance(value := operand(), tl.tensor):
            tensors.append(value)
        elif bool(value) != is_and:
            return value
    return reduce(tl.tensor.logical_and if is_and else tl.tensor.logical_or, tensors) if tensors else value


def negated(value: Any) -> Any:
    return value.__not__() if isinstance(value, tl.tensor) else not value


def truth(condition: Any) -> bool:
    if isinstance(condition, tl.tensor) and condition.handle.data.size != 1:
        raise Diverges
    return bool(condition)


def chosen(condition: Any, first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    value = first() if truth(condition) else second()
    return assigned(value) if isinstance(condition, tl.tensor) else value


def asserted(condition: Any) -> None:
    tl.device_assert(condition)


def extreme(function: Any, *values: Any, **options: Any) -> Any:
    if function not in (min, max) or not any(isinstance(value, tl.tensor) for value in values):
        return function(*values, **options)
    return reduce(lambda one, other: (tl.minimum if function is min else tl.maximum)(one, other, **options), values)


def counted(arg1: Any, arg2: Any = None, step: Any = None, *_: Any, **__: Any) -> Iterator[Any]:
    """A loop's variable is a tensor, of the widest type among the bounds."""
    if isinstance(step, tl.tensor) and step.__index__() <= 0:
        raise Unsupported("a loop's step is known only at run time, and is not positive")
    ends = (0, arg1) if arg2 is None else (arg1, arg2)
    bounds = [assigned(each) for each in (*ends, 1 if step is None else step)]
    kind = reduce(interpreter_semantic.integer_promote_impl, (each.dtype for each in bounds))
    for index in range(*(each.to(kind) for each in bounds)):
        yield tl.tensor(TensorHandle(np.array([index], kind.name), kind), kind)
