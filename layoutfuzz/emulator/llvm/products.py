"""Dot products, MFMA and WMMA. Sums are made in float64 and rounded once, so only exact ones match hardware.

The lanes of a wave form *runs* as long as a matrix's side. Lane `l` of a run holds part of row `l` of the first
factor, and of column `l` of the second factor and of the sum.
"""

import re
from dataclasses import dataclass
from functools import cache

import ml_dtypes
import numpy as np

from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulator.llvm.floats import numbers, rounded, without_denormals
from layoutfuzz.emulator.llvm.lanes import require_whole_waves
from layoutfuzz.emulator.llvm.small_floats import power_of_two, small_dtype
from layoutfuzz.emulator.llvm.table import Statement, effect, immediate, instruction
from layoutfuzz.emulator.llvm.values import Value, any_undefined, computed, rows, signed, spoiled, to_bytes
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.errors import KernelFault, Unsupported

_DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "i8": np.int8,
    "u8": np.uint8,
}
_BLOCK_FORMATS = {0: "fp8", 1: "bf8", 4: "fp4"}  # by their number in a scaled product
_FP8_PAIRS = ("fp8.fp8", "fp8.bf8", "bf8.fp8", "bf8.bf8")
_NAME = re.compile(r"\.(\d+)x\d+x(\d+)\.?([a-z]+\d+)(?:\.(fp8|bf8))?")
_MFMA = (
    *(f"f32.{shape}f32" for shape in ("4x4x1", "16x16x4", "32x32x2")),
    *(f"f32.{shape}{kind}" for shape in ("4x4x4", "16x16x16", "32x32x8") for kind in ("f16", "bf16.1k")),
    *(f"f32.{shape}bf16" for shape in ("4x4x2", "16x16x8", "32x32x4")),
    *(f"f32.{shape}.xf32" for shape in ("16x16x8", "32x32x4")),
    *(f"f32.{shape}.{kind}" for shape in ("16x16x32", "32x32x16") for kind in ("f16", "bf16", *_FP8_PAIRS)),
    *(
        f"i32.{shape}i8"
        for shape in ("4x4x4", "16x16x16", "32x32x8", "16x16x32.", "32x32x16.", "16x16x64.", "32x32x32.")
    ),
    "f64.16x16x4f64",
)
_WMMA = "llvm.amdgcn.wmma."
_WMMA_BEFORE_GFX1250 = tuple(f"{_WMMA}f32.16x16x16.{kind}" for kind in ("f16", "bf16", *_FP8_PAIRS))
_WMMA_OF_GFX1250 = (
    *(f"{_WMMA}f32.16x16x{rest}" for rest in ("4.f32", "32.f16", "32.bf16")),
    *(f"{_WMMA}f32.16x16x{depth}.{pair}" for depth in (64, 128) for pair in _FP8_PAIRS),
)
NOT_REPEATED = "WMMA operand that differs between the halves of a wave"


@dataclass(frozen=True)
class _Shape:
    side: int
    depth: int
    formats: tuple[str, str]


@cache
def _shape(name: str) -> _Shape:
    found = _NAME.search(name)
    assert found
    return _Shape(int(found[1]), int(found[2]), (found[3], found[4] or found[3]))


@dataclass(frozen=True)
class _Factor:
    """Indexed by wave, run and lane. `held` has a further axis, for a lane's part of K."""

    held: Array
    unsure: Array


