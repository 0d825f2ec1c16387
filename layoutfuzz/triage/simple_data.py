"""Looks for the simplest data on which a shrunk case still fails, so that its script holds formulas, not numbers."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace

import numpy as np

from layoutfuzz.case import Case
from layoutfuzz.check.checker import Checker
from layoutfuzz.elements import Array, Element
from layoutfuzz.errors import Invalid
from layoutfuzz.outcome import COMPILER, Failure
from layoutfuzz.program.data import Shuffled
from layoutfuzz.program.ports import ArrayPort, Direction, Port
from layoutfuzz.store.spelling import dtype_of, formulas

MAX_COMPILES = 40
Data = dict[str, Array]


@dataclass(frozen=True, eq=False)
class OneLaunch(Case):
    """One of a case's launches, with other contents in some parameters."""

    launch: int = 0
    given: Mapping[str, Array] = field(default_factory=dict)

    def inputs(self) -> dict[int, Data]:
        return {self.launch: {**super().inputs()[self.launch], **self.given}}


def with_simple_data(
    checker: Checker, case: Case, failure: Failure, deadline: float = math.inf
) -> tuple[Case, Failure]:
    if failure.engines == (COMPILER,):
        return case, failure
    search = _Search(checker, case, failure, deadline)
    ports = list(case.scope.ports.values())
    choices = {port.name: list(_simple_contents(case, port, failure.round)) for port in ports}
    inputs = [port for port in ports if Direction.IN in port.direction]
    # Mostly one try settles all inputs.
    together = zip(*(choices[port.name] for port in inputs), strict=True)
    if any(search.attempt({port.name: each for port, each in zip(inputs, row, strict=True)}) for row in together):
        ports = [port for port in ports if port not in inputs]
    for port in ports:
        if not any(search.attempt({port.name: each}) for each in choices[port.name]) and port in inputs:
            _shorten(search, port)
    return search.best


class _Search:
    def __init__(self, checker: Checker, case: Case, failure: Failure, deadline: float) -> None:
        self.best = case, failure
        self.launch = OneLaunch(**{each.name: getattr(case, each.name) for each in fields(Case)}, launch=failure.round)
        self._checker, self._failure, self._deadline = checker, failure, deadline
        self._compiles = MAX_COMPILES

    def attempt(self, data: Data) -> bool:
        self._compiles -= 1
        if self._compiles < 0 or time.monotonic() > self._deadline:
            return False
        candidate = replace(self.launch, given={**self.launch.given, **data})
        try:
            assembled = self._failure.assembled
            failure = self._checker.check(candidate, assemble=assembled, spare_gpu=not assembled).failure
        except Invalid:
            return False
        if not failure or not failure.is_like(self._failure):
            return False
        self.launch, self.best = candidate, (candidate, replace(failure, engines=self._failure.engines))
        return True


def _simple_contents(case: Case, port: Port, launch: int) -> Iterator[Array]:
    initial = case.rounds[launch].initial(port.name)
    if Direction.IN in port.direction:
        choices = [formula.numbers for formula in formulas(port, initial.size)]
    else:
        # A missing store does not show where the right value is there already.
        choices = [np.full(initial.size, fill) for fill in (0, 1 if port.element is Element.BOOL else 96)]
    for numbers in choices:
        held = numbers.astype(dtype_of(port)).view(port.element.dtype)
        # A flat array's pattern starts at offset 0, which the array's margin precedes.
        yield np.roll(held, -case.start_of(port)) if isinstance(port, ArrayPort) else held.reshape(initial.shape)


def _shorten(search: _Search, port: Port) -> None:
    """Where the very values matter, as for a rounding, a few of them over and over may do."""
    if isinstance(port.data, Shuffled) or getattr(port.data, "nonzero", None):
        return
    is_flat = isinstance(port, ArrayPort)
    kept = search.launch.rounds[0].initial(port.name).ravel()
    while len(kept) > 1:
        for half in np.array_split(kept, 2):
            if search.attempt({port.name: half if is_flat else np.resize(half, port.shape)}):
                kept = half
                break
        else:
            return
