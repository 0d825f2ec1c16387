"""Tensor maps that the host makes, and passes as parameters."""

from collections.abc import Sequence

import numpy as np

from layoutfuzz.emulator.ptx.tensor_maps import MAP_BYTES, MAP_FIELDS


def encode_map(
    address: int,
    shape: Sequence[int],
    strides: Sequence[int],
    box: Sequence[int],
    element: int,
    swizzle: int,
    fills_with_nan: bool,
    steps: Sequence[int] = (),
    corners: Sequence[Sequence[int]] = (),
) -> bytes:
    """Takes the contiguous dimension last, and strides in bytes. A map is judged when a copy uses it.

    An im2col map has `corners`, the lower and the upper, and a `box` of pixels and channels.
    """
    rank, fields = len(shape), np.zeros((), MAP_FIELDS)
    values = {
        "global_address": [address],
        "global_stride": strides[-2::-1],
        "global_dim": shape[::-1],
        "box_dim": box[::-1],
        "element_stride": steps[::-1] or [1] * rank,
        "rank": [rank - 1],
        "elemtype": [element],
        "swizzle_mode": [swizzle],
        "fill_mode": [fills_with_nan],
    }
    if corners:
        values |= {"im2col": [1], "lower_corner": corners[0][::-1], "upper_corner": corners[1][::-1]}
    for name, numbers in values.items():
        fields[name][: len(numbers)] = numbers
    return fields.tobytes().ljust(MAP_BYTES, b"\0")
