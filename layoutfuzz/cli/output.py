"""Errors and files, alike for every command."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.text import one_line

if TYPE_CHECKING:
    from layoutfuzz.store.corpus import Loaded


def require_linux() -> None:
    if sys.platform != "linux":
        raise ToolError("Triton exists only for Linux; run layoutfuzz there, or in WSL or a Linux container")


def complain(*problems: str | None) -> None:
    for problem in filter(None, problems):
        click.echo(f"layoutfuzz: {one_line(problem)}", err=True)


def load_entries(paths: Sequence[Path]) -> "Loaded":
    """A damaged entry is reported, and the rest are still used."""
    from layoutfuzz.store.corpus import load

    loaded = load(paths)
    complain(*loaded.problems)
    return loaded


def load_some_entries(paths: Sequence[Path]) -> "Loaded":
    from layoutfuzz.store.corpus import nothing_in

    loaded = load_entries(paths)
    if not loaded.entries and not loaded.problems:
        raise BadInput(nothing_in(paths))
    return loaded


def write_text(path: Path, text: str) -> None:
    from layoutfuzz.leftovers import write_whole  # here, since it needs Linux and `--help` does not

    try:
        if path.is_symlink() or (path.exists() and not (path.is_file() and os.access(path.parent, os.W_OK))):
            path.write_text(text, "utf-8")  # such as /dev/stdout, which cannot be replaced
        else:
            write_whole(path, text)
    except OSError as error:
        raise ToolError(f"cannot write {path}: {error.strerror}") from None


def json_text(data: object) -> str:
    return json.dumps(data, indent=2) + "\n"


class Reports:
    """Writes the files of a command that has a verdict. One that fails costs neither the others nor the verdict."""

    def __init__(self) -> None:
        self.failed = False

    def write(self, path: Path | None, text: Callable[[], str]) -> None:
        try:
            if path:
                write_text(path, text())
        except ToolError as error:
            complain(str(error))
            self.failed = True
        except Exception as error:  # a page runs findings again and draws them, and any of that may fail
            complain(f"cannot write {path}: {error!r}")
            self.failed = True
