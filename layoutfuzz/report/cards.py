"""Fills the HTML page with a card for each finding. Wrong results are run again, to mark the wrong elements."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from layoutfuzz.campaign.reruns import Rerun, Rerunner
from layoutfuzz.outcome import Kind
from layoutfuzz.report import overview as overviews
from layoutfuzz.report.overview import Item, Overview
from layoutfuzz.report.page import Card, page_text
from layoutfuzz.report.summary import Summary
from layoutfuzz.report.tried import tried_grid, tried_in
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Entry

MAX_RERUNS = 60  # so that a page takes seconds, however large the corpus
Mark = Callable[[Rerunner, Entry, str], Rerun]  # reruns an entry on a target, or says why not


def entries_page(overview: Overview, entries: Sequence[Saved], mark: Mark) -> str:
    targets = dict.fromkeys(target for saved in entries for target in saved.entry.targets)
    grid = tried_grid(tried_in(saved.entry.case for saved in entries), targets)
    return page_text(overview, _cards(overview.items, mark), grid, "these entries")


def summary_page(summary: Summary, mark: Mark) -> str:
    overview, tried = overviews.of_summary(summary), summary.get("tried")
    grid = None if tried is None else tried_grid(tried, summary["target"].split(","))
    # A replay has a finding for each target of an entry, and one picture does for them all.
    firsts: dict[str, Item] = {}
    for item in overview.items:
        firsts.setdefault(item.path, item)
    return page_text(overview, _cards(firsts.values(), mark), grid, "all the cases")


def _cards(items: Iterable[Item], mark: Mark) -> list[Card]:
    cards, reruns = [], 0
    with Rerunner(lambda _: None) as rerunner:
        for item in items:
            loaded = corpus.load([Path(item.path)]) if item.path.isprintable() else corpus.Loaded()
            if len(loaded.entries) != 1:
                why = next(iter(loaded.problems), f"{item.path} is not one entry")
                cards.append(Card(item, None, Rerun(f"There are no pictures, since the entry cannot be read: {why}")))
                continue
            (saved,), rerun = loaded.entries, Rerun("")
            if item.kind == Kind.WRONG_RESULT:
                reruns += 1
                rerun = (mark if reruns <= MAX_RERUNS else unmarked)(rerunner, saved.entry, item.target)
            cards.append(Card(item, saved, rerun))
    return cards


def unmarked(_: Rerunner, __: Entry, ___: str) -> Rerun:
    return Rerun("It was not run again, so nothing is marked; `layoutfuzz show` marks the wrong elements.")


def at_hand(rerunner: Rerunner, entry: Entry, target: str) -> Rerun:
    return rerunner.rerun_at_hand(entry, target)


def with_build(triton: str | None) -> Mark:
    return lambda rerunner, entry, target: rerunner.rerun(entry, triton, target)
