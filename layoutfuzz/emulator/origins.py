"""Which arguments the address of each access comes from, so that an overrun into a neighbouring argument shows.

An address that may come from anywhere else, such as a table of pointers, has no origin and may lead to any buffer.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from layoutfuzz.emulator.code import Operation


class Bounds(NamedTuple):
    name: str
    low: int
    high: int  # one past the last byte


@dataclass
class Flows:
    """How values move between a kernel's registers, whatever the order of its instructions."""

    parameters: Sequence[Hashable]
    # For each register, every way in which it is set: to the sum of some others, and of plain numbers.
    sums: dict[Hashable, list[Sequence[Hashable]]] = field(default_factory=lambda: defaultdict(list))
    subtracted: set[Hashable] = field(default_factory=set)
    addresses: dict[Operation, Hashable] = field(default_factory=dict)

    def origins(self, pointers: Collection[int]) -> dict[Operation, set[int]]:
        """`pointers` and the origins are positions among the parameters."""
        origins: dict[Hashable, set[int]] = {each: set() for each in self.sums}
        origins |= {self.parameters[index]: {index} for index in pointers}
        users = defaultdict(list)
        for register, ways in self.sums.items():
            for term in (term for terms in ways for term in terms):
                users[term].append(register)
        # What is not a pointer spreads first, and then the origins through what is left.
        doubted = list(self.sums)
        while doubted:
            register = doubted.pop()
            if register in origins and not all(any(term in origins for term in terms) for terms in self.sums[register]):
                del origins[register]
                doubted += users[register]
        if not self.subtracted.isdisjoint(origins):
            return {}  # the distance between two pointers leads from one buffer to another
        grown = [self.parameters[index] for index in pointers]
        while grown:
            for user in users[source := grown.pop()]:
                if user in origins and not origins[user] >= origins[source]:
                    origins[user] |= origins[source]
                    grown.append(user)
        return {operation: origins[register] for operation, register in self.addresses.items() if origins.get(register)}
