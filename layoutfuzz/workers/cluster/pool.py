"""A pool of one actor for each core of the cluster."""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

import ray

from layoutfuzz.check.setup import Setup
from layoutfuzz.errors import ToolError
from layoutfuzz.version import __version__
from layoutfuzz.workers.cluster.actors import LOSSES, NodeWorker, unwrapped
from layoutfuzz.workers.cluster.session import START_SECONDS
from layoutfuzz.workers.pool import Pool
from layoutfuzz.workers.tasks import Done, Task

MAX_BATCH = 16
CORES_PER_CASE = 32  # of a batch: the driver's load stays level until batches are full
TRIES = 8  # one lost node can be handed the same task several times before all its actors are known to be dead


class _Call(NamedTuple):
    actor: Any
    task: Task[object] | None  # None while the actor starts
    attempt: int


class ClusterPool(Pool):
    """A lost actor is asked for again, and joins when the cluster has room for it."""

    def __init__(self, setups: Sequence[Setup], size: int, worker: type[NodeWorker] = NodeWorker) -> None:
        super().__init__()
        self.size, self.batch = size, min(MAX_BATCH, 1 + size // CORES_PER_CASE)
        self._setups, self._seats = setups, count()
        self._make = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(worker)
        self._actors: set[Any] = set()
        self._idle: list[Any] = []
        self._waiting: deque[tuple[Task[object], int]] = deque()
        self._calls: dict[Any, _Call] = {}
        self._running = 0
        self._answered: SimpleQueue[Any] = SimpleQueue()
        self._last_working = time.monotonic()
        for _ in range(size):
            self._start_actor()

    def wait_for_first(self) -> None:
        """So that starting up takes nothing from a run's budget."""
        while not self._idle:
            self._wait(1.0)

    @property
    def has_room(self) -> bool:
        return not self._waiting and (bool(self._idle) or not self._running)

    @property
    def running(self) -> int:
        return self._running + len(self._waiting)

    def submit(self, task: Task[object]) -> None:
        self._waiting.append((task, 1))
        self._hand_out()

    def _start_actor(self) -> None:
        self._actors.add(actor := self._make.remote(next(self._seats)))
        self._watch(actor.prepare.remote(self._setups, __version__), _Call(actor, None, 0))

    def _hand_out(self) -> None:
        while self._waiting and self._idle:
            (task, attempt), actor = self._waiting.popleft(), self._idle.pop()
            self._running += 1
            self._watch(actor.perform.remote(task), _Call(actor, task, attempt))

    def _watch(self, reference: Any, call: _Call) -> None:
        # `ray.wait` would cost time for every call under way.
        self._calls[future := reference.future()] = call
        future.add_done_callback(self._answered.put)

    def _wait(self, seconds: float | None) -> list[tuple[Task[object], Done]]:
        finished: list[tuple[Task[object], Done]] = []
        with suppress(Empty):
            finished += self._take(self._answered.get(timeout=seconds))
            for _ in range(self._answered.qsize()):
                finished += self._take(self._answered.get())
        self._hand_out()
        if self._idle or self._running:
            self._last_working = time.monotonic()
        elif time.monotonic() - self._last_working > START_SECONDS:
            raise ToolError(f"the Ray cluster has had no free core for {START_SECONDS:g} s")
        return finished

    def _take(self, future: Any) -> list[tuple[Task[object], Done]]:
        actor, task, attempt = self._calls.pop(future)
        self._running -= task is not None
        try:
            answer = unwrapped(future.result())
        except LOSSES as error:
            self.lost += 1
            if attempt == TRIES or self.lost > TRIES * self.size:
                said = str(error).strip().splitlines()[-1]
                raise ToolError(f"the cluster's workers keep dying; is layoutfuzz on every node? {said}") from None
            if task:
                self._waiting.appendleft((task, attempt + 1))
            self._actors.remove(actor)
            ray.kill(actor)
            self._start_actor()
            return []
        self._idle.append(actor)
        return [(task, answer)] if task else []

    def close(self) -> None:
        while self._actors:
            ray.kill(self._actors.pop())
