"""Layouts as plain data, and what each means, worked out with no help from Triton.

Every layout is linear over XOR. Each bit of a register, lane, warp or block (CTA) number has a *basis*: the
coordinates that the bit contributes. Take a tensor of 8 elements with

    register = [[1]]    lane = [[2], [0], [4]]

Register 1 of lane 5 (bits 0 and 2) holds element 1 ^ 2 ^ 4 = 7. The second lane basis is zero, so lanes 5 and 7 hold
the same elements: the layout *repeats* them. A shared layout likewise has a basis for each bit of the offset.
"""

from layoutfuzz.layouts.amd import AMDMFMA, AMDWMMA
from layoutfuzz.layouts.base import Layout
from layoutfuzz.layouts.bases import Bases, Basis, Shape
from layoutfuzz.layouts.blocked import Blocked
from layoutfuzz.layouts.derived import DotOperand, MatrixParent, Slice
from layoutfuzz.layouts.linear import Distributed, Linear
from layoutfuzz.layouts.nvidia import NVMMA, NVMMAShared
from layoutfuzz.layouts.padded import Padded
from layoutfuzz.layouts.partitioned import Partitioned
from layoutfuzz.layouts.shared import Shared, SharedLinear, Swizzled
from layoutfuzz.layouts.tensor_memory import TensorMemory, TensorScales, Tiling

__all__ = [
    "AMDMFMA",
    "AMDWMMA",
    "NVMMA",
    "Bases",
    "Basis",
    "Blocked",
    "Distributed",
    "DotOperand",
    "Layout",
    "Linear",
    "MatrixParent",
    "NVMMAShared",
    "Padded",
    "Partitioned",
    "Shape",
    "Shared",
    "SharedLinear",
    "Slice",
    "Swizzled",
    "TensorMemory",
    "TensorScales",
    "Tiling",
]
