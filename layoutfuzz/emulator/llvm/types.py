"""LLVM's types, as far as they say how many columns a value has and how wide each is."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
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
_SPELLINGS = {"half": "f16", "bfloat": "bf16", "float": "f32", "double": "f64"}


@dataclass(frozen=True)
class Type:
    """A scalar, or a vector or array of `count` of them. A struct's members lie side by side."""

    name: str  # of the scalar
    bits: int
    count: int = 1
    space: int = FLAT  # of a pointer
    members: tuple["Type", ...] = ()
    words: int = 1  # the columns that one element takes

    @cached_property
    def spelling(self) -> str:
        """As in an intrinsic's name, such as `v2f16` or `p3`."""
        name = f"p{self.space}" if self.name == "ptr" else _SPELLINGS.get(self.name, self.name)
        return f"v{self.count // self.words}{name}" if self.count > self.words and not self.members else name

    @cached_property
    def width(self) -> int:
        """The bits of one element, which for a wide integer are more than a column's."""
        return int(self.name[1:]) if self.name[0] == "i" else self.bits

    @cached_property
    def mask(self) -> int:
        return (1 << self.bits) - 1

    @cached_property
    def size(self) -> int:
        """The bytes that a load or store touches."""
        if self.members:
            raise Unsupported("an LLVM struct in memory")
        if self.width > 64 and self.width % 64:
            raise Unsupported(f"an LLVM {self.name} as bytes")
        return -(-self.bits * self.count // 8)

    @cached_property
    def stride(self) -> int:
        """The bytes from one to the next in an array. Each member of a struct is aligned to its scalars."""
        end = 0
        for member in self.members:
            end += -end % member.alignment + member.stride
        return end + -end % self.alignment if self.members else self.size

    @property
    def alignment(self) -> int:
        return max((member.alignment for member in self.members), default=0) or self.scalar.size

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(FLOATS[self.name])

    @property
    def scalar(self) -> "Type":
        return replace(self, count=self.words)


VOID = Type("void", 0, 0)


@cache
def integer(bits: int) -> Type:
    words = -(-bits // 64)
    return Type(f"i{bits}", min(bits, 64), words, words=words)


@cache
def vector(element: Type, count: int) -> Type:
    return (
        struct((element,) * count)
        if element.scalar != element or element.members
        else replace(element, count=count * element.count)
    )


def floating(name: str) -> Type:
    return Type(name, 8 * np.dtype(FLOATS[name]).itemsize)


@cache
def pointer(space: int) -> Type:
    """A buffer resource is held as two columns: its base address and its length."""
    if space not in (FLAT, GLOBAL, SHARED, CONSTANT, BUFFER):
        raise Unsupported(f"the LLVM address space {space}")
    words = 2 if space == BUFFER else 1
    return Type("ptr", 32 if space == SHARED else 64, words, space, words=words)


def struct(members: tuple[Type, ...]) -> Type:
    return Type("struct", 64, sum(member.count for member in members), members=members)
