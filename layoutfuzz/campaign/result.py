"""What came of a campaign. Every report is made from this."""

from collections import Counter
from dataclasses import dataclass

from layoutfuzz.campaign.fuzzing import Budget
from layoutfuzz.campaign.tally import Tally
from layoutfuzz.campaign.tasks import NewlyUnchecked
from layoutfuzz.check.mode import Mode
from layoutfuzz.check.setup import Setup
from layoutfuzz.coverage.focus import Focus
from layoutfuzz.coverage.table import Table
from layoutfuzz.program.features import Features
from layoutfuzz.triage.cause import Cause


@dataclass(frozen=True)
class Effort:
    jobs: int
    lost_workers: int
    worker_seconds: dict[str, float]  # of all workers, in each part of their work
    driver_seconds: float  # of the main process's CPU
    first_checked: float | None  # by the wall clock


@dataclass(frozen=True)
class Baseline:
    """How the build differs from the one that it was held against."""

    setup: Setup
    old: Counter[tuple[str, str]]  # failures that both have, by kind and operation
    newly_rejected: list[NewlyUnchecked]
    newly_lacking: Features  # that only the baseline has, and that no release is known to have dropped


@dataclass(frozen=True)
class Guidance:
    kept: int  # cases that reached something new
    variations: int
    shapes: int  # of emitted code
    lines: int | None  # None if lines cannot be measured, and `problem` says why
    lines_reached: int | None
    problem: str | None


@dataclass(frozen=True)
class FocusReached:
    table: Table
    focus: Focus
    hits: Counter[int]  # cases, by the table's line that they reached
    cases: int  # that reached any line in focus


@dataclass(frozen=True)
class Steering:
    """Both are None for cases that nothing steered."""

    guidance: Guidance | None = None
    focus: FocusReached | None = None


@dataclass(frozen=True, kw_only=True)
class Result:
    setup: Setup
    mode: Mode
    seed: int
    budget: Budget
    seconds: float
    tally: Tally
    findings: list[Cause]  # those that are not known come first
    effort: Effort
    baseline: Baseline | None
    steering: Steering
    interrupted: bool
    unsettled: list[str]  # a line for each case that was started and got no verdict
    damaged: list[str]  # a line for each file that could not be read
    error: str | None  # why it could not do its job; a result with no findings is a pass only without this

    @property
    def new_findings(self) -> list[Cause]:
        return [cause for cause in self.findings if cause.is_open]

    @property
    def has_new_failure(self) -> bool:
        """To refuse what the baseline passes is one too."""
        return bool(
            self.new_findings or (self.baseline and (self.baseline.newly_rejected or self.baseline.newly_lacking))
        )
