"""The counts of a run or a replay, and whether they say that it was blind."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from layoutfuzz.outcome import Outcome, Verdict

BLIND_PERCENT = 20


@dataclass
class Tally:
    counts: Counter[Verdict] = field(default_factory=Counter)
    by_operation: dict[str, Counter[Verdict]] = field(default_factory=lambda: defaultdict(Counter))
    messages: Counter[str] = field(default_factory=Counter)  # why cases were rejected or unsupported
    skipped: Counter[str] = field(default_factory=Counter)  # steps left out, by the feature that they need
    comparisons: Counter[str] = field(default_factory=Counter)  # of the emulator's verdict with the GPU's
    follow_ups: Counter[str] = field(default_factory=Counter)  # the mode's further cases, by what became of them
    pairs: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # of layout families, in cases checked
    checked: set[str] = field(default_factory=set)  # operations of which some case got a verdict
    unchecked: dict[str, str] = field(default_factory=dict)  # why an operation's last unchecked case got none
    lacked: set[str] = field(default_factory=set)  # operations that a supported release lacks too
    operations: int = 0  # in cases that passed
    steps: int = 0  # operations in all cases

    def add(self, outcome: Outcome, operations: tuple[str, ...], steps: int, blamed: str | None = None) -> None:
        """A failure counts only against the operation that is to blame."""
        self.counts[outcome.verdict] += 1
        for name in [blamed] if blamed else operations:
            self.by_operation[name][outcome.verdict] += 1
        if outcome.verdict.is_unchecked:
            self.messages[f"{outcome.verdict}: {outcome.message}"] += 1
        self.note_reach(outcome, [blamed] if blamed else operations)
        if outcome.comparison:
            self.comparisons[outcome.comparison] += 1
        self.steps += steps
        self.operations += steps * (outcome.verdict is Verdict.PASSED)

    def note_reach(self, outcome: Outcome, operations: Iterable[str]) -> None:
        if outcome.verdict.is_unchecked:
            self.unchecked |= dict.fromkeys(operations, f"{outcome.verdict}: {outcome.message}")
        else:
            self.checked.update(operations)

    @property
    def never_checked(self) -> list[str]:
        """The operations that were in some case, but in none that got a verdict."""
        return sorted(self.unchecked.keys() - self.checked)

    def add_pairs(self, outcome: Outcome, pairs: Iterable[tuple[str, str, str]]) -> None:
        if not outcome.verdict.is_unchecked:
            self.pairs.update(pairs)

    @property
    def total(self) -> int:
        return self.counts.total()

    @property
    def commonest_message(self) -> str:
        return "".join(f"; the commonest message is {text}" for text, _ in self.messages.most_common(1))

    def blindness(self, named_operations: tuple[str, ...]) -> str | None:
        unchecked = sum(count for verdict, count in self.counts.items() if verdict.is_unchecked)
        if unchecked == self.total:
            return f"nothing was checked{self.commonest_message}"
        for name in self.never_checked:
            if name in named_operations or name not in self.lacked:
                return f"every case with {name} was rejected or unsupported; the last was {self.unchecked[name]}"
        if 100 * unchecked > BLIND_PERCENT * self.total:
            return f"{unchecked} of {self.total} cases were rejected or unsupported{self.commonest_message}"
        return None
