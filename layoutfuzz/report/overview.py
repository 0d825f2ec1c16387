"""What the HTML page and the Markdown summary both say first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from layoutfuzz.report.summary import Summary, refusals, shown_path
from layoutfuzz.store.corpus import Saved
from layoutfuzz.store.entry import Status
from layoutfuzz.store.titles import describe
from layoutfuzz.text import counted


@dataclass(frozen=True)
class Item:
    kind: str
    op: str
    target: str
    known: bool
    cases: int
    path: str
    case: str
    detail: str

    @property
    def status(self) -> str:
        return "known" if self.known else "new"


@dataclass(frozen=True)
class Overview:
    headline: str
    is_well: bool
    facts: dict[str, str]
    items: list[Item]  # the new ones first
    lists: dict[str, list[str]] = field(default_factory=dict)  # lines under a title


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"


def of_summary(summary: Summary) -> Overview:
    items = [Item(**{key: each[key] for key in Item.__annotations__}) for each in summary["findings"]]
    entries, baseline = summary.get("entries") or [], summary.get("baseline") or {}
    new = sum(entry["alarm"] for entry in entries) or sum(not item.known for item in items)
    new += len(refusals(summary))
    trouble = [
        *["The run was interrupted."] * bool(summary.get("interrupted")),
        *filter(None, [summary.get("error")]),
        *(summary.get("damaged") or []),
    ]
    found = f"{counted(new, 'new failure')}, {sum(item.known for item in items)} known"
    facts = {
        "Triton": summary.get("triton"),
        "Baseline": baseline.get("triton"),
        "Target": summary["target"],
        "Engines": ", ".join(summary["engines"]),
        "Seed": summary.get("seed"),
        "Seconds": summary["seconds"],
        "Cases": _tally(summary["counts"]),
        "Entries": _tally(Counter(entry["outcome"] for entry in entries)) if entries else None,
    }
    refused = Counter(each["message"] for each in baseline.get("newly_rejected", []))
    lists = {
        "Problems": trouble,
        "Entries that changed or were not checked": [
            f"{entry['outcome']} on {entry['target']}: {entry['path']}: {entry['detail']}".removesuffix(": ")
            for entry in entries
            if entry["outcome"] not in ("passing", "still-failing")
        ],
        "Old failures, which the baseline has too": [
            f"{each['kind']} in {each['op']}: {counted(each['cases'], 'case')}" for each in baseline.get("old", [])
        ],
        "Refused here, but passed by the baseline": [f"{count} x {text}" for text, count in refused.most_common()],
        "Features that only the baseline has": baseline.get("lost_features", []),
        "Not checked": [f"{count} x {text}" for text, count in (summary.get("messages") or {}).items()],
    }
    return Overview(
        f"{found}; the check is incomplete" if trouble else found,
        not new and not trouble,
        {name: str(value) for name, value in facts.items() if value not in (None, "")},
        sorted(items, key=lambda item: item.known),
        {title: lines for title, lines in lists.items() if lines},
    )


def of_entries(entries: Sequence[Saved], problems: Sequence[str]) -> Overview:
    items = [_item(saved) for saved in entries]
    # Wrong results first: they have the most to show.
    items.sort(key=lambda item: (item.known, item.kind != "wrong-result"))
    new = sum(not item.known for item in items)
    return Overview(
        f"{counted(len(items), 'entry', 'entries')}: {new} open, {len(items) - new} known",
        not new and not problems,
        {"Kinds": _tally(dict(Counter(item.kind for item in items).most_common()))},
        items,
        {"Problems": list(problems)} if problems else {},
    )


def _item(saved: Saved) -> Item:
    entry, finding = saved.entry, saved.entry.finding
    return Item(
        kind=finding.kind if finding else "regression case",
        op=finding.op if finding else entry.case.operations[0],
        target=next(iter(entry.targets), ""),
        known=entry.status is Status.KNOWN,
        cases=1,
        path=shown_path(saved.path),
        case=describe(entry.case),
        detail=finding.detail if finding else "",
    )
