"""The GPU as an engine. A device fault poisons its process, so launches run in a worker that is then replaced."""

import ctypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec

from layoutfuzz.compiler.messages import Binary
from layoutfuzz.engines.runs import Memory, Run
from layoutfuzz.errors import KernelFault, ToolError, Unsupported
from layoutfuzz.processes import Died, Server, TimedOut, Worker
from layoutfuzz.targets import Target

LIMITS = (20.0, 60.0)  # seconds for a launch, and for its second try in a new process; both include starting CUDA


@dataclass(frozen=True)
class Device:
    index: int
    name: str
    architecture: str  # named as a target is


@dataclass(frozen=True)
class Launch:
    device: int
    binary: Binary
    rounds: Sequence[Memory]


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


class Gpu:
    def __init__(self, address: bytes, device: int) -> None:
        self._worker = Worker(address)
        self._device = device

    def run(self, binary: Binary, rounds: Sequence[Memory], expect_fault: bool = False) -> list[Run]:
        """A fault that nothing else predicts must come twice, the second time in a new process."""
        launch = Launch(self._device, replace(binary, assembly=""), rounds)
        runs: list[Run] | str = []
        for limit in LIMITS:
            try:
                runs = self._worker.call(launch, limit)
            except TimedOut:
                runs = [Run({}, KernelFault("hang", "the kernel does not finish", f"still running after {limit:g} s"))]
            except Died as death:
                runs = f"the GPU's process died ({death})"
            if isinstance(runs, list) and not runs[-1].fault:
                break
            self._worker.replace()
            if expect_fault and isinstance(runs, list):
                break
        if isinstance(runs, str):
            raise Unsupported(runs)
        return runs
