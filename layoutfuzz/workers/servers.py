"""Starts the servers that a command needs, and stops them when it is done."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import cached_property
from pathlib import Path

from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler import builds, client
from layoutfuzz.compiler.builds import Build
from layoutfuzz.compiler.probes import probe_features
from layoutfuzz.engines import gpu
from layoutfuzz.errors import ToolError
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU
from layoutfuzz.processes import Handler, Server
from layoutfuzz.targets import TARGETS, Target
from layoutfuzz.workers import tasks
from layoutfuzz.workers.pool import LocalPool, Pool

AUTO = "auto"


class Servers(ExitStack):
    def __init__(
        self, engine: str, jobs: int, say: Callable[[str], None], start: Callable[[], Handler] = tasks.start
    ) -> None:
        """With no `jobs`, the caller brings the workers. Otherwise they share the imports of `start`'s module."""
        super().__init__()
        self._engine = engine
        self._jobs = jobs
        self._say = say
        self._start = start
        self._builds: dict[str | None, tuple[Build, bytes]] = {}
        self._setups: dict[tuple[str | None, Target], Setup] = {}
        self._gpu_address: bytes | None = None

    @cached_property
    def pool(self) -> Pool:
        server = self.enter_context(Server(f"{self._start.__module__}:{self._start.__name__}"))
        return self.enter_context(closing(LocalPool(server.address, self._jobs)))

    def setup(self, triton: str | None, target: Target) -> Setup:
        """`triton` is as `--triton` takes it."""
        if (triton, target) not in self._setups:
            # The slow imports of all the servers overlap.
            if self._jobs:
                self.pool  # noqa: B018
            if self._engine in (AUTO, GPU) and not self._gpu_address and not gpu.why_no_gpu(target):
                self._gpu_address = self.enter_context(gpu.start_server()).address
            build, address = self.build(triton)
            engines, devices = self._engines(target)
            # A probe that hangs counts as had, and its hang is left for a case to find.
            with closing(client.Compiler(address, (client.SLOW_SECONDS,))) as compiler:
                features = probe_features(compiler, target)
            gpus = gpu.LocalGpus(self._gpu_address, devices) if self._gpu_address and devices else None
            # Another machine's worker has another working folder.
            wanted = triton if triton is None or builds.is_version(triton) else str(Path(build.path).parent)
            self._setups[triton, target] = Setup(build, target, features, engines, address, gpus, wanted)
        return self._setups[triton, target]

    def build(self, triton: str | None) -> tuple[Build, bytes]:
        """With the address of its server."""
        if triton not in self._builds:
            folder = builds.locate(triton, self._say)
            address = self.enter_context(client.start_server(str(folder) if folder else None)).address
            with closing(client.Compiler(address)) as compiler:
                build = builds.identify(*compiler.identify(), folder)
            self._say(f"Triton {build.name} from {build.path}")
            self._builds[triton] = build, address
        return self._builds[triton]

    @cached_property
    def _devices(self) -> list[gpu.Device]:
        try:
            return gpu.list_devices(self._gpu_address) if self._gpu_address else []
        except ToolError as error:
            if self._engine == GPU:
                raise
            self._say(f"Not using the GPU: {error}")
            return []

    def _engines(self, target: Target) -> tuple[tuple[str, ...], tuple[int, ...]]:
        if self._engine in (EMULATOR, COMPILER):
            return (self._engine,), ()
        reason = gpu.why_no_gpu(target)
        matching = (
            () if reason else tuple(device.index for device in self._devices if device.architecture == target.name)
        )
        if self._engine == AUTO:
            if not reason and not matching and self._devices:
                self._say(_why_unused(self._devices[0], target))
            return ((GPU, EMULATOR) if matching else (EMULATOR,)), matching
        if not matching:
            found = ", ".join(f"{device.name} ({device.architecture})" for device in self._devices) or "none"
            raise ToolError(f"--engine gpu needs an {target.name} GPU, but {reason or f'torch finds {found}'}")
        return (GPU,), matching


def _why_unused(device: gpu.Device, target: Target) -> str:
    own = device.architecture
    way_out = f"`--target {own}` would use it" if own in TARGETS else f"{own} is no target"
    return f"Not using the GPU for {target.name}: {device.name} is {own}, and {way_out}"
