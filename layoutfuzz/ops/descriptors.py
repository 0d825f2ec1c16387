"""Tensor descriptors, made on the host or in the kernel, and the blocks that move through them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined, require
from layoutfuzz.layouts import Shape
from layoutfuzz.ops.parameters import Contents
from layoutfuzz.ops.stand_ins import plain_output
from layoutfuzz.ops.updates import Rmw, combine_into
from layoutfuzz.program import numerics
from layoutfuzz.program.arrays import ALIGNMENT, MAX_OFFSET, locate
from layoutfuzz.program.edits import Edit, Role
from layoutfuzz.program.language import ONLY_TRITON
from layoutfuzz.program.ports import Tiles
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Operand, Result, Step
from layoutfuzz.program.types import BlockType, DescriptorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter

MAX_BLOCK = 256  # along one dimension
_REDUCIBLE = {Element.I32, Element.U32, Element.U64}


def can_reduce(rmw: Rmw, element: Element) -> bool:
    return rmw.commutes and (element in _REDUCIBLE or (rmw is Rmw.ADD and element is Element.FP32))


def _define(
    scope: Scope, name: str, element: Element, block: Shape, extents: tuple[object, ...], pads_with_nan: bool
) -> None:
    scope.check_shape(block)
    suits = element is not Element.BOOL and block[-1] * element.bytes >= ALIGNMENT and max(block) <= MAX_BLOCK
    require(suits, "shape", block, f"a row needs {ALIGNMENT} bytes, and no side may pass {MAX_BLOCK}")
    require(len(extents) == len(block), "extents", extents, "there must be one for each dimension")
    require(element.is_float or not pads_with_nan, "pads_with_nan", pads_with_nan, f"{element} has none")
    scope.define(name, DescriptorType(BlockType(element, block)))


def _strides(extents: Shape, element: Element, slack: int) -> tuple[int, ...]:
    """Row-major. Each row starts at an aligned address, after `slack` further units of that size."""
    unit, strides = ALIGNMENT // element.bytes, [1]
    for extent in extents[:0:-1]:
        strides.insert(0, strides[0] * extent if len(strides) > 1 else (-(-extent // unit) + slack) * unit)
    return tuple(strides)


def _describe(values: Values, name: str, base: Array, extents: Shape, strides: Shape, pads_with_nan: bool) -> None:
    """The reference holds a descriptor as a row of numbers. Its whole tensor must exist."""
    last = base + sum((extent - 1) * stride for extent, stride in zip(extents, strides, strict=True))
    if min(extents) < 1 or abs(int(last - base)) + abs(int(locate(base)[1])) >= MAX_OFFSET:
        raise Undefined("describes a tensor that is empty or too large")
    for array, offsets, _ in values.parts(np.array([base, last]), np.ones(2, bool)):
        array.cover(offsets)
    values[name] = np.array([base, pads_with_nan, *extents, *strides], np.int64)


@dataclass(frozen=True)
class HostDescriptor(Contents, tag="host-descriptor"):
    """A parameter, with an array of its own. `shape` is that of a block."""

    operation = "descriptor"
    languages = ONLY_TRITON

    shape: Shape = ()
    extents: Shape = ()
    slack: int = 0
    pads_with_nan: bool = False

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        _define(scope, self.result, self.element, self.shape, self.extents, self.pads_with_nan)
        require(
            0 <= self.slack < 16 and min(self.extents) > 0,
            "extents",
            self.extents,
            "they must be positive, with little slack",
        )
        tiles = Tiles(self.extents, _strides(self.extents, self.element, self.slack), self.shape, self.pads_with_nan)
        scope.declare(replace(self.port(), tiles=tiles))

    def emit(self, kernel: KernelWriter) -> None:
        """It stands in the kernel's header."""

    def evaluate(self, values: Values) -> None:
        strides = _strides(self.extents, self.element, self.slack)
        _describe(values, self.result, values.address(self.result), self.extents, strides, self.pads_with_nan)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from super().traits(scope)
        yield "a descriptor from the host"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from super().simpler(scope)
        yield replace(self, slack=0, pads_with_nan=False)
        yield replace(self, extents=self.shape)


@dataclass(frozen=True)
class MakeDescriptor(Step, tag="make-descriptor"):
    """`shape` is that of a block. The outermost extent may be a run-time value, `length`."""

    operation = "descriptor"
    languages = ONLY_TRITON
    role = Role.PURE
    inlines = False
    keeps_zeros = True

    result: Result
    base: Name
    shape: Shape
    extents: Shape
    slack: int = 0
    pads_with_nan: bool = False
    length: Name | None = None

    def infer(self, scope: Scope) -> None:
        base = scope.pointers(self.base).loaded
        require(not base.shape, "base", self.base, "it must be one pointer")
        require(
            not self.length or not scope.operand(self.length, Element.I32).shape,
            "length",
            self.length,
            "it must be a scalar",
        )
        require(0 <= self.slack < 16, "slack", self.slack, "it must be 0 to 15")
        _define(scope, self.result, base.element, self.shape, self.extents, self.pads_with_nan)
        # The tensor is there even if this line never runs, and the compiler may count on that.
        span = min(self.extents[0] * _strides(self.extents, base.element, self.slack)[0], MAX_OFFSET)
        scope.described[self.base] = max(span, scope.described.get(self.base, 0))

    def emit(self, kernel: KernelWriter) -> None:
        extents = f"[{', '.join(map(str, (self.length or self.extents[0], *self.extents[1:])))}]"
        strides = _strides(self.extents, kernel.scope.types[self.base].element, self.slack)
        padding = {"padding_option": '"nan"'} if self.pads_with_nan else {}
        kernel.assign(self.result, "tl.make_tensor_descriptor", self.base, extents, strides, self.shape, **padding)

    def evaluate(self, values: Values) -> None:
        element, (number, offset) = values.scope.types[self.base].element, locate(values[self.base])
        port = values.array_ports[int(number)]
        if (port.skew + int(offset)) * element.bytes % ALIGNMENT or port.tiles:
            raise Undefined(f"has a base that is not aligned to {ALIGNMENT} bytes")
        extents = (int(values[self.length]) if self.length else self.extents[0], *self.extents[1:])
        _describe(
            values, self.result, values[self.base], extents, _strides(extents, element, self.slack), self.pads_with_nan
        )

    def counts(self, scope: Scope) -> bool:
        return False

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, length=None)
        yield replace(self, slack=0, pads_with_nan=False)
        yield replace(self, extents=self.shape)


