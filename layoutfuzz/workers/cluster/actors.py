"""What runs on a cluster's nodes: workers that compile and emulate, and launchers that own a share of a GPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import ray
from ray.exceptions import NodeDiedError, ObjectLostError, OutOfMemoryError, RayActorError

from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.messages import Binary
from layoutfuzz.engines import gpu
from layoutfuzz.engines.runs import Rounds, Run
from layoutfuzz.errors import BadInput, ToolError, Unsupported
from layoutfuzz.outcome import EMULATOR
from layoutfuzz.processes import sendable
from layoutfuzz.version import __version__
from layoutfuzz.workers import tasks
from layoutfuzz.workers.servers import Servers

LOSSES = (RayActorError, OutOfMemoryError, NodeDiedError, ObjectLostError)  # the ways in which an answer never comes


def unwrapped(answer: Any) -> Any:
    """Actors return their errors, since Ray would wrap one that is raised in a page of text."""
    if isinstance(answer, Exception):
        raise answer
    return answer


class NodeWorker:
    """It lives as long as its compiler's server, which ends when this process does."""

    def __init__(self, seat: int) -> None:
        self._seat = seat
        self._servers = Servers(EMULATOR, 0, lambda _: None)
        self._here = cache(self._moved)

    def prepare(self, setups: Sequence[Setup], version: str) -> Exception | None:
        try:
            if version != __version__:
                raise ToolError(f"it has layoutfuzz {__version__}, and the driver {version}")
            for setup in setups:
                self._here(setup)
        except (BadInput, ToolError) as error:
            return ToolError(f"the node {ray.util.get_node_ip_address()} cannot work: {error}")
        return None

    def perform(self, task: tasks.Task[object]) -> tasks.Done | Exception:
        try:
            return tasks.perform((self._seat, task.moved(self._here)))
        except Exception as error:
            return sendable(error)

    def _moved(self, setup: Setup) -> Setup:
        build, address = self._servers.build(setup.wanted)
        if build.name != setup.build.name:
            raise ToolError(f"it has Triton {build.name}, and the driver {setup.build.name}; see --triton")
        return replace(setup, compiler=address)


class NodeLauncher:
    """Ray shows it one GPU."""

    def __init__(self) -> None:
        self._server = gpu.start_server()
        self._gpu: gpu.Gpu | None = None

    def architecture(self) -> str:
        try:
            return next((device.architecture for device in gpu.list_devices(self._server.address)), "no GPU for torch")
        except ToolError as error:
            return str(error)

    def launch(self, method: str, *arguments: object) -> list[Run] | Exception:
        self._gpu = self._gpu or gpu.Gpu(self._server.address, 0)
        try:
            runs: list[Run] = getattr(self._gpu, method)(*arguments)
        except Exception as error:
            return error if isinstance(error, Unsupported) else sendable(error)
        return runs


@dataclass(frozen=True)
class ClusterGpus:
    names: tuple[str, ...]  # of the launchers

    def open(self, seat: int) -> gpu.Launcher:
        first = seat % len(self.names)
        return _RemoteGpu([*self.names[first:], *self.names[:first]])


class _RemoteGpu:
    """When its launcher is lost, it moves on to the next."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._find = cache(ray.get_actor)

    def run(self, binary: Binary, rounds: Rounds, expect_fault: bool = False) -> list[Run]:
        return self._call("run", replace(binary, assembly=""), rounds, expect_fault)

    def run_once(self, binary: Binary, rounds: Rounds) -> list[Run]:
        return self._call("run_once", replace(binary, assembly=""), rounds)

    def _call(self, *arguments: object) -> list[Run]:
        while self._names:
            try:
                answer = ray.get(self._find(self._names[0]).launch.remote(*arguments))
            except (*LOSSES, ValueError):
                del self._names[0]
            else:
                return list(unwrapped(answer))
        raise ToolError("the cluster has lost all of its GPUs")
