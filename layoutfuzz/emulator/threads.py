"""The threads of some programs of a grid, numbered in one row: every per-thread value is an array in this order.

A *program* is one cluster, which is most often a single CTA.
"""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from layoutfuzz.elements import Array


@dataclass(frozen=True)
class Threads:
    lanes: int
    warps: int  # in each CTA
    ctas: int  # in each program
    lockstep: bool = False  # whether the lanes of a warp always finish one instruction before the next
    programs: int = 1
    first_program: int = 0  # in the grid, counting along x first
    grid: tuple[int, ...] = (1, 1, 1)

    @cached_property
    def per_cta(self) -> int:
        return self.lanes * self.warps

    @cached_property
    def per_program(self) -> int:
        return self.per_cta * self.ctas

    @cached_property
    def count(self) -> int:
        return self.per_program * self.programs

    @cached_property
    def first(self) -> int:
        """The number of thread 0 among all of the grid's."""
        return self.first_program * self.per_program

    @cached_property
    def index(self) -> Array:
        return np.arange(self.count)

    @cached_property
    def lane(self) -> Array:
        return self.index % self.lanes

    @cached_property
    def in_program(self) -> Array:
        return self.index % self.per_program

    @cached_property
    def cta(self) -> Array:
        """Each thread's CTA, by its rank in the cluster."""
        return self.in_program // self.per_cta

    @cached_property
    def block(self) -> Array:
        """Each thread's CTA, among all of these."""
        return self.index // self.per_cta

    @cached_property
    def program(self) -> Array:
        """Each thread's program, among all of these."""
        return self.index // self.per_program

    def position(self, axis: int) -> Array | int:
        """Of each thread's program in the grid. One number if there is one program, which is quicker to work with."""
        numbers = self.first_program + (np.arange(self.programs) if self.programs > 1 else 0)
        along = numbers // prod(self.grid[:axis]) % self.grid[axis]
        return along if isinstance(along, int) else np.repeat(along, self.per_program)

    def by_warp(self, values: Array) -> Array:
        return values.reshape(-1, self.lanes)

    def by_program(self, values: Array) -> Array:
        return values.reshape(self.programs, -1)

    def read_lanes(self, values: Array, lanes: Array) -> Array:
        """Each thread's `values` as held by the given lane of its own warp."""
        return np.asarray(values[self.index - self.lane + lanes])

    def ballot(self, flags: Array) -> Array:
        """For each thread, the bits of the lanes of its warp whose flag is set."""
        packed = np.packbits(self.by_warp(flags), axis=1, bitorder="little")
        return np.repeat(packed.view(f"u{self.lanes // 8}"), self.lanes)

    def name(self, thread: int) -> str:
        """A number beyond these threads names one of another program."""
        program, rest = divmod(self.first + int(thread), self.per_program)
        cta, within = divmod(rest, self.per_cta)
        name = f"lane {within % self.lanes} of warp {within // self.lanes}" + f" of CTA {cta}" * (self.ctas > 1)
        if prod(self.grid) == 1:
            return name
        ids = tuple(int(each) for each in np.unravel_index(program, self.grid, order="F"))
        return f"{name} of program {ids[0] if self.grid[1:] == (1, 1) else ids}"
