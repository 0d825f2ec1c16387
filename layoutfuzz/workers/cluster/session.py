"""The driver's connection to a cluster, and its search for GPUs there."""

import logging
import os
import socket
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import RayError

from layoutfuzz.check.setup import Setup
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU
from layoutfuzz.workers.cluster.actors import ClusterGpus, NodeLauncher

CONNECT_SECONDS = 5.0
START_SECONDS = 120.0
LAUNCHERS_PER_GPU = 4  # a fault costs one its process, and the others go on meanwhile


class Cluster:
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._launchers: list[Any] = []  # an actor lives as long as its handle

    @property
    def cores(self) -> int:
        return int(ray.cluster_resources().get("CPU", 0))

    def with_gpus(self, setup: Setup, engine: str) -> Setup:
        """`engine` is as `--engine` takes it."""
        if engine in (EMULATOR, COMPILER):
            return setup
        count = int(ray.cluster_resources().get("GPU", 0)) * LAUNCHERS_PER_GPU
        make = ray.remote(num_cpus=0, num_gpus=1 / LAUNCHERS_PER_GPU)(NodeLauncher)
        started = {f"launcher-{number}": make.options(name=f"launcher-{number}").remote() for number in range(count)}
        asked = {name: actor.architecture.remote() for name, actor in started.items()}
        ready = ray.wait(list(asked.values()), num_returns=count, timeout=START_SECONDS)[0] if count else []
        found = {name: _answer(asked[name]) if asked[name] in ready else "busy" for name in asked}
        names = tuple(name for name in found if found[name] == setup.target.name)
        self._launchers += [started[name] for name in names]
        if unused := Counter(said for name, said in found.items() if name not in names):
            self._say(f"Not using some GPUs of the cluster: {', '.join(unused)}")
        if not names and engine == GPU:
            raise ToolError(f"--engine gpu needs an {setup.target.name} GPU, and the cluster has none")
        engines = (GPU,) if engine == GPU else (GPU, EMULATOR)
        return replace(setup, engines=engines, gpus=ClusterGpus(names)) if names else setup


def _answer(reference: Any) -> str:
    try:
        return str(ray.get(reference))
    except RayError:
        return "lost"


@contextmanager
def connected(address: str, say: Callable[[str], None]) -> Iterator[Cluster]:
    if address != "auto":
        _knock(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, RuntimeError, ValueError) as error:
        raise ToolError(f"cannot join the Ray cluster at {address}: {str(error).partition(chr(10))[0]}") from None
    cluster = Cluster(say)  # held here, since its launchers end when it goes
    try:
        yield cluster
    finally:
        ray.shutdown()


def _knock(address: str) -> None:
    """Ray tries a dead address for many minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or "/" in address:
        raise BadInput(f"--ray {address} is neither auto nor HOST:PORT; run layoutfuzz on a node of the cluster")
    try:
        socket.create_connection((host, port), CONNECT_SECONDS).close()
    except OSError as error:
        raise ToolError(f"no Ray cluster answers at {address}: {error.strerror or error}") from None
