"""The threads of one cluster, numbered in one row: every per-thread value is an array in this order."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from layoutfuzz.elements import Array


@dataclass(frozen=True)
class Threads:
    lanes: int
    warps: int  # in each CTA
    ctas: int
    lockstep: bool = False  # whether the lanes of a warp always finish one instruction before the next

    @cached_property
    def per_cta(self) -> int:
        return self.lanes * self.warps

    @cached_property
    def count(self) -> int:
        return self.per_cta * self.ctas

    @cached_property
    def index(self) -> Array:
        return np.arange(self.count)

    @cached_property
    def lane(self) -> Array:
        return self.index % self.lanes

    @cached_property
    def cta(self) -> Array:
        return self.index // self.per_cta

    def by_warp(self, values: Array) -> Array:
        return values.reshape(-1, self.lanes)

    def read_lanes(self, values: Array, lanes: Array) -> Array:
        """Each thread's `values` as held by the given lane of its own warp."""
        return np.asarray(values[self.index - self.lane + lanes])

    def ballot(self, flags: Array) -> Array:
        """For each thread, the bits of the lanes of its warp whose flag is set."""
        packed = np.packbits(self.by_warp(flags), axis=1, bitorder="little")
        return np.repeat(packed.view(f"u{self.lanes // 8}"), self.lanes)

    def name(self, thread: int) -> str:
        cta, within = divmod(int(thread), self.per_cta)
        return f"lane {within % self.lanes} of warp {within // self.lanes}" + (
            f" of CTA {cta}" if self.ctas > 1 else ""
        )
