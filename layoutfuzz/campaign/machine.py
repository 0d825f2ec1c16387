"""Whether this machine can run a campaign, and what to install for the rest."""

import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from layoutfuzz.campaign.settings import default_jobs
from layoutfuzz.compiler.builds import RELEASES, cache_folder, release_at_hand
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.targets import TARGETS
from layoutfuzz.version import __version__

GIB = 1 << 30
JOB_BYTES = GIB // 2  # a compiler worker and an emulator, as a rule
RELEASE_BYTES = GIB  # of the cache, with the download
OK, NOTE, PROBLEM = "ok", "note", "problem"
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Check:
    state: str
    subject: str
    fact: str
    advice: str = ""


def examine_machine() -> Iterator[Check]:
    yield Check(OK, "Python", f"{platform.python_version()} at {sys.executable}, layoutfuzz {__version__}")
    if sys.platform != "linux":
        yield Check(PROBLEM, "system", "Triton exists only for Linux", "Use WSL or a Linux container.")
        return
    yield from _triton()
    yield _releases()
    yield _cache()
    yield _optional("torch", "gpu", "the gpu engine, and for running torch's tensors on the emulator")
    yield _gpus()
    yield _optional("ray", "ray", "spreading a run over several machines")
    yield _capacity()


def _triton() -> Iterator[Check]:
    """Each vendor's back end compiles a small kernel, and the emulator runs it."""
    # These modules import only on Linux.
    from layoutfuzz.check.evidence import examine
    from layoutfuzz.check.trial import trial_case
    from layoutfuzz.outcome import EMULATOR, Verdict
    from layoutfuzz.workers.servers import Servers

    advice = f"pip install 'triton>={RELEASES[0]}', or name a build with --triton"
    try:
        with Servers(EMULATOR, 0, lambda _: None) as servers:
            for index, target in enumerate((TARGETS["sm90"], TARGETS["gfx942"])):
                setup = servers.setup(None, target)
                if not index:
                    yield Check(OK, "Triton", f"{setup.build.name} from {setup.build.path}")
                outcome = examine(setup, trial_case(target), assemble=True).outcome
                if outcome.verdict is Verdict.PASSED:
                    yield Check(OK, "emulator", f"a conversion compiles for {target.name}, and gives the right result")
                else:
                    why = outcome.failure.detail if outcome.failure else outcome.message
                    yield Check(
                        PROBLEM, "emulator", f"a conversion for {target.name} is {outcome.verdict}: {why}", advice
                    )
    except (BadInput, ToolError) as error:
        yield Check(PROBLEM, "Triton", str(error), advice)


def _releases() -> Check:
    missing = [version for version in RELEASES if not release_at_hand(version)]
    fact = f"at hand: {', '.join(version for version in RELEASES if version not in missing) or 'none'}"
    return Check(OK, "releases", fact, f"--triton fetches {', '.join(missing)} when first asked" * bool(missing))


def _cache() -> Check:
    folder = cache_folder()
    existing = next(each for each in (folder, *folder.absolute().parents) if os.path.exists(each))
    advice = "Set XDG_CACHE_HOME to a folder with room, so that --triton can fetch releases."
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        return Check(NOTE, "cache", f"{folder} is not writable", advice)
    free = shutil.disk_usage(existing).free
    fact = f"{folder}, {free / GIB:.1f} GiB free"
    return Check(OK, "cache", fact) if free >= RELEASE_BYTES else Check(NOTE, "cache", fact, advice)


def _optional(package: str, extra: str, use: str) -> Check:
    try:
        return Check(OK, package, metadata.version(package))
    except metadata.PackageNotFoundError:
        return Check(
            NOTE, package, f"not installed; it is for {use}", f"pip install '.[{extra}]' in layoutfuzz's clone"
        )


def _gpus() -> Check:
    from layoutfuzz.engines import gpu

    instead = "The emulator stands in, for every target."
    reasons = {gpu.why_no_gpu(target) for target in TARGETS.values()}
    if None not in reasons:
        return Check(NOTE, "GPU", f"none can be used: {max(map(str, reasons), key=len)}", instead)
    try:
        with gpu.start_server() as server:
            devices = gpu.list_devices(server.address)
    except ToolError as error:
        return Check(NOTE, "GPU", f"none can be used: {error}", instead)
    fact = ", ".join(f"{device.name} ({device.architecture})" for device in devices) or "torch finds none"
    if any(device.architecture in TARGETS for device in devices):
        return Check(OK, "GPU", fact)
    return Check(NOTE, "GPU", fact + ", which is no target" * bool(devices), instead)


def _capacity() -> Check:
    cores, memory = default_jobs(), os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for limit in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(limit).read_text()))
    fact = f"{cores} core{'s' * (cores != 1)}, {memory / GIB:.1f} GiB of memory"
    if cores * JOB_BYTES <= memory:
        return Check(OK, "capacity", fact)
    return Check(
        NOTE, "capacity", fact, f"Memory is short for a job on each core; use --jobs {memory // JOB_BYTES or 1}."
    )
