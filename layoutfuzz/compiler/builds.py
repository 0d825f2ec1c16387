"""Finding, installing and naming the builds of Triton."""

import base64
import csv
import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import PathDistribution
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from packaging.version import Version

from layoutfuzz.errors import BadInput, ToolError

RELEASES = ("3.6.0", "3.7.0", "3.7.1", "3.8.0", "3.9.0")  # those that `bisect` tries; newer ones work as well
_RELEASE = re.compile(r"\d+\.\d+\.\d+")


@dataclass(frozen=True)
class Build:
    name: str  # "3.9.0" for a release, else "3.9.0+<hash of its files>"
    path: str  # of the `triton` package


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "layoutfuzz"


def is_version(wanted: str) -> bool:
    return bool(re.fullmatch(r"\d+\.\d+(\.\d+)?", wanted))


def locate(wanted: str | None, say: Callable[[str], None]) -> Path | None:
    """The folder that holds the `triton` package asked for by `--triton`. None leaves the choice to Python."""
    if wanted is None:
        return None
    if not is_version(wanted):
        return _folder_with_triton(Path(os.path.expanduser(wanted)))
    version = wanted if _RELEASE.fullmatch(wanted) else f"{wanted}.0"
    if Version(version) < Version(RELEASES[0]):
        raise BadInput(f"Triton {version} is too old; layoutfuzz needs {RELEASES[0]} or later")
    return release_at_hand(version) or _install(version, say)


def import_triton(folder: str | None) -> ModuleType:
    """From a folder that `locate` gave. A process can have only one Triton."""
    if folder:
        sys.path.insert(0, folder)
        # Without this Triton asks the installed package which backends there are.
        if not any(Path(folder).glob("triton*-info")):
            os.environ["TRITON_BACKENDS_IN_TREE"] = "1"
    try:
        triton = import_module("triton")
        import_module("triton.experimental.gluon.language")
    except Exception as error:
        where = f"from {folder}" if folder else "here"
        raise ToolError(f"cannot import Triton {where} ({error}); install it, or pass --triton VERSION") from None
    return triton


def release_at_hand(version: str) -> Path | None:
    """The folder that holds a release, if it is the installed Triton or in the cache."""
    if (spec := find_spec("triton")) and spec.origin:
        package = Path(spec.origin).parent
        if (package.parent / f"triton-{version}.dist-info").is_dir() and build_name(package, version) == version:
            return package.parent
    return _home(version) if _home(version).is_dir() else None


def _home(version: str) -> Path:
    return cache_folder() / f"triton-{version}-{sys.implementation.cache_tag}"


def _folder_with_triton(path: Path) -> Path:
    for folder in (path, path / "python", path.resolve().parent if path.resolve().name == "triton" else path):
        if (folder / "triton" / "__init__.py").is_file():
            return folder.resolve()
    raise BadInput(f"{path} is neither a Triton version, such as {RELEASES[-1]}, nor a folder with the triton package")


def _install(version: str, say: Callable[[str], None]) -> Path:
    home = _home(version)
    say(f"Installing Triton {version} into {home} (once; outside the time budget)")
    try:
        home.parent.mkdir(parents=True, exist_ok=True)
        with _alone_in(home.parent), tempfile.TemporaryDirectory(dir=home.parent, prefix=".installing-") as staging:
            if home.is_dir():
                return home
            for left in set(home.parent.glob(".installing-*")) - {Path(staging)}:
                shutil.rmtree(left, ignore_errors=True)  # by an install that was killed
            target = Path(staging) / "target"
            options = ["--quiet", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check", "--target"]
            command = [sys.executable, "-m", "pip", "install", *options, str(target), f"triton=={version}"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                reason = (done.stderr.strip().splitlines() or ["pip failed"])[-1]
                raise ToolError(f"cannot install Triton {version}: {reason}")
            target.rename(home)
    except OSError as error:
        # Another run may have got there first.
        if not home.is_dir():
            raise ToolError(f"cannot install Triton {version} into {home}: {error.strerror}") from None
    return home


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """A cluster's workers all want a release at the same moment, and one download will do."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems lock no folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def build_name(package: Path, version: str) -> str:
    """A release is a published wheel whose files are all as its RECORD says."""
    version = version.partition("+")[0]
    digests = _digests(package)
    if _RELEASE.fullmatch(version) and digests == _published_digests(package.parent, version):
        return version
    return f"{version}+{hashlib.sha256(json.dumps(digests, sort_keys=True).encode()).hexdigest()[:10]}"


def _published_digests(folder: Path, version: str) -> dict[str, str] | None:
    wheel = PathDistribution(folder / f"triton-{version}.dist-info")
    # A wheel built from source is tagged `linux`; only the release process makes it `manylinux`.
    if "manylinux" not in (wheel.read_text("WHEEL") or ""):
        return None
    rows = csv.reader((wheel.read_text("RECORD") or "").splitlines())
    return {row[0]: row[1] for row in rows if len(row) > 1 and row[0].startswith("triton/") and row[1]}


def _digests(package: Path) -> dict[str, str]:
    """As RECORD writes them. They take a second to compute, so they are kept while no file changes."""
    files: dict[str, Path] = {}
    for folder, subfolders, names in os.walk(package, followlinks=True):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        paths = (Path(folder, name) for name in sorted(names))
        files |= {f"triton/{path.relative_to(package)}": path for path in paths if path.is_file()}
    stamps = [(str(path), (status := path.stat()).st_size, status.st_ctime_ns) for path in files.values()]
    kept = cache_folder() / "digests" / f"{hashlib.sha256(repr(stamps).encode()).hexdigest()[:32]}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(kept.read_text()))
    digests = {name: _digest(path) for name, path in files.items()}
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(digests))
    return digests


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256=" + base64.urlsafe_b64encode(hashlib.file_digest(file, "sha256").digest()).decode().rstrip("=")


def identify(path: str, version: str, wanted: Path | None) -> Build:
    """Names the Triton that a worker has loaded, once it is known to be the one asked for."""
    if wanted is not None and Path(path).resolve() != (wanted / "triton").resolve():
        raise ToolError(f"asked for the Triton in {wanted}, but Python loaded {path}")
    if Version(Version(version).base_version) < Version(RELEASES[0]):
        raise ToolError(f"the Triton in {path} is {version}; layoutfuzz needs {RELEASES[0]} or later, see --triton")
    return Build(build_name(Path(path), version), path)
