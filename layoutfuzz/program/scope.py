"""Type checking: the names that a step can see, and the parameters that the kernel needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Flag, auto
from math import prod
from typing import TypeVar

from layoutfuzz.elements import Element
from layoutfuzz.errors import Invalid, require
from layoutfuzz.layouts import Linear, Shape
from layoutfuzz.layouts.bases import MAX_ELEMENTS, check_sizes
from layoutfuzz.program.data import Data
from layoutfuzz.program.step import Program, Step, Synchronised
from layoutfuzz.program.types import BufferType, MemoryType, ScalarType, TensorType, TmemType, ValueType

MAX_REGISTERS = 4096  # for one tensor in one thread
MAX_PORT_ELEMENTS = 1 << 22
MAX_TENSOR_RANK = 5
V = TypeVar("V", bound=ValueType)


class Direction(Flag):
    IN = auto()
    OUT = auto()


@dataclass(frozen=True)
class Port:
    """A pointer parameter of the kernel. Inside loops each trip has a part of its own."""

    name: str
    direction: Direction
    element: Element
    shape: Shape  # the trips, then the tensor's
    step: Step  # whose doing it is if this output is wrong
    data: Data = None
    layout: Linear | None = None  # of the tensor that is stored here
    copies: bool = False  # whether `shape` has, after the trips, a dimension for the tensor's copies

    @property
    def size(self) -> int:
        return prod(self.shape)


class Scope:
    def __init__(self, num_warps: int, num_ctas: int) -> None:
        self.num_warps = num_warps
        self.num_ctas = num_ctas
        self.lanes = 0  # the first layout settles it
        self.types: dict[str, ValueType] = {}
        self.definitions: dict[str, Step] = {}
        self.ports: dict[str, Port] = {}
        self.depth = 0
        self.calls = 0  # that enclose the step being checked
        self.tensor_columns = 0  # of tensor memory, if none is ever reused
        self.in_flight: list[str] = []  # the buffers of copies that nothing has waited for, oldest first
        self._visible: set[str] = set()
        self.trips = 1
        self._steps: list[Step] = []

    def add(self, step: Step) -> None:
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
    def nested(self, trips: int = 1, *, is_call: bool = False) -> Iterator[None]:
        """Names defined inside are not seen outside."""
        self._require_nothing_in_flight()
        outside = set(self._visible), self.trips, self.depth, self.calls
        self.trips, self.depth, self.calls = self.trips * trips, self.depth + 1, self.calls + is_call
        yield
        self._visible, self.trips, self.depth, self.calls = outside

    def sees(self, name: str) -> bool:
        return name in self._visible

    def lookup(self, name: str) -> ValueType:
        if name not in self._visible:
            raise Invalid(f"uses {name}, which no earlier step within its reach defines")
        return self.types[name]

    def _typed(self, name: str, wanted: type[V], what: str) -> V:
        # Once checking is over, every name can be asked about.
        found = self.lookup(name) if self._steps else self.types[name]
        if not isinstance(found, wanted):
            raise Invalid(f"uses {name}, which is not {what}")
        return found

    def tensor(self, name: str) -> TensorType:
        return self._typed(name, TensorType, "a tensor")

    def buffer(self, name: str) -> BufferType:
        return self._typed(name, BufferType, "a shared buffer")

    def tmem(self, name: str) -> TmemType:
        return self._typed(name, TmemType, "tensor memory")

    def define(self, name: str, value: ValueType) -> None:
        if name in self.types:
            raise Invalid(f"defines {name} a second time")
        if isinstance(value, TensorType):
            self.check(value)
        self.types[name] = value
        self.definitions[name] = self._steps[-1]
        self._visible.add(name)

    def check(self, tensor: TensorType) -> None:
        shape, layout = tensor.shape, tensor.layout
        check_sizes("shape", shape, layout.rank)
        require(len(shape) <= MAX_TENSOR_RANK, "shape", shape, f"the limit is {MAX_TENSOR_RANK} dimensions")
        require(tensor.size <= MAX_ELEMENTS, "shape", shape, f"the limit is {MAX_ELEMENTS} elements")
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

    def scalar_layout(self) -> Linear:
        """A scalar is one element that every thread holds."""
        lane, warp, block = (
            ((0,),) * (count.bit_length() - 1) for count in (self.lanes, self.num_warps, self.num_ctas)
        )
        return Linear((), lane, warp, block, (1,))

    def input(self, name: str, element: Element, shape: Shape, data: Data = None) -> None:
        self._declare(Port(name, Direction.IN, element, (self.trips, *shape), self._steps[-1], data))

    def output(self, name: str, source: str, *, copies: bool = False, direction: Direction = Direction.OUT) -> None:
        """Room for the value `source`. A wrong output is blamed on this step if it counts, else on the source's."""
        value, step = self.lookup(source), self._steps[-1]
        if isinstance(value, MemoryType):
            raise Invalid(f"uses {source}, which is not a tensor")
        layout = self.scalar_layout() if isinstance(value, ScalarType) else value.linear
        shape = (self.trips, *(layout.with_copies() if copies else layout).shape)
        blamed = step if step.counts(self) else self.definitions[source]
        self._declare(Port(name, direction, value.element, shape, blamed, layout=layout, copies=copies))

    def plain_output(self, name: str, element: Element, shape: Shape) -> None:
        """Room for something that is no value of the program, and so has no layout."""
        self._declare(Port(name, Direction.OUT, element, (self.trips, *shape), self._steps[-1]))

    def _declare(self, port: Port) -> None:
        if port.name in self.ports:
            raise Invalid(f"uses the kernel's parameter {port.name} a second time")
        if port.size > MAX_PORT_ELEMENTS:
            raise Invalid(f"needs {port.size} elements of global memory; the limit is {MAX_PORT_ELEMENTS}")
        self.ports[port.name] = port
