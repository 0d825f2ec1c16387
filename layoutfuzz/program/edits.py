"""The terms in which a step tells the shrinker about its simpler forms."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from enum import Enum, auto
from itertools import count, islice
from typing import TYPE_CHECKING, Any

from layoutfuzz.layouts.bases import Shape
from layoutfuzz.program.data import Span

if TYPE_CHECKING:
    from layoutfuzz.program.scope import Scope
    from layoutfuzz.program.step import Program, Step

ANY_VALUE = 256  # the complexity of data with no span, which is more than that of any span
_NAME = 16  # the complexity of a name


class Role(Enum):
    INPUT = auto()  # only brings data in, and goes once nothing uses it
    OUTPUT = auto()  # only shows a value, and goes with the step that made it
    PURE = auto()  # has no effect but its results, and goes once nothing uses them
    OTHER = auto()  # goes only where the failure is seen to do without it


@dataclass(frozen=True)
class Edit:
    """`steps` take the place of the step that offers this. What then lacks an operand or a purpose is dropped."""

    steps: Program = ()
    names: Mapping[str, str] = field(default_factory=dict)  # each of these values gives way to another
    elsewhere: Mapping[Step, Program] = field(default_factory=dict)  # other steps, and what takes their place
    later: Mapping[str, str] = field(default_factory=dict)  # like `names`, but only in the steps that follow
    ahead: Program = ()  # new parameters, for the start of the program
    shapes: Mapping[str, Shape] | None = None  # new ones for results; unless None, all shapes are made to agree again


@dataclass(frozen=True)
class Demand:
    """What is asked of the step that makes a value."""

    shape: Shape | None = None
    span: Span | None = None


def spare_names(scope: Scope, wanted: int, stem: str = "x") -> list[str]:
    return list(islice((name for number in count() if (name := f"{stem}{number}") not in scope.types), wanted))


def smaller_numbers(number: int) -> list[int]:
    """To try in its place, the boldest first. One that is nearly as small as can be is not worth a compile."""
    return [] if 0 <= number <= 4 else list(dict.fromkeys((2, abs(number), int(number / 2))))


def complexity_of(value: Any) -> int:
    """How much there is to read: the bits of numbers, the items of lists, and the options that are set."""
    if is_dataclass(value):
        given = ((getattr(value, each.name), each.default) for each in fields(value))
        return sum(complexity_of(own) + (default is not MISSING) for own, default in given if own != default)
    if isinstance(value, Enum):
        return list(type(value)).index(value)
    if isinstance(value, tuple):
        return sum(1 + complexity_of(item) for item in value)
    if isinstance(value, str):
        # A name is harder to follow than a small literal, and all names are alike.
        return _NAME if value[0].isalpha() else complexity_of(int(float(value))) + 2 * ("." in value)
    return 1 if value is None else int(value).bit_length() + (value < 0)
