"""The last pass: names as a person would choose them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from layoutfuzz.case import Case
from layoutfuzz.program.edits import Role
from layoutfuzz.program.types import Numbers
from layoutfuzz.reduce.edits import Candidate, renamed

_STEMS = {"k": "x", "g": "x", "t": "x", "acc": "x"}  # those that mean nothing to a reader
_LETTERS = {"x": "xyzuvw", "acc": "abcde", "i": "ijk", "n": "nmpq"}
_UNSEEN = "t"


def readable_names(case: Case) -> dict[str, str]:
    """In a computed program, most values are written into the line that uses them, and use up no name."""
    is_computed = bool(case.scope.arrays)
    seen = set(re.findall(r"\w+", case.kernel(frozenset()).body)) if is_computed else set(case.scope.types)
    families: dict[str, list[str]] = {}
    for name in case.scope.types:
        stem = name.rstrip("0123456789")
        if is_computed:
            is_variable = name in case.scope.rebound and isinstance(case.scope.types[name], Numbers)
            stem = "acc" if is_variable and name not in case.scope.scalars else _STEMS.get(stem, stem)
        families.setdefault(stem if name in seen else _UNSEEN, []).append(name)
    names: dict[str, str] = {}
    for stem, members in families.items():
        short = list(_LETTERS.get(stem) or [stem]) if is_computed else []
        fitting = short if len(members) <= len(short) else [f"{stem}{number}" for number in range(len(members))]
        names |= dict(zip(members, fitting, strict=False))
    return names


def rename(case: Case) -> Iterator[Candidate]:
    """An input's data follows from its name and the seed, so a failure may need another seed, or the old name."""
    names, arrays = readable_names(case), case.scope.arrays
    inputs = {port.name for port in arrays if port.pattern}
    steps = case.steps
    if arrays:
        steps = tuple(sorted(steps, key=lambda step: (inputs.isdisjoint(step.defined), step.role is not Role.INPUT)))
    for seed in dict.fromkeys((0, case.seed, 1)):
        yield partial(replace, case, steps=renamed(steps, names), seed=seed)
    yield partial(replace, case, steps=renamed(steps, {old: names[old] for old in names.keys() - inputs}))
