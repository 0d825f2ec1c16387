"""Which families of layouts are drawn for a target."""

from layoutfuzz.layouts import (
    AMDMFMA,
    AMDWMMA,
    NVMMA,
    Blocked,
    DotOperand,
    Layout,
    Linear,
    NVMMAShared,
    Padded,
    Partitioned,
    SharedLinear,
    Slice,
    Swizzled,
)
from layoutfuzz.layouts.amd import MFMA_LANES
from layoutfuzz.targets import Target

_EVERYWHERE: tuple[type[Layout], ...] = (Blocked, Linear, Slice, DotOperand, Swizzled, Padded, SharedLinear)


def layout_families(target: Target) -> tuple[str, ...]:
    """Named as in `case.json`."""
    amd = AMDMFMA if target.lanes == MFMA_LANES else AMDWMMA
    own: tuple[type[Layout], ...] = (amd,) if target.is_amd else (NVMMA, NVMMAShared)
    own += (Partitioned,) * target.has_partitions
    return tuple(family.tag for family in (*_EVERYWHERE, *own))
