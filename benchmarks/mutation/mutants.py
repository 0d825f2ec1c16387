"""Chooses where in a kernel to plant faults."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from benchmarks.mutation.faults import Dialect, Fault, Match, Rule
from benchmarks.mutation.llvm import LLVM
from benchmarks.mutation.ptx import PTX

DIALECTS = {"cuda": PTX, "hip": LLVM}
_REGISTER = re.compile(r"%[\w.]+")
# AMD's code for printing a failed assertion is hundreds of lines, which no passing case reaches.
_REPORTING = re.compile(
    r"^define [^\n]*@(?:__ockl|__triton_assert).*?^}|^\S*(?:__ockl|\.i)[\w.]*:.*?\n\n", re.MULTILINE | re.DOTALL
)


@dataclass(frozen=True)
class Mutant:
    fault: Fault
    line: int  # of the assembly
    old: str
    new: str
    assembly: str


def mutants(assembly: str, backend: str, each: int, random: Random) -> Iterator[Mutant]:
    """Up to `each` of every kind of fault, at different places."""
    for fault, places in _places(assembly, DIALECTS[backend]).items():
        for rule, found in random.sample(places, min(each, len(places))):
            new, before = rule.rewrite(found, random), assembly[: found.start()]
            yield Mutant(fault, before.count("\n") + 1, found[0], new, before + new + assembly[found.end() :])


def _places(assembly: str, dialect: Dialect) -> dict[Fault, list[tuple[Rule, Match]]]:
    reporting = [range(*found.span()) for found in _REPORTING.finditer(assembly)]
    in_addresses, places = _address_registers(assembly, dialect), defaultdict(list)
    for rule in dialect.rules:
        for found in rule.pattern.finditer(assembly):
            fits = rule.fault is not Fault.ARITHMETIC or found["result"] in in_addresses
            if fits and not any(found.start() in span for span in reporting):
                places[rule.fault].append((rule, found))
    return places


def _address_registers(assembly: str, dialect: Dialect) -> set[str]:
    """Those that some address is computed from. Functions that use one name are not told apart."""
    sources: dict[str, list[str]] = defaultdict(list)
    for found in dialect.definitions.finditer(assembly):
        sources[found["result"]] += _REGISTER.findall(found["sources"])
    pending = [found[found.lastindex or 0] for found in dialect.addresses.finditer(assembly)]
    reached = set()
    while pending:
        if (register := pending.pop()) not in reached:
            reached.add(register)
            pending += sources[register]
    return reached