@dataclass(frozen=True)
class _BlockAccess(Step):
    operation = "descriptor"
    languages = ONLY_TRITON
    weight = 2

    descriptor: Name
    offsets: tuple[Operand, ...]

    def checked_block(self, scope: Scope) -> BlockType:
        block = scope.descriptor(self.descriptor).block
        scalars = len(self.offsets) == len(block.shape) and not any(
            scope.operand(each, Element.I32).shape for each in self.offsets
        )
        require(scalars, "offsets", self.offsets, "there must be one scalar for each dimension")
        return block

    @property
    def at(self) -> str:
        return f"[{', '.join(self.offsets)}]"

    def reached(self, values: Values) -> tuple[Array, Array]:
        """The address of each element of the block, and whether it lies within the tensor."""
        block, (base, _, *geometry) = values.scope.descriptor(self.descriptor).block, values[self.descriptor]
        rank = len(block.shape)
        starts = [int(values.operand(each, Element.I32)) for each in self.offsets]
        if starts[-1] * block.element.bytes % ALIGNMENT or max(map(abs, starts)) >= MAX_OFFSET:
            raise Undefined(f"starts a row at other than a small multiple of {ALIGNMENT} bytes")
        places = np.moveaxis(np.indices(block.shape), 0, -1) + starts
        return base + places @ geometry[rank:], np.asarray(((places >= 0) & (places < geometry[:rank])).all(-1))

    def describe(self, scope: Scope) -> str:
        return f"{self.tag} of {scope.descriptor(self.descriptor).block}"


@dataclass(frozen=True)
class BlockLoad(_BlockAccess, tag="block-load"):
    """What lies outside the tensor reads as zero, or as NaN."""

    role = Role.PURE
    keeps_zeros = True

    result: Result

    def infer(self, scope: Scope) -> None:
        scope.define(self.result, self.checked_block(scope))

    def emit(self, kernel: KernelWriter) -> None:
        kernel.assign(self.result, f"{self.descriptor}.load", self.at)

    def evaluate(self, values: Values) -> None:
        block = values.scope.block(self.result)
        loaded = numerics.narrowed(block.element, np.full(block.shape, np.nan if values[self.descriptor][1] else 0))
        for array, offsets, part in values.parts(*self.reached(values)):
            loaded[part] = array.read(offsets)
        values[self.result] = loaded


@dataclass(frozen=True)
class BlockStore(_BlockAccess, tag="block-store"):
    """What lies outside the tensor is dropped. With `rmw` it is an atomic."""

    role = Role.OUTPUT

    source: Name
    rmw: Rmw | None = None

    def infer(self, scope: Scope) -> None:
        block = self.checked_block(scope)
        require(scope.block(self.source) == block, "source", self.source, f"it must be {block}")
        require(not self.rmw or can_reduce(self.rmw, block.element), "rmw", self.rmw, f"it cannot take {block.element}")

    def emit(self, kernel: KernelWriter) -> None:
        kernel.line(
            kernel.call(f"{self.descriptor}.{f'atomic_{self.rmw}' if self.rmw else 'store'}", self.at, self.source)
        )

    def evaluate(self, values: Values) -> None:
        block = values.scope.block(self.source)
        # TMA traps on the first, and writes whole pieces of 16 bytes in the second.
        if min(values.operand(each, Element.I32) for each in self.offsets) < 0:
            raise Undefined("stores at a negative offset", *self.offsets)
        if values[self.descriptor][1 + len(block.shape)] * block.element.bytes % ALIGNMENT:
            raise Undefined(f"stores to rows that are no multiple of {ALIGNMENT} bytes long")
        addresses, inside = self.reached(values)
        if self.rmw:
            combine_into(values, self, addresses, inside, values[self.source], self.rmw)
            return
        for array, offsets, part in values.parts(addresses, inside):
            array.write(offsets, values[self.source][part])
            array.note_writer(self, self.source in values.scope.loose)

    def traits(self, scope: Scope) -> Iterator[str]:
        yield "a descriptor's atomic" if self.rmw else "a descriptor's store"

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield replace(self, rmw=None)

    def stand_ins(self, scope: Scope) -> Iterator[Edit]:
        yield plain_output(self.source, scope, grid=(1,))
