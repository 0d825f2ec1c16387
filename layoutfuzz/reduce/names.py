"""The last pass: names as a person would choose them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from layoutfuzz.case import Case
from layoutfuzz.program.edits import Role
from layoutfuzz.program.types import Numbers, PointerType
from layoutfuzz.reduce.edits import Candidate, renamed

_LETTERS = {"x": "xyzuvw", "acc": "abcde", "i": "ijk", "n": "nmpq"}
_MEANINGFUL = ("src", "dst", "desc", "ptrs", "offs", "mask", "pid")
_UNSEEN = "t"


def _stem(case: Case, name: str) -> str:
    stem, scope = name.rstrip("0123456789"), case.scope
    if not scope.arrays:
        return stem
    if name in scope.scalars:
        return "n"
    if name in scope.rebound and isinstance(scope.types[name], Numbers):
        return "acc"
    if scope.definitions[name].bodies and scope.definitions[name].operation == "loop":
        return "i"
    if isinstance(scope.types[name], PointerType) and name not in scope.ports:
        return "ptrs"
    return stem if stem in _MEANINGFUL else "x"


def _readable_names(case: Case) -> dict[str, str]:
    """In a computed program, most values are written into the line that uses them, and use up no name."""
    is_computed = bool(case.scope.arrays)
    seen = set(re.findall(r"\w+", case.kernel(frozenset()).body)) if is_computed else set(case.scope.types)
    families: dict[str, list[str]] = {}
    for name in case.scope.types:
        families.setdefault(_stem(case, name) if name in seen else _UNSEEN, []).append(name)
    names: dict[str, str] = {}
    for stem, members in families.items():
        short = list(_LETTERS.get(stem) or [stem]) if is_computed else []
        fitting = short if len(members) <= len(short) else [f"{stem}{number}" for number in range(len(members))]
        names |= dict(zip(members, fitting, strict=False))
    return names


def rename(case: Case) -> Iterator[Candidate]:
    """An input's data follows from its name and the seed, so a failure may need another seed, or the old name."""
    names, steps = _readable_names(case), case.steps
    inputs = {port.name for port in case.scope.arrays if port.pattern}
    if case.scope.arrays:
        # Other names give lines other lengths, and so change which values stand on a line of their own.
        kept = {old: new for old, new in names.items() if old not in case.scope.ports}
        again = _readable_names(replace(case, steps=renamed(case.steps, kept)))
        names |= {old: again[new] for old, new in kept.items()}
        # Inputs come first among the parameters.
        steps = tuple(sorted(steps, key=lambda step: (inputs.isdisjoint(step.defined), step.role is not Role.INPUT)))
    for seed in dict.fromkeys((0, case.seed, 1)):
        yield partial(replace, case, steps=renamed(steps, names), seed=seed)
    yield partial(replace, case, steps=renamed(steps, {old: names[old] for old in names.keys() - inputs}))
