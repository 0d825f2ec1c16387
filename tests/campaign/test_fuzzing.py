"""How a run spends its budget, by a clock that only its tasks move."""

from types import SimpleNamespace

import pytest

from layoutfuzz.campaign import fuzzing
from layoutfuzz.campaign.fuzzing import Budget, Campaign
from layoutfuzz.campaign.tasks import Plan
from layoutfuzz.triage.causes import Causes
from layoutfuzz.workers.pool import Pool
from layoutfuzz.workers.tasks import Done


class SecondForEachTask(Pool):
    size = 1

    def __init__(self):
        super().__init__()
        self.now = 0.0
        self.starts = []
        self._tasks = []

    @property
    def has_room(self):
        return not self._tasks

    @property
    def running(self):
        return len(self._tasks)

    def submit(self, task):
        self.starts.append(self.now)
        self._tasks.append(task)

    def _wait(self, seconds):
        self.now += 1
        return [(self._tasks.pop(), Done([], {}))]

    def close(self):
        self._tasks.clear()


@pytest.mark.parametrize(
    ("budget", "last_start"), [(Budget(60, None), 57), (Budget(600, None), 589), (Budget(None, 100), 99)]
)
def test_no_case_starts_too_late_for_its_failure_to_be_shrunk(budget, last_start, monkeypatch, tmp_path):
    pool = SecondForEachTask()
    monkeypatch.setattr(fuzzing, "time", SimpleNamespace(monotonic=lambda: pool.now, process_time=lambda: 0))
    Campaign(Plan(None), budget, pool, Causes(None, tmp_path, [], [])).run(lambda: None)
    assert pool.starts == list(range(last_start + 1))
