"""The loop of a campaign: it hands out cases and shrinks within a budget, and files what comes back."""

import math
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import current_thread, main_thread
from typing import NamedTuple

from layoutfuzz.campaign.tally import Tally
from layoutfuzz.campaign.tasks import Plan, Shrink, Tried, TryCases
from layoutfuzz.triage.causes import Cause, Causes, Job
from layoutfuzz.workers.pool import Pool

TICK_SECONDS = 0.2
SAMPLE_SHARE = 0.15  # of the workers' time, at most, for shrinking failures that a cause already explains
WRAP_UP_SHARE = 0.04  # of a time budget, kept for shrinking what the last cases found
MAX_WRAP_UP_SECONDS = 10.0
_RETURN_SECONDS = 0.7  # for a shrink that is out of time to hand in its best


@dataclass(frozen=True)
class Budget:
    seconds: float | None
    cases: int | None  # in all the shards together
    shard: tuple[int, int] = (1, 1)  # which, of how many

    @property
    def indices(self) -> range:
        return range(self.shard[0] - 1, self.cases or sys.maxsize, self.shard[1])

    @property
    def own_cases(self) -> int | None:
        return self.cases and len(self.indices)


class NewlyRejected(NamedTuple):
    """A case that the baseline passes."""

    number: int
    case: str
    message: str


class Campaign:
    def __init__(self, plan: Plan, budget: Budget, pool: Pool, causes: Causes) -> None:
        self.plan = plan
        self.budget = budget
        self.causes = causes
        self.tally = Tally()
        self.old: Counter[tuple[str, str]] = Counter()  # failures that the baseline shares, by kind and operation
        self.newly_rejected: list[NewlyRejected] = []
        self.interrupted = False
        self.driver_seconds = 0.0  # of this process's CPU
        self.first_checked: float | None = None  # by the wall clock
        self.pool = pool
        self.started = time.monotonic()
        self._ended: float | None = None
        self._deadline = self.started + (budget.seconds or math.inf)
        self._undrawn = budget.indices
        self._sampling_seconds = 0.0
        self._shrinking: dict[int, tuple[Job, list[Cause], float]] = {}  # by the identity of the task

    @property
    def seconds(self) -> float:
        return (self._ended or time.monotonic()) - self.started

    @property
    def shrinking(self) -> int:
        return len(self._shrinking)

    def run(self, on_tick: Callable[[], None]) -> None:
        next_tick, cpu = 0.0, time.process_time()
        with self._stopping_on_signals():
            while not self.interrupted and (left := self._deadline - time.monotonic()) > 0:
                while self.pool.has_room and (following := self._next_task()):
                    self.pool.submit(following)
                if not self.pool.running:
                    break
                for task, result in self.pool.collect(min(TICK_SECONDS, left)):
                    if isinstance(task, TryCases):
                        for tried in result:
                            self._file(tried)
                    else:
                        job, earlier, since = self._shrinking.pop(id(task))
                        self._sampling_seconds += (time.monotonic() - since) * job.is_sample
                        self.causes.settle(job, result, earlier)
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK_SECONDS
                    on_tick()
            on_tick()
            self._ended, self.driver_seconds = time.monotonic(), time.process_time() - cpu
            self.pool.close()
            self._shrinking.clear()
            self.causes.restore()

    @contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """A signal only asks the loop to stop, so it cannot cut short the saving of a finding."""

        def stop(*_: object) -> None:
            self.interrupted = True

        # Python lets only the main thread handle signals.
        numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
        before = {number: signal.signal(number, stop) for number in numbers}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _next_task(self) -> TryCases | Shrink | None:
        left, causes = self._deadline - time.monotonic(), self.causes
        wrap_up = min(WRAP_UP_SHARE * (self.budget.seconds or 0), MAX_WRAP_UP_SECONDS)
        # Unshrunk, a known bug can pass for a new one.
        may_draw = bool(self._undrawn) and left > wrap_up
        if left > _RETURN_SECONDS:
            if causes.urgent and (not may_draw or self.shrinking < math.ceil(self.pool.size / 2)):
                return self._shrink(causes.urgent.popleft())
            if causes.samples and (not may_draw or self._may_sample(causes.samples[0])):
                return self._shrink(causes.samples.popleft())
        if not may_draw:
            return None
        # Batches shrink towards the end, so that no worker is left with a long one.
        count = max(1, min(self.pool.batch, len(self._undrawn) // self.pool.size))
        indices, self._undrawn = self._undrawn[:count], self._undrawn[count:]
        return TryCases(self.plan, indices, causes.met, left - wrap_up)

    def _may_sample(self, job: Job) -> bool:
        within_share = self._sampling_seconds <= SAMPLE_SHARE * self.seconds * self.pool.size
        return self.shrinking < math.ceil(self.pool.size / 2) and (within_share or job.cause.example is job.failing)

    def _shrink(self, job: Job) -> Shrink:
        earlier = self.causes.earlier_like(job.failing)
        saved = tuple(cause.saved.entry.case for cause in earlier)
        goal = job.cause.form_of(job.failing.signature) if job.is_sample else None
        task = Shrink(self.plan, job.failing, self._deadline - time.monotonic() - _RETURN_SECONDS, saved, goal)
        self._shrinking[id(task)] = job, earlier, time.monotonic()
        return task

    def _file(self, tried: Tried) -> None:
        self.first_checked = self.first_checked or time.time()
        failing = tried.failing
        self.tally.add(tried.outcome, tried.operations, tried.steps, failing.op if failing else None)
        self.tally.add_pairs(tried.outcome, tried.pairs)
        self.tally.skipped.update(tried.skipped)
        self.tally.follow_ups.update(tried.follow_ups)
        if tried.newly_rejected:
            self.newly_rejected.append(NewlyRejected(tried.index, tried.newly_rejected, tried.outcome.message))
        if failing and tried.old:
            self.old[failing.failure.kind, failing.op] += 1
        elif failing:
            self.causes.file(failing.stamped(self.seconds))
