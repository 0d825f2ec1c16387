"""The loop of a campaign: it hands out cases and shrinks within a budget, and files what comes back."""

import math
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import current_thread, main_thread
from typing import Any

from layoutfuzz.campaign.tally import Tally
from layoutfuzz.campaign.tasks import NewlyUnchecked, Plan, Shrink, Tried, TryCases, TryOperation
from layoutfuzz.outcome import Outcome, Verdict
from layoutfuzz.triage.cause import Cause
from layoutfuzz.triage.causes import Causes, Job
from layoutfuzz.workers.pool import Pool

TICK_SECONDS = 0.2
SAMPLE_SHARE = 0.15  # of the workers' time, at most, for shrinking failures that a cause already explains
WRAP_UP_SHARE = 0.04  # of a time budget, kept for shrinking what the last cases found
MAX_WRAP_UP_SECONDS = 10.0
_RETURN_SECONDS = 0.7  # for a shrink that is out of time to hand in its best
# When time is up, what the exit status still depends on gets this long in all. No sound case takes that.
PATIENCE_SECONDS = 45.0
_GRACE_SECONDS = 3.0

Work = TryCases | TryOperation | Shrink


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


class Campaign:
    def __init__(self, plan: Plan, budget: Budget, pool: Pool, causes: Causes) -> None:
        self.plan = plan
        self.budget = budget
        self.causes = causes
        self.tally = Tally()
        self.newly_unchecked: list[NewlyUnchecked] = []
        self.unsettled: list[str] = []  # a line for each case that was started and got no verdict
        self.interrupted = False
        self.driver_seconds = 0.0  # of this process's CPU
        self.first_checked: float | None = None  # by the wall clock
        self.pool = pool
        self.started = time.monotonic()
        self._ended: float | None = None
        self._deadline = self.started + (budget.seconds or math.inf)
        self._undrawn = budget.indices
        self._sampling_seconds = 0.0
        self._retried: set[str] = set()  # operations
        self._trying: dict[int, tuple[TryCases | TryOperation, float]] = {}  # with the time it was handed out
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
            while not self.interrupted:
                while self.pool.has_room and (following := self._next_task()):
                    if not isinstance(following, Shrink):
                        self._trying[id(following)] = following, time.monotonic()
                    self.pool.submit(following)
                if not self.pool.running or not self._is_worth_waiting():
                    self._give_up_cases()
                    break
                for task, result in self.pool.collect(TICK_SECONDS):
                    self._take(task, result)
                if time.monotonic() >= next_tick:
                    next_tick = time.monotonic() + TICK_SECONDS
                    on_tick()
            on_tick()
            self._ended, self.driver_seconds = time.monotonic(), time.process_time() - cpu
            self.pool.close()
            self._shrinking.clear()
            self.causes.restore()

    def _is_worth_waiting(self) -> bool:
        now = time.monotonic()
        if now < self._deadline:
            return True
        # A case that began long ago may have spent the time on isolating its failure, and be about to hand it in.
        ends = (max(since + PATIENCE_SECONDS, self._deadline + _GRACE_SECONDS) for _, since in self._trying.values())
        if any(now < end for end in ends):
            return True
        deciding = (self.causes.decides_the_run(job) for job, _, _ in self._shrinking.values())
        return now < self._deadline + PATIENCE_SECONDS and any(deciding)

    def _give_up_cases(self) -> None:
        for task, since in self._trying.values():
            late = f"still running after {time.monotonic() - since:.0f} s, when the run ended"
            if isinstance(task, TryOperation):
                self.unsettled.append(f"a case with only {task.operation} was {late}")
                continue
            for index in task.indices:
                case = task.draw(index)
                outcome = Outcome(Verdict.UNSUPPORTED, "still running when the run ended")
                self.tally.add(outcome, case.operations, len(case.tested_steps))
                self.unsettled.append(f"{task.name(index)} was {late}; with --cases and no --time it gets a verdict")

    def _take(self, task: object, result: Any) -> None:
        if isinstance(task, Shrink):
            job, earlier, since = self._shrinking.pop(id(task))
            self._sampling_seconds += (time.monotonic() - since) * job.is_sample
            self.causes.settle(job, result, earlier)
            self.unsettled += filter(None, [result.trouble])
            return
        del self._trying[id(task)]
        for tried in result:
            if isinstance(task, TryOperation):
                self._file_retry(tried, task.operation)
            else:
                self._file(tried)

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

    def _next_task(self) -> Work | None:
        left, causes = self._deadline - time.monotonic(), self.causes
        wrap_up = min(WRAP_UP_SHARE * (self.budget.seconds or 0), MAX_WRAP_UP_SECONDS)
        # Unshrunk, a known bug can pass for a new one.
        may_draw = bool(self._undrawn) and left > wrap_up
        if left > _RETURN_SECONDS:
            if causes.urgent and (not may_draw or self.shrinking < math.ceil(self.pool.size / 2)):
                return self._shrink(causes.urgent.popleft())
        elif left > -PATIENCE_SECONDS and (job := next(filter(causes.decides_the_run, causes.urgent), None)):
            causes.urgent.remove(job)
            return self._shrink(job)
        if not may_draw and left > -PATIENCE_SECONDS and (retry := self._retry()):
            return retry
        if left > _RETURN_SECONDS and causes.samples and (not may_draw or self._may_sample(causes.samples[0])):
            return self._shrink(causes.samples.popleft())
        if not may_draw:
            return None
        # Batches shrink towards the end, so that no worker is left with a long one.
        count = max(1, min(self.pool.batch, len(self._undrawn) // self.pool.size))
        indices, self._undrawn = self._undrawn[:count], self._undrawn[count:]
        return TryCases(self.plan, indices, causes.met, causes.blamed, left - wrap_up)

    def _retry(self) -> TryOperation | None:
        """A short run has few cases with an operation, and those may have gone unchecked for another's sake."""
        recipe = self.plan.recipe
        for name in self.tally.never_checked:
            if recipe and not recipe.near and name in recipe.operations and name not in self._retried:
                self._retried.add(name)
                return TryOperation(self.plan, name)
        return None

    def _may_sample(self, job: Job) -> bool:
        within_share = self._sampling_seconds <= SAMPLE_SHARE * self.seconds * self.pool.size
        return self.shrinking < math.ceil(self.pool.size / 2) and (within_share or job.cause.example is job.failing)

    def _shrink(self, job: Job) -> Shrink:
        earlier = self.causes.earlier_like(job.failing)
        saved = tuple(cause.evidence_on(self.plan.setup.target.name) for cause in earlier)
        deadline = self._deadline + PATIENCE_SECONDS * self.causes.decides_the_run(job)
        task = Shrink(
            self.plan, job.failing, deadline - time.monotonic() - _RETURN_SECONDS, saved, self.causes.goals(job)
        )
        self._shrinking[id(task)] = job, earlier, time.monotonic()
        return task

    def _file(self, tried: Tried) -> None:
        self.first_checked = self.first_checked or time.time()
        failing = tried.failing
        self.tally.add(tried.outcome, tried.operations, tried.steps, failing.op if failing else None)
        self.tally.add_pairs(tried.outcome, tried.pairs)
        self.tally.skipped.update(tried.skipped)
        self.tally.follow_ups.update(tried.follow_ups)
        self._follow_up(tried, tried.operations if len(tried.operations) == 1 else ())

    def _file_retry(self, tried: Tried, operation: str) -> None:
        """It is none of the cases that were asked for, so it is not counted."""
        own = (operation,) * (operation in tried.operations)
        self.tally.note_reach(tried.outcome, own)
        self._follow_up(tried, own)

    def _follow_up(self, tried: Tried, speaks_for: tuple[str, ...]) -> None:
        if tried.newly_unchecked:
            self.newly_unchecked.append(tried.newly_unchecked)
        if tried.lacked:
            self.tally.lacked.update(speaks_for)
        if tried.unsettled:
            self.unsettled.append(tried.unsettled)
        if tried.failing:
            self.causes.file(tried.failing.stamped(self.seconds))
