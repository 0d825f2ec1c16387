"""Puts each mutant of a subject before the checks, and before the oracle."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum
from random import Random
from unittest.mock import patch

from benchmarks.mutation.faults import Fault
from benchmarks.mutation.mutants import Mutant, mutants
from benchmarks.mutation.oracle import Change, Oracle
from benchmarks.mutation.subjects import Subject
from layoutfuzz.emulator import launch
from layoutfuzz.emulator.grid import TOO_LONG
from layoutfuzz.errors import Unsupported

MAX_JUMPS = 2000  # a run allows a hundred times as many, which takes minutes


class Fate(StrEnum):
    CAUGHT = "caught"
    MISSED = "missed"
    UNKNOWN = "unknown"  # unsupported, invalid, unmodelled, or still looping
    UNPROVEN = "unproven"  # the checks fail it, but only they say that it is wrong
    INTERNAL = "internal"
    SAME = "same"


_SURVIVORS = {Change.UNMODELLED: Fate.UNKNOWN, Change.INTERNAL: Fate.INTERNAL, Change.NONE: Fate.SAME}


@dataclass(frozen=True)
class Trial:
    subject: Subject
    mutant: Mutant
    fate: Fate
    why: str
    change: Change | None = None  # what the oracle found, whatever the checks did


def try_mutants(subject: Subject, each: int, seed: int, faults: Collection[str] = tuple(Fault)) -> Iterator[Trial]:
    target, oracle = subject.binary.target, Oracle(subject, seed)
    random = Random(f"{seed}:{target.name}:{subject.number}")
    for mutant in mutants(subject.binary.assembly, target.backend, each, random):
        if mutant.fault in faults:
            yield try_mutant(subject, mutant, oracle)


def try_mutant(subject: Subject, mutant: Mutant, oracle: Oracle) -> Trial:
    mutated = subject.with_code(mutant.assembly)
    try:
        with patch.object(launch, "MAX_JUMPS", MAX_JUMPS):
            if (failure := mutated.failure()) and TOO_LONG in failure.detail:
                return Trial(subject, mutant, Fate.UNKNOWN, f"still looping after {MAX_JUMPS} jumps")
            change = oracle.change(mutant)
    except Unsupported as error:
        return Trial(subject, mutant, Fate.UNKNOWN, f"unsupported: {error}")
    except (ValueError, LookupError) as error:
        return Trial(subject, mutant, Fate.UNKNOWN, f"invalid: {error!r}")
    why = f"{failure.symptom}; {change}" if failure else change
    return Trial(subject, mutant, fate_of(change, failed=bool(failure)), why, change)


def fate_of(change: Change, failed: bool) -> Fate:
    """An alarm with no other evidence can count against the checks, and never for them."""
    if failed:
        return Fate.CAUGHT if change.is_behaviour else Fate.UNPROVEN
    return _SURVIVORS.get(change, Fate.MISSED)
