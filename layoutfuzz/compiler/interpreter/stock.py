"""The interpreter with none of the corrections, as whoever sets TRITON_INTERPRET=1 sees it."""

from collections.abc import Sequence
from typing import Any
from unittest.mock import patch

import numpy as np
from triton.runtime.interpreter import GridExecutor


def interpret_as_it_is(kernel: Any, values: Sequence[Any], grid: Sequence[int]) -> None:
    """The pointers among `values` are addresses in this process, so the copies through torch are left out."""
    with (
        patch.object(GridExecutor, "_init_args_hst", lambda _, given, named: (given, named)),
        patch.object(GridExecutor, "_restore_args_dev", lambda *_: None),
        np.errstate(all="ignore"),
    ):
        kernel[tuple(grid)](*values)
