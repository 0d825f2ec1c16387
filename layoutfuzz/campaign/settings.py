"""All that a campaign is asked to do. The command line reads this module, so it imports nothing slow."""

import os
from dataclasses import dataclass
from pathlib import Path

from layoutfuzz.program.flaws import Sanitizer

DEFAULT_SECONDS = 60.0
MAX_JOBS = 512


def default_jobs() -> int:
    return min(len(os.sched_getaffinity(0)), MAX_JOBS) if hasattr(os, "sched_getaffinity") else 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is the option of `layoutfuzz run` with that name, but `seconds` is `--time`."""

    # Which cases
    target: str = "sm90"
    seed: int | None = None  # None picks one at random
    language: str = "both"
    ops: tuple[str, ...] | None = None  # None is all that the target has
    near: tuple[Path, ...] = ()
    sanitizer: Sanitizer | None = None

    # How many; with neither limit, it runs for DEFAULT_SECONDS
    seconds: float | None = None
    cases: int | None = None
    shard: tuple[int, int] | None = None  # which, counting from 1, of how many

    # Steering by the lines of Triton that cases reach
    guided: bool = False
    focus: tuple[str, ...] = ()
    diff: Path | None = None

    # What checks them, and where
    triton: str | None = None  # a version or a folder; None is the installed one
    engine: str = "auto"
    jobs: int | None = None  # None is one for each core, of this machine or of the cluster
    ray: str | None = None

    # Which failures are new
    corpus: Path = Path("corpus")
    baseline: str | None = None
    ignore_known: bool = False

    @property
    def is_focused(self) -> bool:
        return bool(self.focus or self.diff)

    @property
    def is_steered(self) -> bool:
        return self.guided or self.is_focused


@dataclass(frozen=True, kw_only=True)
class ReplaySettings:
    """Each field is the option of `layoutfuzz replay` with that name."""

    paths: tuple[Path, ...]
    target: str | None = None  # None is each entry's own
    triton: str | None = None
    engine: str = "auto"
    jobs: int | None = None
    ignore_known: bool = False
    record: bool = False
