"""The shortest programs that put a user's layouts to the test."""

from collections import Counter
from collections.abc import Sequence

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.layouts import Distributed, Layout, NVMMAShared, Shape, Shared
from layoutfuzz.layouts.plain import plain_layout
from layoutfuzz.ops import Allocate, Convert, Inspect, Load, SharedLoad, SliceView, Store
from layoutfuzz.program.data import Span
from layoutfuzz.program.step import Step
from layoutfuzz.targets import Target

DEFAULT_WARPS = 4  # where only shared layouts are given


class Draft:
    """A case being written. Its layouts, each given with its shape, say how many warps and CTAs it has."""

    def __init__(self, target: Target, layouts: Sequence[tuple[Layout, Shape]]) -> None:
        self.target = target
        self.steps: list[Step] = []
        self._names: Counter[str] = Counter()
        self._inspected: list[str] = []
        linears = [layout.linear(shape) for layout, shape in layouts if isinstance(layout, Distributed)]
        blocks = [layout.bases(shape)[1] for layout, shape in layouts if isinstance(layout, Shared)]
        if len(linears) + len(blocks) < len(layouts):
            raise BadInput("a layout of tensor memory is neither distributed nor shared")
        for linear in linears:
            if (lanes := 1 << len(linear.lane)) != target.lanes:
                raise BadInput(f"a layout has {lanes} lanes, and the warps of {target.name} have {target.lanes}")
        self.num_warps = _agreed("warps", [1 << len(linear.warp) for linear in linears] or [DEFAULT_WARPS])
        self.num_ctas = _agreed("CTAs", [1 << len(block) for block in (*(each.block for each in linears), *blocks)])

    def name(self, letter: str = "x") -> str:
        self._names[letter] += 1
        return f"{letter}{self._names[letter] - 1}"

    def load(self, element: Element, shape: Shape, layout: Distributed, span: Span | None = None) -> str:
        self.steps.append(Load(name := self.name(), element, shape, layout, span))
        return name

    def watch(self, name: str, shape: Shape, layout: Distributed | None) -> None:
        """Every copy of a repeated element is checked. A scalar has no layout, and a copy in each thread."""
        self.steps.append(Store(name, copies=layout is None or layout.linear(shape).repeats()))

    def plain(self, shape: Shape, beside: Shared) -> Distributed:
        return plain_layout(shape, self.target.lanes, self.num_warps, beside.bases(shape)[1])

    def allocate(self, element: Element, shape: Shape, layout: Shared, source: str | None = None) -> str:
        if element is Element.BOOL:
            raise BadInput("a shared buffer of Gluon cannot hold bool")
        if isinstance(layout, NVMMAShared) and (layout.element_bits != element.bits or element is Element.POINTER):
            raise BadInput(f"the shared layout is for numbers of {layout.element_bits} bits, and not for {element}")
        self.steps.append(Allocate(name := self.name("s"), element, shape, layout, source))
        self._inspected += [name] * layout.settled
        return name

    def filled(self, element: Element, shape: Shape, layout: Shared) -> str:
        return self.allocate(element, shape, layout, self.load(element, shape, self.plain(shape, layout)))

    def last_slice(self, buffer: str, whole: Shape, shape: Shape) -> str:
        for dim, (size, length) in enumerate(zip(whole, shape, strict=True)):
            if length != size:
                self.steps.append(SliceView(view := self.name("v"), buffer, dim, size - length, length))
                buffer = view
        return buffer

    def read(self, buffer: str, shape: Shape, layout: Distributed) -> str:
        self.steps.append(SharedLoad(name := self.name(), buffer, layout))
        self.watch(name, shape, layout)
        return name

    def case(self) -> Case:
        try:
            case = Case((*self.steps, *map(Inspect, self._inspected)), self.num_warps, self.num_ctas)
            case.check_target(self.target)
        except Invalid as error:
            raise BadInput(_without_steps(error)) from None
        return case


def _without_steps(error: Invalid) -> str:
    """The user wrote no steps, so their numbers and the names of their values would say nothing."""
    field = error.path.rpartition(".")[2]
    if field in ("buffer", "source", "sources"):
        return f"layoutfuzz cannot check this {field.removesuffix('s')}: {error.problem.rpartition('; ')[2]}"
    return f"the {field} {error.problem}" if field.isidentifier() else error.problem


def _agreed(what: str, counts: list[int]) -> int:
    if len(set(counts)) > 1:
        raise BadInput(f"the layouts must agree on the number of {what}, and they have {counts[0]} and {counts[1]}")
    return counts[0]


def pair_case(source: Layout, destination: Layout, shape: Shape, element: Element, target: Target) -> Case:
    """A conversion, a store or a load. The far side of a buffer is reached through a plain layout."""
    draft = Draft(target, [(source, shape), (destination, shape)])
    if isinstance(source, Shared):
        buffer = draft.filled(element, shape, source)
        layout = destination if isinstance(destination, Distributed) else draft.plain(shape, source)
        value = draft.read(buffer, shape, layout)
    else:
        assert isinstance(source, Distributed)
        value = draft.load(element, shape, source)
        if isinstance(destination, Distributed):
            draft.steps.append(Convert(result := draft.name(), value, destination))
            draft.watch(result, shape, destination)
    if isinstance(destination, Shared):
        draft.read(draft.allocate(element, shape, destination, value), shape, draft.plain(shape, destination))
    return draft.case()
