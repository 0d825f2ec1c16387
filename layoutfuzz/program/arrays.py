"""The reference's global memory. An array has no size of its own: it is as long as the program's accesses need."""

from dataclasses import dataclass

import numpy as np

from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Undefined
from layoutfuzz.program.data import marker
from layoutfuzz.program.step import Step

MAX_OFFSET = 1 << 18  # in elements, either way
ALIGNMENT = 16  # in bytes: what the JIT specialises on, and what descriptors need
_ROOM = 2 * (MAX_OFFSET + ALIGNMENT)
_BY_TURNS = "loads and stores"
_SPACING = 1 << 40  # between the addresses of two arrays, which the reference counts in elements


def address_of(number: int) -> Array:
    return np.array(number * _SPACING, np.int64)


def locate(addresses: Array) -> tuple[Array, Array]:
    """Which array each address lies in, and at what offset."""
    numbers = (addresses + _SPACING // 2) // _SPACING
    return numbers, addresses - numbers * _SPACING


class GlobalArray:
    """One array during one launch. Its contents start as `pattern`, repeated without end, or else as the marker."""

    def __init__(self, element: Element, pattern: Array | None) -> None:
        self.element = element
        self.low, self.high = 0, 1  # the offsets in use
        self._pattern = marker(element, (1,)) if pattern is None else pattern
        self._is_output = pattern is None
        self.writer: Step | None = None
        self.is_loose = False  # whether a zero that is written to it may have either sign
        self._use: str | None = None
        # Pages that are never touched cost nothing, and a negative offset counts from the end.
        self._changed: Array = np.zeros(0, bool)
        self._contents: Array = np.zeros(0, element.dtype)
        self._totals: Array = np.zeros(0)

    def read(self, offsets: Array) -> Array:
        if self._is_output:
            raise Undefined("reads an output")
        self._reach(offsets, "loads")
        return self._initial(offsets)

    def write(self, offsets: Array, values: Array) -> None:
        """Nothing orders the stores of two warps, so each element may be written once."""
        self._claim(offsets, "stores")
        self._contents[offsets] = values

    def exchange(self, offsets: Array, values: Array) -> Array:
        """An atomic whose old value counts, and which must therefore be the only one on its element."""
        self._claim(offsets, "exchanges")
        self._contents[offsets] = values
        return self._initial(offsets)

    def peek(self, offsets: Array) -> Array:
        """What an element holds before its one exchange."""
        return self._initial(offsets)

    def combine(self, offsets: Array, values: Array, function: np.ufunc) -> float:
        """Atomics of one commuting `ufunc`, in any number. Returns the most that the sizes at one place add up to."""
        self._reach(offsets, function.__name__, changes=True)
        fresh = offsets[~self._changed[offsets]]
        self._contents[fresh] = self._initial(fresh)
        self._totals[fresh] = np.abs(self._initial(fresh).astype(np.float64))
        self._changed[offsets] = True
        function.at(self._contents, offsets, values)
        np.add.at(self._totals, offsets, np.abs(values.astype(np.float64)))
        return float(self._totals[offsets].max(initial=0))

    def note_writer(self, step: Step, is_loose: bool) -> None:
        self.writer, self.is_loose = step, self.is_loose or is_loose

    def cover(self, offsets: Array) -> None:
        """Makes room for elements that are not accessed, such as the rest of a descriptor's tensor."""
        if offsets.size:
            self.low, self.high = min(self.low, int(offsets.min())), max(self.high, int(offsets.max()) + 1)

    def before_and_after(self, start: int) -> tuple[Array, Array | None]:
        """From offset `start` on. There is no "after" if the array is only read."""
        offsets = np.arange(start, self.high)
        before = self._initial(offsets)
        if not self._changed.size:
            return before, before if self._is_output else None
        return before, np.where(self._changed[offsets], self._contents[offsets], before)

    def _initial(self, offsets: Array) -> Array:
        return np.asarray(self._pattern.take(offsets % len(self._pattern)))

    def _claim(self, offsets: Array, use: str) -> None:
        self._reach(offsets, use, changes=True)
        if self._changed[offsets].any() or len(np.unique(offsets)) < offsets.size:
            raise Undefined("writes one element twice")
        self._changed[offsets] = True

    def _reach(self, offsets: Array, use: str, *, changes: bool = False) -> None:
        if self._use not in (None, use):
            raise Undefined(f"races with the {self._use} on the same array")
        if changes and not self._changed.size:
            self._changed, self._totals = np.zeros(_ROOM, bool), np.zeros(_ROOM)
            self._contents = np.zeros(_ROOM, self.element.dtype)
        self._use = use
        self.cover(offsets)


@dataclass
class Clock:
    """Time moves on with each barrier, and with each program."""

    now: int = 0
    program_start: int = 0


class ReusedArray(GlobalArray):
    """Loaded and stored by turns. An element belongs to one program, and a barrier parts a store from all else."""

    def __init__(self, element: Element, pattern: Array | None, clock: Clock) -> None:
        super().__init__(element, pattern)
        self._clock = clock
        self._reach(np.zeros(0, int), _BY_TURNS, changes=True)
        self._used_at, self._stored_at = np.zeros((2, _ROOM), np.int32)

    def read(self, offsets: Array) -> Array:
        self._take_turn(offsets, self._stored_at)
        return np.where(self._changed[offsets], self._contents[offsets], self._initial(offsets))

    def write(self, offsets: Array, values: Array) -> None:
        self._take_turn(offsets, self._used_at)
        if len(np.unique(offsets)) < offsets.size:
            raise Undefined("writes one element twice")
        self._changed[offsets], self._contents[offsets], self._stored_at[offsets] = True, values, self._clock.now

    def _take_turn(self, offsets: Array, rivals: Array) -> None:
        self._reach(offsets, _BY_TURNS)
        used_at = self._used_at[offsets]
        if (rivals[offsets] == self._clock.now).any() or ((used_at > 0) & (used_at < self._clock.program_start)).any():
            raise Undefined("races with an earlier access to the same element")
        self._used_at[offsets] = self._clock.now
