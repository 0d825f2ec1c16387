"""Sets the interpreter up, and runs one launch on it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from itertools import product
from typing import Any

import numpy as np
import triton.language as tl
from triton.compiler.compiler import make_backend
from triton.runtime import interpreter

from layoutfuzz.compiler.interpreter import folds, syntax
from layoutfuzz.compiler.interpreter.builder import Builder, dtype_of
from layoutfuzz.compiler.interpreter.freedom import Freedom
from layoutfuzz.compiler.interpreter.memory import Memory
from layoutfuzz.compiler.stages import gpu_target
from layoutfuzz.elements import Array
from layoutfuzz.errors import Unsupported
from layoutfuzz.targets import Target

_builder = interpreter.interpreter_builder


def install() -> None:
    """Once, before any kernel is loaded. Triton would change its language anew for each call of a function."""
    _builder.__class__ = Builder
    interpreter._get_np_dtype = dtype_of
    interpreter.FunctionRewriter.ast_transformer = syntax.Rewriter()
    setattr(interpreter, syntax.RULES, syntax)  # a rewritten kernel is given the globals of that module
    interpreter.InterpretedFunction.__call__ = lambda function, *given, **named: function.rewrite()(*given, **named)
    scope = interpreter._patch_lang(tl.standard.cdiv.fn)
    interpreter._patch_lang(install)
    for owner in (tl, tl.core, tl.tensor):
        owner.reduce, owner.associative_scan = folds.reduce, folds.scan
    extras = import_module("triton.language.extra.cuda")
    interpreter._patch_builtin(extras, _builder, scope)
    extras.gdc_wait = extras.gdc_launch_dependents = lambda: None  # type: ignore[attr-defined]  # launches never overlap
    # The compiler swaps this module of empty functions for the target's own.
    neutral, nvidia, amd = (import_module(f"triton.language.extra.{name}libdevice") for name in ("", "cuda.", "hip."))
    for module in (amd, nvidia):
        interpreter._patch_builtin(module, _builder, scope)
        vars(neutral).update({name: each for name, each in vars(module).items() if callable(each)})


def interpret(
    kernel: Any,
    signature: Mapping[str, Any],
    values: Sequence[Any],
    options: Mapping[str, Any],
    target: Target,
    grid: Sequence[int],
    memory: Memory,
    run: int,
    only: Array | None = None,
) -> None:
    """Changes `memory`. Each `run` after 0 makes other choices where the language leaves them open.

    `only` has the numbers of the programs to run, if not all.
    """
    if not isinstance(kernel, interpreter.InterpretedFunction):
        raise Unsupported("the interpreter runs no Gluon")
    chosen = make_backend(gpu_target(target)).parse_options(dict(options))
    _builder.options = chosen if chosen.debug else replace(chosen, sanitize_overflow=False)
    _builder.memory, _builder.freedom = memory, Freedom(0, 0)
    arguments = {name: _argument(kind, value) for (name, kind), value in zip(signature.items(), values, strict=True)}
    programs = [position[::-1] for position in product(*map(range, reversed(grid)))]
    _builder.set_grid_dim(*grid)
    numbers = np.arange(len(programs)) if only is None else only
    # Every other pair of runs keeps the order, for a kernel whose programs wait for earlier ones.
    numbers = numbers if run % 4 in (0, 3) else numbers[Freedom(run, len(programs)).order(len(numbers))]
    with np.errstate(all="ignore"):
        for number in numbers.tolist():
            _builder.set_grid_idx(*programs[number])
            _builder.freedom = Freedom(run, number)
            memory.begin(number)
            kernel(**arguments)


def _argument(kind: Any, value: Any) -> Any:
    """Of the type that it was compiled with."""
    if isinstance(kind, tuple):
        items = map(_argument, kind, value)
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    if kind == "constexpr":
        return value.value if isinstance(value, tl.constexpr) else value
    if kind.startswith("tensordesc"):
        return _descriptor(value)
    return _tensor(tl.str_to_ty(kind, None), value)


def _tensor(kind: Any, value: Any) -> Any:
    number = value.data_ptr() if hasattr(value, "data_ptr") else 0 if value is None else value
    return tl.tensor(interpreter.TensorHandle(np.array([number]).astype(dtype_of(kind)), kind), kind)


def _descriptor(value: Any) -> Any:
    if getattr(value, "round_f32_to_tf32", False):
        raise Unsupported("the interpreter has no descriptor that rounds to tf32")
    return interpreter.interpreter_semantic.make_tensor_descriptor(
        _tensor(tl.pointer_type(value.base.dtype), value.base),
        [_argument("i32", size) for size in value.shape],
        [*(_argument("i64", stride) for stride in value.strides[:-1]), tl.constexpr(1)],
        [tl.constexpr(size) for size in value.block_shape],
        value.padding,
    )
