"""What a case costs the driver of a Ray cluster, and so how many cores one driver can feed.

The workers check a few hundred cases, and then answer from memory, so that two cores load the driver as many would.
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.loopback import LoopbackCluster
from benchmarks.measuring import Setting
from layoutfuzz.campaign.fuzzing import Budget, Campaign
from layoutfuzz.campaign.tasks import Plan, Shrink, Tried, TryCases
from layoutfuzz.check.stopwatch import ALL
from layoutfuzz.outcome import EMULATOR
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.strategies.seeded import Recipe
from layoutfuzz.targets import find_target
from layoutfuzz.triage.causes import Causes
from layoutfuzz.workers.cluster.actors import NodeWorker
from layoutfuzz.workers.cluster.pool import MAX_BATCH, ClusterPool
from layoutfuzz.workers.cluster.session import connected
from layoutfuzz.workers.servers import Servers
from layoutfuzz.workers.tasks import Done, Task

REAL_CASES = 160
CASES = 32_000


class Remembering(NodeWorker):
    def __init__(self, seat: int) -> None:
        super().__init__(seat)
        self._known: dict[int, Tried] = {}

    def perform(self, task: Task[object]) -> Done | Exception:
        if isinstance(task, TryCases) and task.indices.start >= REAL_CASES:
            return Done([self._known[index % REAL_CASES] for index in task.indices], {})
        done = super().perform(replace(task, seconds=2) if isinstance(task, Shrink) else task)
        if isinstance(task, TryCases) and isinstance(done, Done):
            self._known |= {tried.index: tried for tried in done.result}
            return done
        return Done(done.result, {}) if isinstance(done, Done) else done


def figures(setting: Setting) -> Iterator[tuple[str, str]]:
    target = find_target(setting.target)
    with LoopbackCluster({"PYTHONPATH": os.pathsep.join(sys.path)}) as cluster:
        cluster.start_head()
        cluster.add_node(cores=1)
        setup = cluster.enter_context(Servers(EMULATOR, 0, lambda _: None)).setup(setting.triton, target)
        os.environ |= cluster.environment
        cluster.enter_context(connected(cluster.address, print))
        pool = cluster.enter_context(closing(ClusterPool([setup], 1, Remembering)))
        pool.wait_for_first()
        pool.batch = MAX_BATCH
        causes = Causes(setup, Path(cluster.enter_context(tempfile.TemporaryDirectory())), [], [])
        plan = Plan(setup, (), Recipe(target, choose_operations(None, target)), seed=1)
        campaign = Campaign(plan, Budget(None, CASES), pool, causes)
        campaign.run(lambda: None)
    driver, worker = campaign.driver_seconds / CASES, pool.spent[ALL] / REAL_CASES
    yield "one case on a Ray cluster", f"{1000 * driver:.3f} ms of the driver, {1000 * worker:.0f} ms of a worker"
    yield "cores that one driver can feed", f"{worker / driver:.0f}"
