"""Runs tasks on worker processes, one at a time on each."""

from collections.abc import Iterable, Iterator
from multiprocessing.connection import wait
from typing import Any

from layoutfuzz.errors import ToolError
from layoutfuzz.processes import Died, Worker

_TRIES = 3


class Pool:
    def __init__(self, address: bytes, size: int) -> None:
        self.size = size
        self._idle = [Worker(address) for _ in range(size)]
        self._busy: dict[Worker, tuple[Any, int]] = {}  # the task, and which try this is

    @property
    def has_room(self) -> bool:
        return bool(self._idle)

    @property
    def running(self) -> list[Any]:
        return [task for task, _ in self._busy.values()]

    def submit(self, task: Any, attempt: int = 1) -> None:
        worker = self._idle.pop()
        self._busy[worker] = task, attempt
        worker.send(task)

    def collect(self, seconds: float | None) -> list[tuple[Any, Any]]:
        """The tasks that finish within `seconds`, with their results. One whose worker is killed runs again."""
        ready, finished = wait([worker.connection for worker in self._busy], seconds), []
        for worker in [worker for worker in self._busy if worker.connection in ready]:
            task, attempt = self._busy.pop(worker)
            self._idle.append(worker)
            try:
                finished.append((task, worker.receive()))
            except Died as death:
                if attempt == _TRIES:
                    raise ToolError(f"a worker died {_TRIES} times on one task ({death}): {death.log[-500:]}") from None
                self.submit(task, attempt + 1)
        return finished

    def map(self, tasks: Iterable[Any]) -> Iterator[Any]:
        """Results in the order of the tasks."""
        waiting = list(tasks)
        results: dict[int, Any] = {}
        queue = iter(waiting)
        for task in waiting:
            while id(task) not in results:
                while self.has_room and (following := next(queue, None)) is not None:
                    self.submit(following)
                results |= {id(done): result for done, result in self.collect(None)}
            yield results.pop(id(task))

    def close(self) -> None:
        for worker in (*self._idle, *self._busy):
            worker.replace()
        self._idle, self._busy = [*self._idle, *self._busy], {}
