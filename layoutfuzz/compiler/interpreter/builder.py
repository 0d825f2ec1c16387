"""The interpreter's operations, where Triton's own are wrong, missing, or leave a choice open."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import ml_dtypes
import numpy as np
import triton.language as tl
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from layoutfuzz.compiler.interpreter import library
from layoutfuzz.compiler.interpreter.freedom import Freedom
from layoutfuzz.compiler.interpreter.memory import Memory
from layoutfuzz.compiler.numbers import is_floating, numpy_type
from layoutfuzz.elements import Array, as_bits
from layoutfuzz.errors import KernelFault, Unsupported

Handle = Any
_COMPARISONS = (np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
_ROUNDING = (np.add, np.subtract, np.multiply, np.divide)
_ATOMICS: dict[str, Callable[[Array, Array], Array]] = {
    "ADD": np.add,
    "MIN": np.minimum,
    "UMIN": np.minimum,
    "MAX": np.maximum,
    "UMAX": np.maximum,
    "AND": np.bitwise_and,
    "OR": np.bitwise_or,
    "XOR": np.bitwise_xor,
    "XCHG": lambda _, new: new,
}
_PRODUCT_BITS = {"TF32": 10, "BF16x3": 14, "TF32x3": 20, "BF16x6": 21}  # of an fp32 operand's fraction, that count


def dtype_of(kind: Any) -> np.dtype[Any]:
    if kind.scalar.is_ptr():
        return np.dtype(np.uint64)
    if (dtype := numpy_type(kind.scalar.name)) is None:
        raise Unsupported(f"the interpreter has no arithmetic on {kind.scalar.name}")
    return dtype


def _wide(handle: Handle) -> Array:
    return np.asarray(handle.data.astype(np.float64))


class Builder(InterpreterBuilder):  # type: ignore[misc]
    """Floats are computed in float64, and then rounded as `freedom` chooses."""

    memory: Memory
    freedom: Freedom

    def get_bf16(self, value: float) -> Handle:
        return TensorHandle(np.array([value], ml_dtypes.bfloat16), tl.bfloat16)

    def new_block(self) -> None:
        raise Unsupported("the interpreter lacks map_elementwise")

    def binary_op(self, lhs: Handle, rhs: Handle, op: Any) -> Handle:
        left, right, kind = lhs.data, rhs.data, lhs.dtype.scalar
        if op in _COMPARISONS:
            return TensorHandle(op(left, right), tl.int1)
        if op in _ROUNDING and kind.is_floating():
            exact = op(_wide(lhs), _wide(rhs))
            return TensorHandle(self.freedom.rounded(exact, left.dtype, approximate=op is np.divide), kind)
        if op is np.fmod and kind.is_floating() and not self.freedom.is_plain:  # LLVM divides, and multiplies back
            times = np.trunc(self.freedom.rounded(_wide(lhs) / _wide(rhs), left.dtype).astype(np.float64))
            whole = self.freedom.rounded(times * _wide(rhs), left.dtype).astype(np.float64)
            return TensorHandle(self.freedom.rounded(_wide(lhs) - whole, left.dtype), kind)
        if left.dtype == bool:  # one bit, which wraps
            return TensorHandle(op(left.astype(np.int8), right.astype(np.int8)) & 1 == 1, kind)
        result = op(left, right).astype(left.dtype)
        if op in (np.left_shift, np.right_shift):
            result = self.freedom.undefined(result, as_bits(right) >= 8 * left.itemsize)
        elif op is np.fmod and kind.is_int():
            result = self.freedom.undefined(result, right == 0)
        return TensorHandle(result, kind)

    def create_idiv(self, lhs: Handle, rhs: Handle) -> Handle:
        quotient = super().create_idiv(lhs, rhs).data.astype(lhs.data.dtype)
        return TensorHandle(self.freedom.undefined(quotient, rhs.data == 0), lhs.dtype.scalar)

    def create_ashr(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.right_shift)

    def create_umulhi(self, lhs: Handle, rhs: Handle) -> Handle:
        left, right = (
            as_bits(each.data).astype(object if each.data.itemsize == 8 else np.uint64) for each in (lhs, rhs)
        )
        high = (left * right >> 8 * lhs.data.itemsize).astype(np.uint64)
        return TensorHandle(high.astype(lhs.data.dtype), lhs.dtype.scalar)

    def create_minnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmin)

    def create_maxnumf(self, lhs: Handle, rhs: Handle) -> Handle:
        return self.binary_op(lhs, rhs, np.fmax)

    def create_clampf(self, value: Handle, low: Handle, high: Handle, nans: Any) -> Handle:
        larger, smaller = (np.fmax, np.fmin) if nans.name == "NONE" else (np.maximum, np.minimum)
        result = self.binary_op(self.binary_op(value, low, larger), high, smaller)
        return TensorHandle(self.freedom.undefined(result.data, ~(low.data <= high.data)), result.dtype)

    def create_fma(self, x: Handle, y: Handle, z: Handle) -> Handle:
        product = _wide(x) * _wide(y)
        if z.data.itemsize == 8:  # float64 has lost what the product's rounding drops
            product = self.freedom.rounded(product, z.data.dtype)
        return TensorHandle(self.freedom.rounded(product + _wide(z), z.data.dtype), z.dtype.scalar)

    def unary_op(self, value: Handle, op: Any) -> Handle:
        if op in (np.negative, np.abs):
            return super().unary_op(value, op)
        value = TensorHandle(self.freedom.flushed(value.data), value.dtype)
        if op in (np.floor, np.ceil):
            return super().unary_op(value, op)
        return self._approximate(op, [value], value.dtype.scalar)

    def create_erf(self, value: Handle) -> Handle:
        return self.unary_op(value, library.erf)

    def create_rsqrt(self, value: Handle) -> Handle:
        return self.unary_op(value, lambda x: 1 / np.sqrt(x))

    def create_extern_elementwise(
        self, _: str, __: str, symbol: str, values: list[Handle], kind: Any, *___: Any
    ) -> Handle:
        function, is_exact = library.look_up(symbol)
        values = [TensorHandle(self.freedom.flushed(each.data), each.dtype) for each in values]
        if not is_exact:
            return self._approximate(function, values, kind.scalar)
        arrays = (_wide(each) if each.dtype.is_floating() else each.data for each in values)
        return TensorHandle(function(*arrays).astype(dtype_of(kind)), kind.scalar)

    def _approximate(self, function: library.Function, values: list[Handle], kind: Any) -> Handle:
        """The first operand is blurred too, since `exp`, for one, starts by scaling it."""
        first, *rest = map(_wide, values)
        exact = function(first + self.freedom.error(first, dtype_of(kind)), *rest)
        return TensorHandle(self.freedom.rounded(exact, dtype_of(kind), approximate=True), kind)

    def cast_impl(self, source: Handle, kind: Any) -> Handle:
        dtype = dtype_of(kind)
        if is_floating(dtype):
            return self.create_fp_to_fp(source, kind, None)
        if not is_floating(source.data.dtype):
            return TensorHandle(source.data.astype(dtype), kind.scalar)
        whole, limits = np.trunc(_wide(source)), np.iinfo(dtype)
        fits = (whole >= limits.min) & (whole < float(limits.max + 1))
        return TensorHandle(self.freedom.undefined(np.where(fits, whole, 0).astype(dtype), ~fits), kind.scalar)

    def create_fp_to_fp(self, source: Handle, kind: Any, rounding: Any) -> Handle:
        exact, dtype = _wide(source), dtype_of(kind)
        if rounding is not None and rounding.name == "RTZ":
            nearest = exact.astype(dtype)
            result = (as_bits(nearest) - (np.abs(nearest.astype(np.float64)) > np.abs(exact))).view(dtype)
        elif dtype.itemsize == 1 or dtype.itemsize > source.data.itemsize:
            result = exact.astype(dtype)
        else:
            result = self.freedom.rounded(exact, dtype)
        if dtype.itemsize == 1:  # vendors differ in whether fp8 saturates
            most = float(ml_dtypes.finfo(dtype).max)
            beyond = np.abs(exact) > most
            result = self.freedom.undefined(np.where(beyond, np.copysign(most, exact).astype(dtype), result), beyond)
            if not self.freedom.is_plain and self.freedom.sign > 0:
                result = np.where(beyond, np.array(np.nan, dtype), result)
        return TensorHandle(self.freedom.with_any_nan(result), kind.scalar)

    def create_dot(self, a: Handle, b: Handle, total: Handle, precision: Any, *_: Any) -> Handle:
        dtype = total.data.dtype
        if not is_floating(dtype):
            return TensorHandle((_wide(a) @ _wide(b)).astype(np.int64).astype(dtype) + total.data, total.dtype.scalar)
        left, right = (self._operand(each, _PRODUCT_BITS.get(precision.name)) for each in (a, b))
        return self._product(left, right, total)

    def _operand(self, value: Handle, bits: int | None) -> Array:
        if bits is None or value.data.dtype != np.float32 or self.freedom.is_plain:
            return _wide(value)
        # Tensor cores cut the bits off, so their errors add up where random ones would cancel.
        cut = (as_bits(value.data) >> 23 - bits << 23 - bits).view(np.float32).astype(np.float64)
        return np.asarray((cut if self.freedom.sign > 0 else _wide(value)) + self.freedom.noise(_wide(value) - cut))

    def _product(self, left: Array, right: Array, total: Handle) -> Handle:
        exact = left @ right + _wide(total)
        if not self.freedom.is_plain:
            exact = exact + self.freedom.error(np.abs(left) @ np.abs(right) + np.abs(_wide(total)), total.data.dtype)
        return TensorHandle(exact.astype(total.data.dtype), total.dtype.scalar)

    def create_dot_scaled(self, *arguments: Any) -> Handle:
        a, a_scale, a_format, b, b_scale, b_format, _, a_packs_k, b_packs_k, total = arguments
        left = _scaled(a.data, a_scale, a_format.name, a_packs_k)
        right = _scaled(b.data.swapaxes(-1, -2), b_scale, b_format.name, b_packs_k).swapaxes(-1, -2)
        # Without hardware for it, each operand is scaled in a 16-bit type.
        narrow = np.dtype(np.float16 if "FP16" in (a_format.name, b_format.name) else ml_dtypes.bfloat16)
        if not self.freedom.is_plain and self.freedom.sign > 0:
            left, right = (each.astype(narrow).astype(np.float64) for each in (left, right))
        return self._product(left, right, total)

    def create_histogram(self, values: Handle, bins: int, mask: Handle = None) -> Handle:
        counted = (values.data >= 0) & (values.data < bins) & (True if mask is None else mask.data)
        return TensorHandle(
            np.bincount(values.data[counted].astype(np.intp), minlength=bins).astype(np.int32), tl.int32
        )

    def create_reshape(self, value: Handle, shape: list[int], may_reorder: bool) -> Handle:
        flat = value.data.reshape(-1)
        flat = flat[self.freedom.order(flat.size)] if may_reorder else flat
        return TensorHandle(flat.reshape(shape or 1), value.dtype.scalar)

    def create_cat(self, lhs: Handle, rhs: Handle) -> Handle:
        both = super().create_cat(lhs, rhs)
        return self.create_reshape(both, both.data.shape, True)

    def create_assert(self, condition: Handle, _: str) -> None:
        if not condition:
            raise KernelFault("fault", "device assertion")

    def create_masked_load(self, pointers: Handle, mask: Handle, other: Handle, *hints: Any, **named: Any) -> Handle:
        kind, active = pointers.get_element_ty(), np.broadcast_to(mask.data, pointers.data.shape).astype(bool)
        if other is None:
            values = self.freedom.undefined(np.zeros(active.shape, dtype_of(kind)), ~active)
        else:
            values = np.broadcast_to(other.data, active.shape).astype(dtype_of(kind))
        values[active] = self.memory.load(pointers.data[active], values.dtype)
        if hints and hints[-1] is True:  # volatile
            self.memory.note_poll()
        return TensorHandle(values, kind)

    def create_masked_store(self, pointers: Handle, value: Handle, mask: Handle, *_: Any) -> None:
        lanes = self._lanes(pointers, mask)
        self.memory.store(pointers.data.reshape(-1)[lanes], self._stored(pointers, value)[lanes])

    def create_atomic_rmw(self, operation: Any, pointers: Handle, value: Handle, mask: Handle, *_: Any) -> Handle:
        def add(old: Array, new: Array) -> Array:
            return self.freedom.rounded(old.astype(np.float64) + new.astype(np.float64), old.dtype)

        change, values = add if operation.name == "FADD" else _ATOMICS[operation.name], self._stored(pointers, value)
        return self._update(pointers, mask, lambda old, lanes: change(old, values[lanes]))

    def create_descriptor_reduce(self, kind: Any, descriptor: Any, value: Handle, offsets: list[Handle]) -> None:
        pointers, mask = descriptor.materialize_pointers(offsets)
        adds_floats = kind.name == "ADD" and value.dtype.is_floating()
        self.create_atomic_rmw(SimpleNamespace(name="FADD") if adds_floats else kind, pointers, value, mask)

    def create_atomic_cas(self, pointers: Handle, expected: Handle, value: Handle, *_: Any) -> Handle:
        olds, news = self._stored(pointers, expected), self._stored(pointers, value)
        return self._update(pointers, None, lambda old, at: np.where(as_bits(old) == as_bits(olds[at]), news[at], old))

    def _update(self, pointers: Handle, mask: Handle, change: Callable[[Array, Array], Array]) -> Handle:
        kind, lanes = pointers.get_element_ty(), self._lanes(pointers, mask)
        found = self.freedom.undefined(np.zeros(pointers.data.size, dtype_of(kind)), np.array(True))
        addresses = pointers.data.reshape(-1)[lanes]
        found[lanes] = self.memory.update(addresses, found.dtype, lambda old, turn: change(old, lanes[turn]))
        return TensorHandle(found.reshape(pointers.data.shape), kind)

    def _lanes(self, pointers: Handle, mask: Handle) -> Array:
        """The positions that take part in an access, in the order in which they do."""
        lanes = np.flatnonzero(np.broadcast_to(True if mask is None else mask.data, pointers.data.shape))
        return np.asarray(lanes[self.freedom.order(len(lanes))])

    @staticmethod
    def _stored(pointers: Handle, value: Handle) -> Array:
        spread = np.broadcast_to(value.data, pointers.data.shape).reshape(-1)
        return np.asarray(spread.astype(dtype_of(pointers.get_element_ty()), copy=False))


def _scaled(values: Array, scale: Handle, form: str, packs_k: bool) -> Array:
    """An operand of `dot_scaled`, with K as its last dimension."""
    if form == "E2M1":
        packed = as_bits(values if packs_k else values.swapaxes(-1, -2))
        halves = np.stack([packed & 15, packed >> 4], -1).reshape(*packed.shape[:-1], -1).view(ml_dtypes.float4_e2m1fn)
        values = halves if packs_k else halves.swapaxes(-1, -2)
    if scale is None:
        return values.astype(np.float64)
    factors = scale.data if scale.dtype.is_floating() else scale.data.view(ml_dtypes.float8_e8m0fnu)
    spread: Array = factors.astype(np.float64).repeat(values.shape[-1] // factors.shape[-1], -1)
    return values.astype(np.float64) * spread
