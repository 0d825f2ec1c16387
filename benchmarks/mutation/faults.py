"""The kinds of fault, and what a rule for planting one looks like."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from random import Random

Match = re.Match[str]
Rewrite = Callable[[Match, Random], str]
ADDRESS_BITS = 5  # those just above an access's size; a lower or a far higher one is too easy to catch


class Fault(StrEnum):
    ADDRESS = "address bit"  # of one access
    ARITHMETIC = "address constant"  # which several accesses may share, so that the errors can cancel out
    LANE = "shuffle lane"
    SELECTOR = "permute selector"
    PREDICATE = "predicate"
    STORE = "dropped store"
    BARRIER = "dropped barrier"
    WAIT = "dropped wait"


@dataclass(frozen=True)
class Rule:
    fault: Fault
    pattern: re.Pattern[str]  # matches whole lines
    rewrite: Rewrite


@dataclass(frozen=True)
class Dialect:
    rules: list[Rule]
    addresses: re.Pattern[str]  # its last group is a register that an access takes its address from
    definitions: re.Pattern[str]  # of integers and pointers; has the groups `result` and `sources`

    def rule(self, fault: Fault, pattern: str) -> Callable[[Rewrite], Rewrite]:
        def add(rewrite: Rewrite) -> Rewrite:
            self.rules.append(Rule(fault, re.compile(rf"^[ \t]*{pattern}.*$", re.MULTILINE), rewrite))
            return rewrite

        return add


def swapped(found: Match, group: str, text: object) -> str:
    """The whole match, with `text` in the place of one group."""
    return f"{found.string[found.start() : found.start(group)]}{text}{found.string[found.end(group) : found.end()]}"


def drop(found: Match, random: Random) -> str:
    return ""


def address_bit(size: int, random: Random) -> int:
    return 1 << (size - 1).bit_length() + random.randrange(ADDRESS_BITS)


def change_constant(found: Match, random: Random) -> str:
    """A shift moves by one. Any other constant changes in a bit among or next above those that it has."""
    value = int(found["constant"])
    if "sh" in found["name"]:
        return swapped(found, "constant", value ^ 1)
    lowest = max(0, (value & -value).bit_length() - 1)
    return swapped(found, "constant", value ^ 1 << random.randint(lowest, value.bit_length()))
