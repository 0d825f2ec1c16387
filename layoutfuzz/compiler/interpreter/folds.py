"""Reductions and scans, on whole tensors at once. Triton's interpreter calls the combiner for each element."""

from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import TensorHandle, interpreter_builder

from layoutfuzz.compiler.interpreter.syntax import Diverges, assigned
from layoutfuzz.elements import Array


def reduce(input: Any, axis: Any, combine_fn: Any, keep_dims: Any = False, **_: Any) -> Any:
    """The order is open, since a combiner has to commute."""
    tensors, axis = _operands(input), tl.core._unwrap_if_constexpr(axis)
    rows = [
        each.handle.data.reshape(-1) if axis is None else np.moveaxis(each.handle.data, axis, 0) for each in tensors
    ]
    order = interpreter_builder.freedom.order(len(rows[0]))
    rows = [each[order] for each in rows]
    while len(rows[0]) > 1:
        rows = _combined(combine_fn, tensors, [each[::2] for each in rows], [each[1::2] for each in rows])
    axes = tuple(range(len(tensors[0].shape))) if axis is None else axis
    return _like(input, [np.expand_dims(each[0], axes) if keep_dims else each[0] for each in rows])


def scan(input: Any, axis: Any, combine_fn: Any, reverse: Any = False, **_: Any) -> Any:
    """The bracketing is open. It is by doubling steps, or in every other random run from left to right."""
    tensors, axis, direction = _operands(input), tl.core._unwrap_if_constexpr(axis), -1 if reverse else 1
    rows = [np.moveaxis(each.handle.data, axis, 0)[::direction].copy() for each in tensors]
    freedom, count = interpreter_builder.freedom, len(rows[0])
    if freedom.is_plain or freedom.sign > 0:
        steps = [(slice(-1 << bit), slice(1 << bit, None)) for bit in range(count.bit_length() - 1)]
    else:
        steps = [(slice(at - 1, at), slice(at, at + 1)) for at in range(1, count)]
    for earlier, later in steps:
        results = _combined(combine_fn, tensors, [each[earlier] for each in rows], [each[later] for each in rows])
        for each, result in zip(rows, results, strict=True):
            each[later] = result
    return _like(input, [np.ascontiguousarray(np.moveaxis(each[::direction], 0, axis)) for each in rows])


def _operands(input: Any) -> list[Any]:
    return [input] if isinstance(input, tl.tensor) else list(input)


def _like(input: Any, arrays: list[Array]) -> Any:
    results = tuple(_tensor(array, each.dtype) for array, each in zip(arrays, _operands(input), strict=True))
    return results[0] if isinstance(input, tl.tensor) else results


def _tensor(array: Array, kind: Any) -> Any:
    shape = list(np.shape(array))
    return tl.tensor(TensorHandle(np.atleast_1d(array), kind), tl.block_type(kind, shape) if shape else kind)


def _combined(combine: Any, tensors: list[Any], lefts: list[Array], rights: list[Array]) -> list[Array]:
    def call(arrays: list[Array]) -> list[Array]:
        results = combine(*(_tensor(array, each.dtype) for array, each in zip(arrays, tensors * 2, strict=True)))
        results = results if isinstance(results, tuple | list | tl.tuple) else [results]
        return [np.broadcast_to(assigned(each).handle.data, arrays[0].shape or 1) for each in results]

    # A tensor's size must be a power of two.
    shape, size = lefts[0].shape, lefts[0].size
    flat = [np.resize(each, 1 << (size - 1).bit_length()) for each in (*lefts, *rights)]
    try:
        results = call(flat)
    except Diverges:
        singly = [call([each[index] for each in flat]) for index in range(size)]
        results = [np.concatenate(each) for each in zip(*singly, strict=True)]
    return [result[:size].reshape(shape).astype(left.dtype) for result, left in zip(results, lefts, strict=True)]
