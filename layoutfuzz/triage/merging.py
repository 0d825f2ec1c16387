"""Joins corpora, keeping one entry for each cause."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.triage import thinning

_FOLDER_TAKEN = "left out for a clash of folders"


def merge_entries(incoming: Iterable[Saved], there: Iterable[Saved], into: Path) -> tuple[Counter[str], list[str]]:
    """How many entries met each fate, and a line for each clash. `there` are the entries of `into`."""
    kept, counts, clashes = {saved.entry.id: saved for saved in there}, Counter[str](), []
    causes = thinning.Kept(kept.values())
    for saved in thinning.best_first(incoming):
        outcome = _merge_one(saved, kept, causes, into)
        if outcome is None:
            clashes.append(f"{saved.path} has the id of {kept[saved.entry.id].path}, and another case")
        elif outcome == _FOLDER_TAKEN:
            clashes.append(f"{corpus.place_in(into, saved)} is in the way of {saved.path}; move it aside")
        counts[outcome or "left out for a clash of ids"] += 1
    return counts, clashes


def _merge_one(saved: Saved, kept: dict[str, Saved], causes: thinning.Kept, into: Path) -> str | None:
    entry, same = saved.entry, kept.get(saved.entry.id)
    if same and same.entry.case == entry.case:
        if (both := thinning.joined(same.entry, entry)) == same.entry:
            return "already there"
        kept[entry.id] = corpus.update(same, both)
        causes.add(kept[entry.id])
        return "updated"
    if causes.explaining(entry) or (same and not thinning.is_shrunk(entry)):
        return "of a cause that is there"
    if same and thinning.is_shrunk(same.entry):
        return None
    if (place := corpus.place_in(into, saved)).exists() and not (same and same.path == place):
        return _FOLDER_TAKEN
    kept[entry.id] = corpus.copy(saved, into, over=same)
    causes.add(kept[entry.id])
    return "added"
