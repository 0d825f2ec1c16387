"""The GPU as an engine. A device fault poisons its process, so launches run in a worker that is then replaced."""

import ctypes
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Protocol

from layoutfuzz.compiler.messages import Binary
from layoutfuzz.engines.runs import Rounds, Run
from layoutfuzz.errors import KernelFault, ToolError, Unsupported
from layoutfuzz.processes import Died, Server, TimedOut, Worker
from layoutfuzz.targets import Target

LIMITS = (10.0, 40.0)  # seconds for a launch, and for its second try in a new process
START_SECONDS = 120.0  # for a worker to make its context


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    architecture: str  # named as a target is


@dataclass(frozen=True)
class Job:
    device: int
    binary: Binary
    rounds: Rounds


@dataclass(frozen=True)
class Prepare:
    """Asks a new worker to make its context, which takes far longer than any launch."""

    device: int


def why_no_gpu(target: Target) -> str | None:
    """A quick look, which spares a machine with no GPU the import of torch."""
    with suppress(OSError):
        ctypes.CDLL({"cuda": "libcuda.so.1", "hip": "libdrm_amdgpu.so.1"}[target.backend])
        return None if find_spec("torch") else "torch is not installed (it comes with layoutfuzz[gpu])"
    return "this machine has no driver for one"


def start_server() -> Server:
    return Server("layoutfuzz.engines.gpu_service:start")


def list_devices(address: bytes) -> list[Device]:
    worker = Worker(address)
    try:
        return list(worker.call(None))
    except Died as death:
        raise ToolError(f"torch died while it looked for GPUs ({death})") from None
    finally:
        worker.replace()


class Launcher(Protocol):
    def run(self, binary: Binary, rounds: Rounds, expect_fault: bool = False) -> list[Run]: ...

    def run_once(self, binary: Binary, rounds: Rounds) -> list[Run]: ...


class GpuSource(Hashable, Protocol):
    """Plain data, from which a worker gets its share of the GPUs."""

    def open(self, seat: int) -> Launcher:
        """`seat` is the worker's number."""


@dataclass(frozen=True)
class LocalGpus:
    address: bytes
    devices: tuple[int, ...]

    def open(self, seat: int) -> Launcher:
        return Gpu(self.address, self.devices[seat % len(self.devices)])


class Gpu:
    def __init__(self, address: bytes, device: int, limits: tuple[float, ...] = LIMITS) -> None:
        self._worker = Worker(address)
        self._device = device
        self._limits = limits
        self._replace()

    def run(self, binary: Binary, rounds: Rounds, expect_fault: bool = False) -> list[Run]:
        """A fault that nothing else predicts must come twice, the second time in a new process."""
        job = Job(self._device, replace(binary, assembly=""), rounds)
        runs: list[Run] | str = []
        for limit in self._limits:
            runs = self._try(job, limit)
            if isinstance(runs, list) and not runs[-1].fault:
                break
            self._replace()
            # A slow machine looks like a hang, so that is always tried again.
            if expect_fault and isinstance(runs, list) and runs[-1].fault and runs[-1].fault.kind != "hang":
                break
        if isinstance(runs, str):
            raise Unsupported(runs)
        return runs

    def run_once(self, binary: Binary, rounds: Rounds) -> list[Run]:
        """For a kernel that is meant to go wrong: one try, under the shorter limit."""
        runs = self._try(Job(self._device, replace(binary, assembly=""), rounds), self._limits[0])
        if isinstance(runs, str) or runs[-1].fault:
            self._replace()
        if isinstance(runs, str):
            raise Unsupported(runs)
        return runs

    def _replace(self) -> None:
        """Does not wait: the new worker gets ready while the caller compiles and emulates."""
        self._worker.replace()
        self._worker.send(Prepare(self._device))
        self._preparing = True

    def _try(self, job: Job, limit: float) -> list[Run] | str:
        """A string says why the kernel did not run, through no fault of its own."""
        launched = False
        try:
            if self._preparing:
                if not self._worker.connection.poll(START_SECONDS):
                    raise ToolError(f"GPU {self._device} does not answer; --engine emulator runs without it")
                self._preparing = False
                self._worker.receive()
            launched = True
            answer: list[Run] | str = self._worker.call(job, limit)
        except TimedOut:
            return [Run({}, KernelFault("hang", "the kernel does not finish", f"still running after {limit:g} s"))]
        except Died as death:
            if launched and not death.from_outside:
                # ROCm answers a device's fault by aborting the process.
                said = f"{death}: {death.log.strip()[-300:]}".removesuffix(": ")
                return [Run({}, KernelFault("fault", "the launch ends its process", said))]
            return f"the GPU's process died ({death})"
        return answer
