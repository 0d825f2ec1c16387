"""What every layout has: its spelling in Gluon, and the layouts like it that a smaller case needs."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from enum import Enum, IntEnum, auto
from importlib import import_module
from operator import attrgetter
from typing import Any, ClassVar, Self, TypeVar

from layoutfuzz.layouts.bases import (
    Shape,
    replaced,
)
from layoutfuzz.serial import Tagged

LEVELS = ("register", "lane", "warp", "block")
L = TypeVar("L", bound="Layout")


class Form(IntEnum):
    """From the easiest to read to the hardest."""

    PLAIN = 0  # the family of ordinary kernels, which nobody takes for a part of a failure's cause
    NAMED = 1
    BASES = 2


class Resize(Enum):
    LOOSE = auto()  # the layout stays as it is, and repeats what it overhangs
    TIGHT = auto()  # threads move to elements that are left, so that nothing new repeats
    RAW = auto()  # likewise, giving up a named layout for its bases


@dataclass(frozen=True)
class Layout(Tagged, ABC):
    constructor: ClassVar[str]  # its name in Gluon's language module
    backend: ClassVar[str | None] = None  # that of the only targets which have it
    form: ClassVar[Form] = Form.NAMED

    @property
    def root(self) -> "Layout":
        """What is left after all slices and operands are taken off."""
        return self

    @property
    @abstractmethod
    def rank(self) -> int: ...

    def arguments(self) -> tuple[Any, ...]:
        """For the Gluon constructor, by position, because releases differ in their names."""
        values = [(getattr(self, each.name), each.default) for each in fields(self)]
        while values[-1][0] == values[-1][1]:
            values.pop()
        return tuple(value for value, _ in values)

    def source(self) -> str:
        """This layout as a Python expression, with Gluon's language module as `gl`."""
        return f"gl.{self.constructor}({', '.join(map(source_of, self.arguments()))})"

    def to_gluon(self) -> Any:
        """The same layout as an object of the Triton that is installed."""
        return attrgetter(self.constructor)(gluon_language())(*map(gluon_value, self.arguments()))

    def __str__(self) -> str:
        return Layout.source(self).replace("gl.", "").replace("Layout(", "(")

    def fits(self, shape: Shape) -> bool:
        """Whether every release takes it for a value of `shape`."""
        return True

    # For shrinking. The defaults suit a named layout with the fields `warps_per_cta` and `cga`.

    def simpler(self, shape: Shape) -> Iterable["Layout"]:
        """Itself with one option switched off or turned down. `simpler_forms` adds those that every layout has."""
        return ()

    @property
    def disorder(self) -> int:
        """How many pairs of the bases that it spells out are out of order."""
        return 0

    def resized(self, old: Shape, new: Shape, how: Resize) -> "Layout":
        return self

    def holding(self, element_bits: int, shape: Shape) -> "Layout":
        return self

    def with_half_the_warps(self, choice: int) -> Self:
        """`choice` picks which warps go. Registers take over what they held."""
        dims = [dim for dim, count in enumerate(getattr(self, "warps_per_cta", ())) if count > 1]
        return scaled(self, "warps_per_cta", dims[choice % len(dims)], 0.5) if dims else self

    def with_half_the_ctas(self, bit: int) -> Self:
        """Drops one bit of the CTA's number."""
        cga = list(vars(self)["cga"])
        gone = cga.pop(bit)
        halved = (
            tuple(step // 2 if step > lost > 0 else step for step, lost in zip(basis, gone, strict=True))
            for basis in cga
        )
        return replace(self, cga=tuple(halved))  # type: ignore[call-arg]

    def without_dimension(self, shape: Shape, dim: int, heir: int) -> "Layout":
        """For `shape` less `dim`, whose size is 1. Threads that lay along it may go to the dimension `heir`."""
        return self


def scaled(layout: L, key: str, dim: int, factor: float) -> L:
    sizes = getattr(layout, key)
    return replace(layout, **{key: replaced(sizes, dim, int(sizes[dim] * factor))})


def moved(layout: L, key: str, dim: int, to: int) -> L:
    """With half of the lanes or warps along `dim` put along `to`."""
    return scaled(scaled(layout, key, dim, 0.5), key, to, 2)


def gluon_language() -> Any:
    return import_module("triton.experimental.gluon.language")


def source_of(value: Any) -> str:
    if isinstance(value, Layout):
        return value.source()
    return f"[{', '.join(map(source_of, value))}]" if isinstance(value, tuple) else repr(value)


def gluon_value(value: Any) -> Any:
    if isinstance(value, Layout):
        return value.to_gluon()
    return [gluon_value(item) for item in value] if isinstance(value, tuple) else value
