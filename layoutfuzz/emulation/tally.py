"""What came of a program's launches: a row for each kernel, and the alarms. It is plain data, for JSON."""

from collections import Counter
from dataclasses import dataclass, field

from layoutfuzz.emulation.against.judge import Verdict


@dataclass
class Alarm:
    """The first of its kind in its kernel. Later ones are only counted."""

    kernel: str
    kind: str
    detail: str
    suppressed: bool = False
    launches: int = 0
    notes: list[str] = field(default_factory=list)
    triton: str | None = None  # the build that is taken to be wrong
    passes: list[str] | None = None  # None if they were not looked for
    known: list[str] = field(default_factory=list)  # the shipped causes that it looks like
    script: str | None = None


@dataclass
class Row:
    launches: Counter[str] = field(default_factory=Counter)  # by verdict
    reasons: Counter[str] = field(default_factory=Counter)  # of those that were not compared

    @property
    def verdict(self) -> Verdict:
        return next(verdict for verdict in Verdict if self.launches[verdict])


@dataclass
class Tally:
    rows: dict[str, Row] = field(default_factory=dict)
    alarms: dict[tuple[str, str, bool], Alarm] = field(default_factory=dict)  # by kernel, kind and suppression

    def count(self, kernel: str, verdict: Verdict, reason: str = "") -> None:
        row = self.rows.setdefault(kernel, Row())
        row.launches[verdict] += 1
        if verdict is Verdict.NOT_COMPARED:
            row.reasons[reason] += 1

    def add(self, other: "Tally") -> None:
        for kernel, theirs in other.rows.items():
            row = self.rows.setdefault(kernel, Row())
            row.launches += theirs.launches
            row.reasons += theirs.reasons
        for key, alarm in other.alarms.items():
            if self.alarms.setdefault(key, alarm) is not alarm:
                self.alarms[key].launches += alarm.launches

    @property
    def compared(self) -> int:
        return sum(row.launches[Verdict.SAME] + row.launches[Verdict.DIFFERS] for row in self.rows.values())

    @property
    def has_failed(self) -> bool:
        return not all(alarm.suppressed for alarm in self.alarms.values())
