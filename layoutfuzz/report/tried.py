"""The grid of what was tried: for each operation, a table from one layout family to another, gaps included."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from layoutfuzz.campaign.pairs import ARROW, layout_pairs
from layoutfuzz.case import Case
from layoutfuzz.layouts import Distributed, Shared, Tiling
from layoutfuzz.strategies.families import layout_families
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.targets import TARGETS

Tried = Mapping[str, Mapping[str, int]]  # by operation, then by pair
_PLACES = {"registers": Distributed, "shared memory": Shared, "tensor memory": Tiling}
_ELSEWHERE = "other"  # a family from a newer layoutfuzz


@dataclass(frozen=True)
class Table:
    operation: str
    route: str
    columns: list[str]
    rows: dict[str, list[int]]

    @property
    def cells(self) -> list[int]:
        return [count for counts in self.rows.values() for count in counts]


@dataclass(frozen=True)
class TriedGrid:
    tables: list[Table]
    untried: list[str]  # operations


def tried_in(cases: Iterable[Case]) -> Tried:
    tried: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for operation, source, result in layout_pairs(case):
            tried[operation][f"{source}{ARROW}{result}"] += 1
    return tried


def _place(family: str) -> str:
    return next((place for place, kind in _PLACES.items() if family in kind.members()), _ELSEWHERE)


def tried_grid(tried: Tried, target_names: Iterable[str]) -> TriedGrid:
    """The rows and columns are all the families of the targets, whether tried or not."""
    targets = [TARGETS[name] for name in target_names if name in TARGETS]
    counts = {
        (operation, *pair.partition(ARROW)[::2]): count
        for operation, pairs in sorted(tried.items())
        for pair, count in sorted(pairs.items())
        if count
    }
    known = [family for target in targets for family in layout_families(target)]
    known += list(Tiling.members()) if any(target.has_tmem for target in targets) else []
    families = dict.fromkeys([*known, *(family for _, *pair in counts for family in pair)])
    tables = []
    for operation, start, end in sorted({(name, _place(source), _place(result)) for name, source, result in counts}):
        sources, results = ([family for family in families if _place(family) == place] for place in (start, end))
        rows = {source: [counts.get((operation, source, result), 0) for result in results] for source in sources}
        tables.append(Table(operation, f"{start} to {end}", results, rows))
    possible = dict.fromkeys(operation for target in targets for operation in choose_operations(None, target))
    return TriedGrid(tables, [name for name in possible if all(table.operation != name for table in tables)])