def _factor(this: Statement, machine: Machine, at: int, value: Value, name: str) -> _Factor:
    threads, side = machine.threads, _shape(this.name).side
    data = to_bytes(rows(value.bits, threads.count), this.operands[at].type)
    if name == "xf32":
        data, name = data.view(np.uint32) & 0xFFFFE000, "f32"
    elif name == "fp4":
        data = np.stack([data & 15, data >> 4], axis=2).reshape(len(data), -1)
    held = data.view(_DTYPES.get(name) or small_dtype(name, this.environment.target)).astype(np.float64)
    by_run = (-1, threads.lanes // side, side)
    return _Factor(held.reshape(*by_run, held.shape[1]), rows(any_undefined(value), threads.count).reshape(by_run))


def _matrix(held: Array, together: int = 0) -> Array:
    """The runs take K in turn, `together` elements at a time."""
    waves, runs, side, count = held.shape
    pieces = held.reshape(waves, runs, side, -1, together or count)
    return pieces.transpose(0, 2, 3, 1, 4).reshape(waves, side, runs * count)


def _add(this: Statement, machine: Machine, product: Array, unsure: Array, start: Value, together: int) -> Value:
    """Adds square matrices to `start`. The runs of lanes take their rows in turn, `together` at a time."""
    require_whole_waves(this, machine)
    kind, side = this.type, product.shape[1]

    def spread(matrices: Array) -> Array:
        pieces = matrices.reshape(len(matrices), kind.count // together, -1, together, side)
        return pieces.transpose(0, 2, 4, 1, 3).reshape(-1, kind.count)

    if kind.name == "i32":
        bits = spread(product).astype(np.int64) + signed(start.bits, kind)
    else:
        bits = rounded(spread(product) + numbers(start.bits, kind), kind)
    result = computed(bits, kind, start)
    return spoiled(result, spread(unsure), kind) if unsure.any() else result


def _unsure(left: _Factor, right: _Factor) -> Array:
    return np.asarray((left.unsure[..., None] | right.unsure[:, :, None]).any(axis=1))


def _require_zeros(this: Statement, *modifiers: Value) -> None:
    if any(each.bits.any() for each in modifiers):
        raise Unsupported(f"{this.name} with a modifier")


@effect(*(f"llvm.amdgcn.mfma.{name}" for name in _MFMA), form="T T T i32 i32 i32 -> T")
def multiply_on_cdna(this: Statement, machine: Machine, *values: Value) -> Value:
    """With a side of 4, each run has a product of its own, and groups of runs may share one run's first factor."""
    shape, (*factors, start, group_bits, shared, lane_swap) = _shape(this.name), values
    left, right = (_factor(this, machine, at, factors[at], shape.formats[at]) for at in (0, 1))
    if shape.side == 4:
        _require_zeros(this, lane_swap)
        runs, group = np.arange(16), 1 << immediate(group_bits)
        sources = runs - runs % group + immediate(shared) % group
        left, right = _each_run_alone(left, sources), _each_run_alone(right, runs)
    else:
        _require_zeros(this, group_bits, shared, lane_swap)
    product = _matrix(left.held) @ _matrix(right.held).mT
    return _add(this, machine, product, _unsure(left, right), start, 1 if this.type.bits == 64 else 4)


def _each_run_alone(factor: _Factor, runs: Array) -> _Factor:
    return _Factor(*(each[:, runs].reshape(-1, 1, *each.shape[2:]) for each in (factor.held, factor.unsure)))


def _multiply_on_rdna(this: Statement, machine: Machine, left: _Factor, right: _Factor, start: Value) -> Value:
    """On gfx11 each lane holds all of K, and the second run must repeat the first."""
    repeats = this.environment.target.matrix_version == 1
    if machine.threads.lanes != 32 or left.held.shape[3] * (1 if repeats else 2) != _shape(this.name).depth:
        raise Unsupported(f"{this.name} in the form of another GPU than {this.environment.target.name}")
    if repeats:
        left, right = _first_run(machine, left, "first"), _first_run(machine, right, "second")
    product = _matrix(left.held) @ _matrix(right.held).mT
    return _add(this, machine, product, _unsure(left, right), start, 1 if repeats else 8)


def _first_run(machine: Machine, factor: _Factor, which: str) -> _Factor:
    lower, upper = as_bits(factor.held).transpose(1, 0, 2, 3)
    active = machine.threads.by_warp(machine.active)[:, :16]
    if len(differing := np.argwhere((lower != upper).any(axis=2) & active & ~factor.unsure.any(axis=1))):
        wave, lane = differing[0]
        detail = (
            f"{machine.threads.name(32 * wave + 16 + lane)} does not repeat lane {lane}'s part of the {which} factor"
        )
        raise KernelFault("fault", NOT_REPEATED, detail)
    return _Factor(factor.held[:, :1], factor.unsure)


@effect(*_WMMA_BEFORE_GFX1250, form="T T v8f32 -> v8f32")
@effect(*_WMMA_OF_GFX1250, form="T T i16 v8f32 i1 i1 -> v8f32")
@effect(*_WMMA_OF_GFX1250, form="i1 T i1 T i16 v8f32 i1 i1 -> v8f32")
def multiply_floats(this: Statement, machine: Machine, *values: Value) -> Value:
    """Beside the matrices stand flags that negate or reuse them; their places differ between LLVM's releases."""
    *factors, start = places = [at for at, each in enumerate(this.operands) if each.type.count > 1]
    _require_zeros(this, *(value for at, value in enumerate(values) if at not in places))
    formats = zip(factors, _shape(this.name).formats, strict=True)
    left, right = (_factor(this, machine, at, values[at], name) for at, name in formats)
    return _multiply_on_rdna(this, machine, left, right, values[start])


@effect(f"{_WMMA}i32.16x16x16.iu8", form="i1 I i1 I v8i32 i1 -> v8i32")
@effect(f"{_WMMA}i32.16x16x64.iu8", form="i1 v8i32 i1 v8i32 v8i32 i1 i1 i1? -> v8i32")
def multiply_integers(this: Statement, machine: Machine, *values: Value) -> Value:
    """A flag before each factor says whether it is signed."""
    _require_zeros(this, *values[5:])
    left, right = (_factor(this, machine, at, values[at], "i8" if immediate(values[at - 1]) else "u8") for at in (1, 3))
    return _multiply_on_rdna(this, machine, left, right, values[4])


def _scaled(this: Statement, machine: Machine, at: int, value: Value, code: Value, scales: _Factor) -> _Factor:
    """`scales` has one run, with a scale for each block of K. The runs take K in turn, 16 bytes at a time."""
    if (name := _BLOCK_FORMATS.get(immediate(code))) is None:
        raise Unsupported(f"{this.name} on 6-bit floats")
    factor, depth = _factor(this, machine, at, value, name), _shape(this.name).depth
    matrix = _matrix(factor.held[..., : depth // factor.held.shape[1]], 32 if name == "fp4" else 16)[:, None]
    held = matrix * np.repeat(scales.held, depth // scales.held.shape[3], axis=3)
    return _Factor(held, factor.unsure | scales.unsure)


def _scale_bytes(this: Statement, machine: Machine, at: int, scale: Value) -> tuple[Array, Array]:
    """The bytes and their undefined bits, by wave, run and lane."""
    kind, threads, side = this.operands[at].type, machine.threads, _shape(this.name).side
    shape = (-1, threads.lanes // side, side, kind.size)
    data, unsure = (to_bytes(rows(each, threads.count), kind).reshape(shape) for each in (scale.bits, scale.unsure()))
    return data, unsure


def _add_scaled(this: Statement, machine: Machine, left: _Factor, right: _Factor, start: Value, together: int) -> Value:
    return _add(this, machine, left.held[:, 0] @ right.held[:, 0].mT, _unsure(left, right), start, together)


@effect(
    *(f"llvm.amdgcn.mfma.scale.f32.{shape}.f8f6f4" for shape in ("16x16x128", "32x32x64")),
    form="I I F i32 i32 i32 i32 i32 i32 -> F",
)
def multiply_blocks_on_cdna(this: Statement, machine: Machine, *values: Value) -> Value:
    """Run `r` holds the scales of block `r`, in a chosen byte. Two constant zeros select the unscaled instruction."""
    unscaled = all(isinstance(this.operands[at].source, Value) and not values[at].bits.any() for at in (6, 8))

    def scaled(which: int) -> _Factor:
        at = 6 + 2 * which
        data, unsure = (each[..., immediate(values[at - 1])] for each in _scale_bytes(this, machine, at, values[at]))
        scales = _Factor(power_of_two(data.mT[:, None] + 127 * unscaled), unsure != 0)
        return _scaled(this, machine, which, values[which], values[3 + which], scales)

    return _add_scaled(this, machine, scaled(0), scaled(1), values[2], 4)


@effect(f"{_WMMA}scale.f32.16x16x128.f8f6f4", form="i32 I i32 I i16 v8f32 i32 i32 i32 i32 i32 i32 i1 i1 -> v8f32")
@effect(f"{_WMMA}scale16.f32.16x16x128.f8f6f4", form="i32 I i32 I i16 v8f32 i32 i32 i64 i32 i32 i64 i1 i1 -> v8f32")
def multiply_blocks_on_gfx1250(this: Statement, machine: Machine, *values: Value) -> Value:
    """A chosen run holds the scales, a byte for each block: E8M0 in format 0, and E4M3 in format 2."""
    _require_zeros(this, values[4], *values[12:])

    def scaled(which: int) -> _Factor:
        at = 8 + 3 * which
        run, code = immediate(values[at - 2]), immediate(values[at - 1])
        if run > 1 or code not in (0, 2):
            raise Unsupported(f"{this.name} with scales of format {code} from run {run}")
        data, unsure = (each[:, run, None] for each in _scale_bytes(this, machine, at, values[at]))
        held = data.view(ml_dtypes.float8_e4m3fn).astype(np.float64) if code else power_of_two(data)
        scales = _Factor(held, unsure.max(axis=3) != 0)
        return _scaled(this, machine, 2 * which + 1, values[2 * which + 1], values[2 * which], scales)

    return _add_scaled(this, machine, scaled(0), scaled(1), values[5], 8)


@instruction("llvm.amdgcn.fdot2", form="v2f16 v2f16 f32 i1 -> f32")
@instruction("llvm.amdgcn.fdot2.f32.bf16", form="v2bf16 v2bf16 f32 i1 -> f32")
def dot_of_two(this: Statement, left: Value, right: Value, start: Value, clamp: Value) -> Value:
    _require_zeros(this, clamp)
    products = numbers(left.bits, this.source) * numbers(right.bits, this.source)
    exact = products[:, :1] + products[:, 1:] + numbers(start.bits, this.type)
    result = computed(rounded(exact, this.type), this.type, start)
    return spoiled(result, any_undefined(left) | any_undefined(right), this.type)


@instruction("llvm.amdgcn.fdot2.bf16.bf16", form="v2bf16 v2bf16 bf16 -> bf16")
def narrow_dot_of_two(this: Statement, left: Value, right: Value, start: Value) -> Value:
    """AMD's manuals have it flush denormals and round to nearest even. A gfx12 GPU cuts off the low half of an f32."""
    first, second, total = (without_denormals(numbers(each.bits, this.type)) for each in (left, right, start))
    products = first * second
    exact = without_denormals(products[:, :1] + products[:, 1:] + total)
    is_gfx11 = this.environment.target.matrix_version == 1
    bits = rounded(exact, this.type) if is_gfx11 else as_bits(exact.astype(np.float32)) >> 16
    return spoiled(computed(bits, this.type, start), any_undefined(left) | any_undefined(right), this.type)


@instruction("llvm.amdgcn.sdot4", "llvm.amdgcn.udot4", form="i32 i32 i32 i1")
def dot_of_four(this: Statement, left: Value, right: Value, start: Value, clamp: Value) -> Value:
    _require_zeros(this, clamp)
    dtype = np.int8 if "sdot" in this.name else np.uint8
    first, second = (to_bytes(each.bits, this.type).view(dtype).astype(np.int64) for each in (left, right))
    total = (first * second).sum(axis=1, keepdims=True) + signed(start.bits, this.type)
    return computed(total, this.type, left, right, start)
