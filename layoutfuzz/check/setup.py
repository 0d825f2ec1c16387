"""What cases are checked with. It is plain data, so that it can be sent to a worker."""

from dataclasses import dataclass

from layoutfuzz.compiler.builds import Build
from layoutfuzz.engines.gpu import GpuSource
from layoutfuzz.program.features import Features
from layoutfuzz.targets import Target


@dataclass(frozen=True)
class Setup:
    """A build, a target and the engines to use, with the addresses of their servers."""

    build: Build
    target: Target
    features: Features
    engines: tuple[str, ...]
    compiler: bytes
    gpus: GpuSource | None = None
    wanted: str | None = None  # the build as `--triton` named it, for another machine to find
