"""NumPy's types for Triton's."""

from typing import Any

import ml_dtypes
import numpy as np

_TYPES: dict[str, Any] = {
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "int1": np.bool_,
    "fp8e5": ml_dtypes.float8_e5m2,
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e5b16": ml_dtypes.float8_e5m2fnuz,
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp32": np.float32,
    "fp64": np.float64,
}


def numpy_type(name: str) -> np.dtype[Any] | None:
    """`name` is that of a `tl.dtype`. NumPy has nothing for fp8e4b15."""
    return np.dtype(_TYPES[name]) if name in _TYPES else None


def least_kept(dtype: np.dtype[Any]) -> float:
    """The smallest float that is sure not to become zero. Some instructions flush the subnormals of fp32 and bf16."""
    facts = ml_dtypes.finfo(dtype)
    return float(facts.smallest_normal if dtype in (np.float32, ml_dtypes.bfloat16) else facts.smallest_subnormal)


def is_floating(dtype: np.dtype[Any]) -> bool:
    return "float" in dtype.name
