"""Type checking: the names that a step can see, and the parameters that the kernel needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import TypeVar

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Linear, Shape
from layoutfuzz.layouts.bases import MAX_ELEMENTS, check_sizes
from layoutfuzz.program.data import Data
from layoutfuzz.program.language import Language
from layoutfuzz.program.numerics import FLOAT_DTYPES, holds_literal
from layoutfuzz.program.ports import ArrayPort, Direction, Port, ScalarParameter
from layoutfuzz.program.step import Program, Step, Synchronised, is_literal
from layoutfuzz.program.types import (
    BlockType,
    BufferType,
    DescriptorType,
    Numbers,
    PointerType,
    ScalarType,
    TensorType,
    TmemType,
    ValueType,
)

MAX_REGISTERS = 4096  # for one tensor in one thread
MAX_PORT_ELEMENTS = 1 << 22
MAX_TENSOR_RANK = 5
V = TypeVar("V", bound=ValueType)


@dataclass
class Function:
    """The kernel, or a function that it calls, while its body is checked."""

    own: set[str] = field(default_factory=set)  # the names that it defines
    loops: int = 0  # that enclose the step being checked
    returns: list[tuple[ValueType, ...]] = field(default_factory=list)  # what its early returns give


class Scope:
    def __init__(self, num_warps: int, num_ctas: int, language: Language = Language.GLUON) -> None:
        self.language = language
        self.num_warps = num_warps
        self.num_ctas = num_ctas
        self.lanes = 0  # the first layout settles it
        self.types: dict[str, ValueType] = {}
        self.definitions: dict[str, Step] = {}
        self.ports: dict[str, Port] = {}
        self.scalars: dict[str, ScalarParameter] = {}
        self.described: dict[str, int] = {}  # by array, how many elements its descriptors span
        self.rebound: set[str] = set()
        self.hinted: set[str] = set()
        self.function = Function()
        self.depth = 0
        self.calls = 0  # that enclose the step being checked
        self.tensor_columns = 0  # of tensor memory, if none is ever reused
        self.in_flight: list[str] = []  # the buffers of copies that nothing has waited for, oldest first
        self._visible: set[str] = set()
        self.trips = 1
        self._steps: list[Step] = []
        self._added: list[Step] = []
        self._pinned: set[str] = set()

    def add(self, step: Step) -> None:
        require(self.language in step.languages, "type", step.tag, f"{self.language.title_case} has no such step")
        self._added.append(step)
        self._steps.append(step)
        step.infer(self)
        if isinstance(step, Synchronised) and step.flaw:
            require(step.flaw in step.flaws(self), "flaw", step.flaw, "this step cannot have it")
        self._steps.pop()

    def add_all(self, program: Program, path: str) -> None:
        for index, step in enumerate(program):
            try:
                self.add(step)
            except Invalid as error:
                raise error.inside(f"{path}[{index}]") from None
        self._require_nothing_in_flight()

    def _require_nothing_in_flight(self) -> None:
        """A wait counts the copies after its own, and how many a body makes is known only at run time."""
        if self.in_flight:
            raise Invalid(f"does not wait for the copy to {self.in_flight[0]} before a body starts or ends")

    @contextmanager
    def nested(self, trips: int = 1, *, is_call: bool = False, is_loop: bool = False) -> Iterator[None]:
        """Names defined inside are not seen outside."""
        self._require_nothing_in_flight()
        outside = set(self._visible), self.trips, self.depth, self.calls
        self.trips, self.depth, self.calls = self.trips * trips, self.depth + 1, self.calls + is_call
        caller, self.function = self.function, Function() if is_call else self.function
        self.function.loops += is_loop
        yield
        self.function.loops -= is_loop
        self.function = caller
        self._visible, self.trips, self.depth, self.calls = outside

    def sees(self, name: str) -> bool:
        return name in self._visible

    def lookup(self, name: str) -> ValueType:
        if name not in self._visible:
            raise Invalid(f"uses {name}, which no earlier step within its reach defines")
        return self.types[name]

    def _find(self, name: str) -> ValueType:
        # Once checking is over, every name can be asked about.
        return self.lookup(name) if self._steps else self.types[name]

    def _typed(self, name: str, wanted: type[V], what: str) -> V:
        if not isinstance(found := self._find(name), wanted):
            raise Invalid(f"uses {name}, which is not {what}")
        return found

    def numbers(self, name: str) -> Numbers:
        if not isinstance(found := self._find(name), Numbers):
            raise Invalid(f"uses {name}, which is not a tensor or a scalar")
        return found

    def operand(self, operand: str, element: Element) -> Numbers:
        """A value of `element`, or a literal that it can hold."""
        if is_literal(operand) and holds_literal(element, operand):
            return ScalarType(element, constexpr=True)
        if is_literal(operand) or self.numbers(operand).element is not element:
            raise Invalid(f"uses {operand}, which is not of {element}")
        return self.numbers(operand)

    def mask(self, name: str) -> Numbers:
        return self.operand(name, Element.BOOL)

    def block(self, name: str) -> BlockType:
        """A tensor, with a layout or without."""
        return self._typed(name, BlockType, "a tensor")

    def pointers(self, name: str) -> PointerType:
        return self._typed(name, PointerType, "a pointer")

    def descriptor(self, name: str) -> DescriptorType:
        return self._typed(name, DescriptorType, "a descriptor")

    def tensor(self, name: str) -> TensorType:
        return self._typed(name, TensorType, "a tensor with a layout")

    def buffer(self, name: str) -> BufferType:
        return self._typed(name, BufferType, "a shared buffer")

    def tmem(self, name: str) -> TmemType:
        return self._typed(name, TmemType, "tensor memory")

    def define(self, name: str, value: ValueType) -> None:
        if name in self.types:
            raise Invalid(f"defines {name} a second time")
        if isinstance(block := value.loaded if isinstance(value, PointerType) else value, BlockType):
            has_layout = isinstance(block, TensorType)
            suits = has_layout == (self.language is Language.GLUON)
            require(suits, "layout", "given" if has_layout else "missing", "tensors have one in Gluon, and only there")
            if isinstance(block, TensorType):
                self.check(block)
            else:
                self.check_shape(block.shape)
        self.types[name] = value
        self.definitions[name] = self._steps[-1]
        self._visible.add(name)
        self.function.own.add(name)

    def pin(self, name: str) -> None:
        """From now on it may not be bound again."""
        if name in self.rebound:
            raise Invalid(f"needs {name} to be bound only once")
        self._pinned.add(name)

    def hint(self, name: str) -> None:
        if name not in self.function.own or not self.definitions[name].takes_hints:
            raise Invalid(f"gives a hint on {name}, which no operation of this function makes")
        self.pin(name)
        self.hinted.add(name)

    def rebind(self, name: str) -> None:
        if name in self._pinned or name not in self.function.own:
            raise Invalid(f"binds {name} again, which is a counter, has a hint or belongs to the caller")
        self.rebound.add(name)

    @cached_property
    def loose(self) -> frozenset[str]:
        """The floats whose zeros may have either sign, and the pointers to such. To be asked once checking is over."""
        found: set[str] = set()
        size = -1
        while size < (size := len(found)):
            for step in self._added:
                if not step.keeps_zeros or not found.isdisjoint(step.operands):
                    given = (*step.defined, *step.rebinds)
                    found.update(name for name in given if self.types[name].element in FLOAT_DTYPES)
        return frozenset(found)

    @property
    def arrays(self) -> list[ArrayPort]:
        return [port for port in self.ports.values() if isinstance(port, ArrayPort)]

    def check_shape(self, shape: Shape) -> None:
        check_sizes("shape", shape, len(shape))
        require(1 <= len(shape) <= MAX_TENSOR_RANK, "shape", shape, f"the limit is {MAX_TENSOR_RANK} dimensions")
        require(prod(shape) <= MAX_ELEMENTS, "shape", shape, f"the limit is {MAX_ELEMENTS} elements")

    def check(self, tensor: TensorType) -> None:
        shape, layout = tensor.shape, tensor.layout
        check_sizes("shape", shape, layout.rank)
        self.check_shape(shape)
        try:
            linear = tensor.linear
        except Invalid as error:
            raise error.inside("layout") from None
        self.lanes = self.lanes or 1 << len(linear.lane)
        wanted = {"lanes": (linear.lane, self.lanes), "warps": (linear.warp, self.num_warps)}
        for what, (bases, count) in (wanted | {"CTAs": (linear.block, self.num_ctas)}).items():
            require(1 << len(bases) == count, "layout", f"for {1 << len(bases)} {what}", f"the case has {count}")
        registers = f"{linear.registers} registers deep"
        require(linear.registers <= MAX_REGISTERS, "layout", registers, f"the limit is {MAX_REGISTERS}")

    @property
    def warp_size(self) -> int:
        """For a new layout. A program that has none yet can only be one of TMA, and so for NVIDIA."""
        return self.lanes or 32

    def scalar_layout(self) -> Linear:
        """A scalar is one element that every thread holds."""
        lane, warp, block = (
            ((0,),) * (count.bit_length() - 1) for count in (self.lanes, self.num_warps, self.num_ctas)
        )
        return Linear((), lane, warp, block, (1,))

    def input(self, name: str, element: Element, shape: Shape, data: Data = None) -> None:
        self.declare(Port(name, Direction.IN, element, (self.trips, *shape), self._steps[-1], data))

    def output(self, name: str, source: str, *, copies: bool = False, direction: Direction = Direction.OUT) -> None:
        """Room for the value `source`. A wrong output is blamed on this step if it counts, else on the source's."""
        value, step = self.lookup(source), self._steps[-1]
        if not isinstance(value, TensorType | ScalarType):
            raise Invalid(f"uses {source}, which is not a tensor")
        layout = self.scalar_layout() if isinstance(value, ScalarType) else value.linear
        shape = (self.trips, *(layout.with_copies() if copies else layout).shape)
        blamed = step if step.counts(self) else self.definitions[source]
        self.declare(Port(name, direction, value.element, shape, blamed, layout=layout, copies=copies))

    def plain_output(self, name: str, element: Element, shape: Shape) -> None:
        """Room for something that is no value of the program, and so has no layout."""
        self.declare(Port(name, Direction.OUT, element, (self.trips, *shape), self._steps[-1]))

    def declare(self, port: Port) -> None:
        if port.name in self.ports:
            raise Invalid(f"uses the kernel's parameter {port.name} a second time")
        if port.size > MAX_PORT_ELEMENTS:
            raise Invalid(f"needs {port.size} elements of global memory; the limit is {MAX_PORT_ELEMENTS}")
        self.ports[port.name] = port
