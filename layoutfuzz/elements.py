"""The types of a tensor's elements."""

from enum import StrEnum
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class _Facts(NamedTuple):
    bits: int
    gluon: str
    dtype: type[np.generic]
    stored_as: str | None = None  # for types that cross the kernel's boundary as plain integers


_FACTS = {
    "bool": _Facts(1, "gl.int1", np.uint8, "u8"),
    "i8": _Facts(8, "gl.int8", np.int8),
    "i16": _Facts(16, "gl.int16", np.int16),
    "i32": _Facts(32, "gl.int32", np.int32),
    "i64": _Facts(64, "gl.int64", np.int64),
    "u8": _Facts(8, "gl.uint8", np.uint8),
    "u16": _Facts(16, "gl.uint16", np.uint16),
    "u32": _Facts(32, "gl.uint32", np.uint32),
    "u64": _Facts(64, "gl.uint64", np.uint64),
    "fp8e5": _Facts(8, "gl.float8e5", np.uint8, "u8"),
    "fp8e4nv": _Facts(8, "gl.float8e4nv", np.uint8, "u8"),
    "fp8e4b15": _Facts(8, "gl.float8e4b15", np.uint8, "u8"),
    "fp8e4b8": _Facts(8, "gl.float8e4b8", np.uint8, "u8"),
    "fp8e5b16": _Facts(8, "gl.float8e5b16", np.uint8, "u8"),
    "fp16": _Facts(16, "gl.float16", np.float16),
    "bf16": _Facts(16, "gl.bfloat16", ml_dtypes.bfloat16),
    "fp32": _Facts(32, "gl.float32", np.float32),
    "fp64": _Facts(64, "gl.float64", np.float64),
    "pointer": _Facts(64, "gl.pointer_type(gl.float32)", np.int64, "i64"),
}


class Element(StrEnum):
    """Named as in Triton's signatures. fp8 values and pointers are only ever moved, so they are held as bits."""

    BOOL = "bool"
    I8 = "i8"
    I16 = "i16"
    I32 = "i32"
    I64 = "i64"
    U8 = "u8"
    U16 = "u16"
    U32 = "u32"
    U64 = "u64"
    FP8E5 = "fp8e5"
    FP8E4NV = "fp8e4nv"
    FP8E4B15 = "fp8e4b15"
    FP8E4B8 = "fp8e4b8"
    FP8E5B16 = "fp8e5b16"
    FP16 = "fp16"
    BF16 = "bf16"
    FP32 = "fp32"
    FP64 = "fp64"
    POINTER = "pointer"

    @property
    def bits(self) -> int:
        return _FACTS[self].bits

    @property
    def bytes(self) -> int:
        return max(1, self.bits // 8)

    @property
    def gluon(self) -> str:
        return _FACTS[self].gluon

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_FACTS[self].dtype)

    @property
    def storage(self) -> "Element":
        """The type that holds this one in global memory."""
        return Element(_FACTS[self].stored_as or self)

    @property
    def is_integer(self) -> bool:
        return self[0] in "iu"

    @property
    def is_fp8(self) -> bool:
        return self.startswith("fp8")

    @property
    def is_float(self) -> bool:
        """Whether this is a floating-point type with arithmetic, which fp8 has not."""
        return self in (Element.FP16, Element.BF16, Element.FP32, Element.FP64)

    @property
    def exact_range(self) -> tuple[int, int]:
        """The lowest and highest of the run of whole numbers that this type holds exactly."""
        if self.is_float:
            limit = 2 << int(ml_dtypes.finfo(self.dtype).nmant)
            return -limit, limit
        if self is Element.BOOL:
            return 0, 1
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)


def as_bits(values: Array) -> Array:
    """The same memory as unsigned integers, which compare exactly."""
    return values.view(f"u{values.dtype.itemsize}")
