"""Whether two results of one launch are the same, as far as the language says.

No fixed tolerance can tell: a sum that cancels loses all its digits, and a rounding can tip a comparison. So where two
results differ, the launch is run again with other choices wherever the language leaves one open. What varies among
those *samples* may differ, and nothing else.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import ml_dtypes
import numpy as np

from layoutfuzz.compiler.numbers import is_floating, least_kept
from layoutfuzz.elements import Array, as_bits
from layoutfuzz.emulation.against.recording import Memory, Tensor

SAMPLES = 32  # the chance is then about 1e-9 that an element's rounding error passes SPREADS times their largest
SPREADS = 4
# Gives the sample with this number, or None if its run cannot finish. It need be right only at these addresses.
Draw = Callable[[int, Array], Memory | None]


@dataclass(frozen=True)
class Difference:
    tensor: Tensor
    offsets: Array  # of the wrong elements, in the tensor's flat view
    got: Array
    expected: Array
    allowed: Array  # how far each might have been off

    def __str__(self) -> str:
        first = f"{self.tensor.element_name(int(self.offsets[0]))} is {self.got[0]}, and should be {self.expected[0]}"
        return first + (f" ± {self.allowed[0]:.2g}" if self.allowed[0] > 1e-30 else "")


class Tolerance:
    """Samples scatter around `centre`. Each element gets only as many as it takes to explain its difference."""

    def __init__(self, tensors: Sequence[Tensor], centre: Memory, draw: Draw) -> None:
        self._tensors = tensors
        self._centre = centre
        self._draw = draw
        self._spreads = {each: np.zeros(each.size // each.dtype.itemsize) for each in tensors}
        self._counts = {each: np.zeros(each.size // each.dtype.itemsize, np.uint8) for each in tensors}
        self._attempts = self._samples = 0

    @property
    def lacks_samples(self) -> bool:
        return self._samples < self._attempts / 4

    def difference(self, got: Memory, expected: Memory, *, in_full: bool = True) -> Difference | None:
        """Unless `in_full`, it may list elements that further samples would explain, beside one that none will."""
        suspects = dict(_unequal(self._tensors, got, expected))
        while True:
            found = [self._unexplained(tensor, offsets, got, expected) for tensor, offsets in suspects.items()]
            found = [each for each in found if len(each.offsets)]
            if not found:
                return None
            suspects = {each.tensor: each.offsets for each in found}
            counts = np.concatenate([self._counts[tensor][offsets] for tensor, offsets in suspects.items()])
            if (counts.min() if in_full else counts.max()) == SAMPLES:
                return found[0]
            self._sample(int(counts.min()), suspects)

    def _unexplained(self, tensor: Tensor, offsets: Array, got: Memory, expected: Memory) -> Difference:
        ours, theirs = tensor.values_in(got)[offsets], tensor.values_in(expected)[offsets]
        wrong = _distance(ours, theirs) > (allowed := _allowed(theirs, self._spreads[tensor][offsets]))
        return Difference(tensor, offsets[wrong], ours[wrong], theirs[wrong], allowed[wrong])

    def _sample(self, number: int, suspects: dict[Tensor, Array]) -> None:
        due = {tensor: offsets[self._counts[tensor][offsets] == number] for tensor, offsets in suspects.items()}
        addresses = np.concatenate([each.address + offsets * each.dtype.itemsize for each, offsets in due.items()])
        sample = self._draw(number, addresses)
        self._attempts += 1
        self._samples += sample is not None
        for tensor, offsets in due.items():
            self._counts[tensor][offsets] += 1
            if sample is not None:
                moved = _distance(tensor.values_in(sample)[offsets], tensor.values_in(self._centre)[offsets])
                self._spreads[tensor][offsets] = np.maximum(self._spreads[tensor][offsets], moved)


def is_close(tensors: Sequence[Tensor], got: Memory, expected: Memory) -> bool:
    """Whether they differ by a float's last bit at most, which needs no samples."""
    return next(_unequal(tensors, got, expected), None) is None


def _unequal(tensors: Sequence[Tensor], got: Memory, expected: Memory) -> Iterator[tuple[Tensor, Array]]:
    """Bytes that several arguments share count once, as floats if they can."""
    open_bytes = {start: data != expected[start] for start, data in got.items()}
    for tensor in sorted(tensors, key=lambda tensor: not is_floating(tensor.dtype)):
        if tensor.size:
            flags = as_bits(tensor.values_in(open_bytes))
            offsets = np.flatnonzero(flags)
            flags[:] = 0
            ours, theirs = tensor.values_in(got)[offsets], tensor.values_in(expected)[offsets]
            if len(offsets := offsets[_distance(ours, theirs) > _allowed(theirs, np.zeros(len(offsets)))]):
                yield tensor, offsets


def _distance(one: Array, other: Array) -> Array:
    """Infinite between unequal integers, so that one which varies at all may take any value."""
    if not is_floating(one.dtype):
        return np.where(one == other, 0, np.inf)
    with np.errstate(all="ignore"):
        one, other = one.astype(np.float64), other.astype(np.float64)
        equal = (one == other) | (np.isnan(one) & np.isnan(other))
        return np.where(equal, 0, np.nan_to_num(np.abs(one - other), nan=np.inf, posinf=np.inf))


def _allowed(expected: Array, spread: Array) -> Array:
    if not is_floating(expected.dtype):
        return spread
    facts = ml_dtypes.finfo(expected.dtype)
    with np.errstate(all="ignore"):
        size = np.nan_to_num(np.abs(expected.astype(np.float64)), posinf=0)
        return np.asarray(SPREADS * spread + np.maximum(size * float(facts.eps), least_kept(expected.dtype)))
