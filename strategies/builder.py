"""A program while it is being drawn: what is live, and how to get more."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Bases, Distributed, Shape
from layoutfuzz.layouts.bases import MAX_ELEMENTS, log2
from layoutfuzz.ops import Load, Store
from layoutfuzz.program.data import Span
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Step
from layoutfuzz.program.types import TensorType
from layoutfuzz.strategies.amd import draw_matrix_shape
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.distributed import Room, draw_distributed
from layoutfuzz.strategies.shapes import draw_block, draw_shape
from layoutfuzz.targets import Target

LARGE_REGISTER_BITS = 7
_WEIGHTS = {Element.I32: 16, Element.FP32: 12, Element.FP16: 14, Element.BF16: 5, Element.I8: 8, Element.I16: 6}
_WEIGHTS |= {Element.I64: 6, Element.FP64: 4, Element.BOOL: 4, Element.POINTER: 3}
_OTHER_WEIGHT = 2


@dataclass
class Block:
    """The steps of one body, and the tensors that its next step may use."""

    steps: list[Step] = field(default_factory=list)
    tensors: list[str] = field(default_factory=list)


class Builder:
    def __init__(
        self, choose: Chooser, target: Target, scope: Scope, register_bits: int, *, overflow_checks: bool = False
    ) -> None:
        self.choose = choose
        self.target = target
        self.scope = scope
        self.overflow_checks = overflow_checks
        self.large = register_bits == LARGE_REGISTER_BITS
        self.block = Block()
        self.register_bits = register_bits  # the log of the registers that one tensor may take in a thread
        self.tested = 0
        self.written = 0  # steps, in all bodies
        # Half is left for the compiler's scratch memory.
        self.shared_left = target.shared_bytes // 2
        self.roots: dict[str, str] = {}  # the allocation under each buffer or view
        self.unread: dict[str, list[str]] = {}  # by allocation, the views stored through since it was last read whole
        self._names: Counter[str] = Counter()

    def name(self, letter: str = "x") -> str:
        self._names[letter] += 1
        return f"{letter}{self._names[letter] - 1}"

    def add(self, step: Step) -> None:
        self.scope.add(step)
        self.adopt(step)

    def add_placeholder(self, step: Step) -> None:
        """Declares the results of a step whose body is drawn apart from it."""
        self.scope.add(step)

    def adopt(self, step: Step) -> None:
        """Appends a step whose types are already in the scope."""
        self.block.steps.append(step)
        self.block.tensors += [name for name in step.defined if isinstance(self.scope.types[name], TensorType)]
        self.tested += step.counts(self.scope)
        self.written += 1

    def add_checked(self, step: Step) -> None:
        """Every result goes to an output at once, so that no later step can mask or cancel a wrong value."""
        self.add(step)
        for name in step.defined:
            self.watch(name)

    def watch(self, name: str) -> None:
        value = self.scope.types[name]
        repeats = value.linear.repeats() if isinstance(value, TensorType) else True
        # The plain store is a lowering too, so it keeps a share.
        self.add(Store(name, copies=repeats and self.choose.chance(75)))

    @contextmanager
    def nested(self, trips: int = 1, *, is_call: bool = False) -> Iterator[Block]:
        outer, self.block = self.block, Block(tensors=[] if is_call else list(self.block.tensors))
        with self.scope.nested(trips, is_call=is_call):
            yield self.block
        self.block = outer

    def element(self, accepts: Callable[[Element], bool] = lambda _: True) -> Element:
        elements = sorted(filter(accepts, self.target.elements), key=lambda each: each is not Element.I32)
        return self.choose.weighted({each: _WEIGHTS.get(each, _OTHER_WEIGHT) for each in elements})

    @property
    def most_bits(self) -> int:
        """The log of the largest tensor that stays within the budget of registers."""
        return min(log2(self.target.lanes * self.scope.num_warps) + self.register_bits, log2(MAX_ELEMENTS))

    def shape(self, rank: int | None = None, most_bits: int | None = None) -> Shape:
        most = self.most_bits if most_bits is None else min(most_bits, self.most_bits)
        # Few random shapes fill a whole tile of AMD's matrix layouts, and WMMA takes no others.
        if self.target.is_amd and rank in (None, 2) and not self.large and most >= 8 and self.choose.chance(15):
            return draw_matrix_shape(self.choose, most)
        return draw_shape(self.choose, most, rank, self.large)

    def room(self, shape: Shape, block: Bases | None = None, whole_axis: int | None = None) -> Room:
        if block is None:
            block = draw_block(self.choose, shape, self.scope.num_ctas, whole_axis)
        return Room(self.target, self.scope.num_warps, shape, block, self.register_bits)

    def layout(self, shape: Shape, block: Bases | None = None) -> Distributed:
        return draw_distributed(self.choose, self.room(shape, block))

    def load(self, element: Element, shape: Shape, layout: Distributed | None = None, span: Span | None = None) -> str:
        name = self.name()
        self.add(Load(name, element, shape, layout or self.layout(shape), span))
        return name

    def live(self, accepts: Callable[[TensorType], bool]) -> str | None:
        """More often than not, an earlier tensor that suits; the newest is the likeliest."""
        names = [name for name in reversed(self.block.tensors) if accepts(self.scope.tensor(name))]
        if not names or not self.choose.chance(60):
            return None
        return self.choose.one_of(names) if self.choose.chance(40) else names[0]

    def tensor(self, accepts: Callable[[Element], bool] = lambda _: True, most_bits: int | None = None) -> str:
        most = self.most_bits if most_bits is None else most_bits
        found = self.live(
            lambda tensor: accepts(tensor.element) and log2(tensor.size) <= most and len(tensor.shape) < 5
        )
        return found or self.load(self.element(accepts), self.shape(most_bits=most))
