"""A fuzzing run: hands out cases and shrinks within a budget, and files what comes back."""

import math
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from layoutfuzz.campaign.ledger import Cause, Job, Ledger
from layoutfuzz.campaign.pool import Pool
from layoutfuzz.campaign.tally import Tally
from layoutfuzz.campaign.tasks import Plan, Shrink, Tried, TryCase

TICK_SECONDS = 0.2
SAMPLE_SHARE = 0.15  # of the workers' time, at most, for shrinking failures that a cause already explains
WRAP_UP_SHARE = 0.04  # of a time budget, kept for shrinking what the last cases found
MAX_WRAP_UP_SECONDS = 10.0
_RETURN_SECONDS = 0.7  # for a shrink that is out of time to hand in its best


@dataclass(frozen=True)
class Budget:
    seconds: float | None
    cases: int | None


class Campaign:
    def __init__(self, plan: Plan, budget: Budget, pool: Pool, ledger: Ledger) -> None:
        self.plan = plan
        self.budget = budget
        self.ledger = ledger
        self.tally = Tally()
        self.old: Counter[tuple[str, str]] = Counter()  # failures that the baseline shares, by kind and operation
        self.newly_rejected: list[tuple[int, str, str]] = []  # the case's number, what it is, and the message
        self.interrupted = False
        self._pool = pool
        self._started = time.monotonic()
        self._ended: float | None = None
        self._deadline = self._started + (budget.seconds or math.inf)
        self._drawn = 0
        self._sampling_seconds = 0.0
        self._shrinking: dict[int, tuple[Job, list[Cause], float]] = {}  # by the identity of the task

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self._started

    @property
    def shrinking(self) -> int:
        return len(self._shrinking)

    def run(self, on_tick: Callable[[], None]) -> None:
        with self._stopping_on_signals():
            while not self.interrupted and (left := self._deadline - time.monotonic()) > 0:
                while self._pool.has_room and (task := self._next_task()):
                    self._pool.submit(task)
                if not self._pool.running:
                    break
                for task, result in self._pool.collect(min(TICK_SECONDS, left)):
                    if isinstance(task, TryCase):
                        self._file(task.index, result)
                    else:
                        job, earlier, since = self._shrinking.pop(id(task))
                        self._sampling_seconds += (time.monotonic() - since) * job.is_sample
                        self.ledger.settle(job, result, earlier)
                on_tick()
            self._ended = time.monotonic()
            self._pool.close()
            self._shrinking.clear()

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """A signal only asks the loop to stop, so it cannot cut short the saving of a finding."""

        def stop(*_: object) -> None:
            self.interrupted = True

        before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _next_task(self) -> TryCase | Shrink | None:
        left, ledger = self._deadline - time.monotonic(), self.ledger
        wrap_up = min(WRAP_UP_SHARE * (self.budget.seconds or 0), MAX_WRAP_UP_SECONDS)
        may_draw = self._drawn != self.budget.cases and not (left < wrap_up and ledger.urgent)
        if left > _RETURN_SECONDS:
            if ledger.urgent and (not may_draw or self.shrinking < math.ceil(self._pool.size / 2)):
                return self._shrink(ledger.urgent.popleft())
            if ledger.samples and (not may_draw or self._may_sample(ledger.samples[0])):
                return self._shrink(ledger.samples.popleft())
        if not may_draw:
            return None
        self._drawn += 1
        return TryCase(self.plan, self._drawn - 1, ledger.met)

    def _may_sample(self, job: Job) -> bool:
        within_share = self._sampling_seconds <= SAMPLE_SHARE * self.seconds * self._pool.size
        return self.shrinking < math.ceil(self._pool.size / 2) and (within_share or job.cause.example is job.specimen)

    def _shrink(self, job: Job) -> Shrink:
        earlier = self.ledger.earlier_like(job.specimen)
        saved = tuple(cause.saved.entry.case for cause in earlier)
        goal = job.cause.form_of(job.specimen.signature) if job.is_sample else None
        task = Shrink(self.plan, job.specimen, self._deadline - _RETURN_SECONDS, saved, goal)
        self._shrinking[id(task)] = job, earlier, time.monotonic()
        return task

    def _file(self, index: int, tried: Tried) -> None:
        specimen = tried.specimen
        self.tally.add(tried.outcome, tried.operations, tried.steps, specimen.op if specimen else None)
        self.tally.skipped.update(tried.skipped)
        if tried.newly_rejected:
            self.newly_rejected.append((index, tried.newly_rejected, tried.outcome.message))
        if specimen and tried.old:
            self.old[specimen.failure.kind, specimen.op] += 1
        elif specimen:
            self.ledger.file(specimen)
