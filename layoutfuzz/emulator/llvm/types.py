"""LLVM's types, as far as they say how many columns a value has and how wide each is."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from layoutfuzz.errors import Unsupported

FLAT, GLOBAL, SHARED, CONSTANT, BUFFER = 0, 1, 3, 4, 8  # address spaces
FLOATS: dict[str, type[Any]] = {
    "half": np.float16,
    "bfloat": ml_dtypes.bfloat16,
    "float": np.float32,
    "double": np.float64,
}


@dataclass(frozen=True)
class Type:
    """A scalar, or a vector or array of `count` of them. A struct's members lie side by side."""

    name: str  # of the scalar
    bits: int
    count: int = 1
    space: int = FLAT  # of a pointer
    members: tuple["Type", ...] = ()

    @cached_property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @cached_property
    def size(self) -> int:
        """The bytes that a load or store touches."""
        if self.members:
            raise Unsupported("an LLVM struct in memory")
        return -(-self.bits * self.count // 8)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(FLOATS[self.name])

    @property
    def scalar(self) -> "Type":
        return replace(self, count=1)


VOID = Type("void", 0, 0)


def integer(bits: int) -> Type:
    if bits > 64:
        raise Unsupported(f"the LLVM type i{bits}")
    return Type(f"i{bits}", bits)


def floating(name: str) -> Type:
    return Type(name, 8 * np.dtype(FLOATS[name]).itemsize)


def pointer(space: int) -> Type:
    """A buffer resource is held as two columns: its base address and its length."""
    if space not in (FLAT, GLOBAL, SHARED, CONSTANT, BUFFER):
        raise Unsupported(f"the LLVM address space {space}")
    return Type("ptr", 32 if space == SHARED else 64, 2 if space == BUFFER else 1, space)


def struct(members: tuple[Type, ...]) -> Type:
    return Type("struct", 64, sum(member.count for member in members), members=members)
