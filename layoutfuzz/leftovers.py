"""Temporary files that a killed run leaves behind. A lock, which dies with its holder, tells them from those in use."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

WRITING, REMOVING = ".writing-", ".removing-"
_SCRATCH_PREFIX = "layoutfuzz-"
_SCRATCH_MARK = ".layoutfuzz-scratch"  # a user's own folder may have such a name too


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[bool]:
    """Whether the lock was had. Some network file systems lock no folder."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        had = False
        with suppress(OSError):
            fcntl.flock(descriptor, how)
            had = True
        yield had
    finally:
        os.close(descriptor)


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def staging(folder: Path, prefix: str = WRITING) -> Iterator[Path]:
    """A free name in `folder`. Whatever has that name at the end is deleted."""
    path = folder / f"{prefix}{token_hex(4)}"
    with _locked(folder, fcntl.LOCK_SH):
        try:
            yield path
        finally:
            _delete(path)


def write_whole(path: Path, text: str) -> None:
    """The file has either all of its new text or all of its old."""
    with staging(path.parent) as draft:
        with draft.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)


def clear_staging(corpus: Path) -> None:
    """In the corpus and in its entries."""
    for prefix in (WRITING, REMOVING):
        for path in [*corpus.glob(f"{prefix}*"), *corpus.glob(f"*/{prefix}*")]:
            with suppress(OSError), _locked(path.parent, fcntl.LOCK_EX | fcntl.LOCK_NB) as unused:
                if unused:
                    _delete(path)


@contextmanager
def scratch_folder() -> Iterator[str]:
    """A temporary folder. Those that dead processes have left are cleared first."""
    for mark in Path(tempfile.gettempdir()).glob(f"{_SCRATCH_PREFIX}*/{_SCRATCH_MARK}"):
        with suppress(OSError), _locked(mark.parent, fcntl.LOCK_EX | fcntl.LOCK_NB) as unused:
            if unused:
                shutil.rmtree(mark.parent)
    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, ignore_cleanup_errors=True) as folder,
        _locked(Path(folder), fcntl.LOCK_SH),
    ):
        Path(folder, _SCRATCH_MARK).touch()
        yield folder
