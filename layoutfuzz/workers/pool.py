"""Runs tasks on workers, one at a time on each: the interface, and the workers of this machine."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from multiprocessing.connection import wait
from typing import Any, TypeVar

from layoutfuzz.errors import ToolError
from layoutfuzz.processes import Died, Worker
from layoutfuzz.workers.tasks import Done, Task

TRIES = 3
_Result = TypeVar("_Result")


class Pool(ABC):
    """A task whose worker is lost runs again."""

    size: int
    batch = 1  # how many cases are worth one message

    def __init__(self) -> None:
        self.spent: dict[str, float] = defaultdict(float)  # by all workers, in each part of their work
        self.lost = 0  # workers

    @property
    @abstractmethod
    def has_room(self) -> bool: ...

    @property
    @abstractmethod
    def running(self) -> int: ...

    @abstractmethod
    def submit(self, task: Task[object]) -> None: ...

    @abstractmethod
    def _wait(self, seconds: float | None) -> list[tuple[Task[object], Done]]: ...

    @abstractmethod
    def close(self) -> None:
        """Stops whatever is running."""

    def collect(self, seconds: float | None) -> list[tuple[Task[object], Any]]:
        """The tasks that finish within `seconds`, with their results."""
        finished = self._wait(seconds)
        for _, done in finished:
            for part, spent in done.spent.items():
                self.spent[part] += spent
        return [(task, done.result) for task, done in finished]

    def map(self, tasks: Iterable[Task[_Result]]) -> Iterator[_Result]:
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


class LocalPool(Pool):
    def __init__(self, address: bytes, size: int) -> None:
        super().__init__()
        self.size = size
        self._seats = {Worker(address): seat for seat in range(size)}
        self._idle = list(self._seats)[::-1]
        self._busy: dict[Worker, tuple[Task[object], int]] = {}  # the task, and which try this is

    @property
    def has_room(self) -> bool:
        return bool(self._idle)

    @property
    def running(self) -> int:
        return len(self._busy)

    def submit(self, task: Task[object], attempt: int = 1) -> None:
        worker = self._idle.pop()
        self._busy[worker] = task, attempt
        worker.send((self._seats[worker], task))

    def _wait(self, seconds: float | None) -> list[tuple[Task[object], Done]]:
        ready, finished = wait([worker.connection for worker in self._busy], seconds), []
        for worker in [worker for worker in self._busy if worker.connection in ready]:
            task, attempt = self._busy.pop(worker)
            self._idle.append(worker)
            try:
                finished.append((task, worker.receive()))
            except Died as death:
                self.lost += 1
                if attempt == TRIES:
                    raise ToolError(f"a worker died {TRIES} times on one task ({death}): {death.log[-500:]}") from None
                self.submit(task, attempt + 1)
        return finished

    def close(self) -> None:
        for worker in self._seats:
            worker.replace()
        self._idle, self._busy = list(self._seats)[::-1], {}
