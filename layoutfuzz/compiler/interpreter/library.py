"""libdevice, of which Triton's interpreter has nothing. Each function takes and gives float64."""

import math
import re
from collections.abc import Callable

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.errors import Unsupported

Function = Callable[..., Array]
erf: Function = np.vectorize(math.erf, otypes=[np.float64])

EXACT: dict[str, Function] = {
    **{
        name: getattr(np, name)
        for name in ["abs", "fabs", "floor", "ceil", "trunc", "rint", "copysign", "fmod", "isnan", "isinf", "signbit"]
    },
    "nearbyint": np.rint,
    "llrint": np.rint,
    "round": lambda x: np.trunc(x) + np.sign(x) * (np.abs(x - np.trunc(x)) >= 0.5),
    "finite": np.isfinite,
    "isfinite": np.isfinite,
}
_APPROXIMATE: dict[str, Function] = {
    **{
        name: getattr(np, name)
        for name in ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "sqrt", "cbrt", "hypot"]
    },
    **{
        name: getattr(np, name)
        for name in [
            "sin",
            "cos",
            "tan",
            "sinh",
            "cosh",
            "tanh",
            "asin",
            "acos",
            "atan",
            "atan2",
            "asinh",
            "acosh",
            "atanh",
        ]
    },
    "exp10": lambda x: 10.0**x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "rcp": np.reciprocal,
    "pow": np.power,
    "powi": np.power,
    "erf": erf,
    "erfc": np.vectorize(math.erfc, otypes=[np.float64]),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "divide": np.divide,
    "fma": lambda x, y, z: x * y + z,
}


def look_up(symbol: str) -> tuple[Function, bool]:
    """The function behind a name such as `__nv_tanhf`, `__nv_fdiv_rn` or `__ocml_tanh_f32`, and whether it is exact."""
    name = re.sub(r"^__(nv|ocml|triton_hip)_(fast_)?|_(r[nzud]|f32|f64)$", "", symbol)
    # NVIDIA marks the width with a letter at either end.
    for stem in (name, name[:-1] * name.endswith(("f", "d")), re.sub("^[fd]|f$", "", name)):
        if function := EXACT.get(stem) or _APPROXIMATE.get(stem):
            return function, stem in EXACT
    raise Unsupported(f"the interpreter lacks the library function {symbol}")
