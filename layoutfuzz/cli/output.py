"""Errors and files, alike for every command."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.report.plain import one_line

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
    try:
        path.write_text(text, "utf-8")
    except OSError as error:
        raise ToolError(f"cannot write {path}: {error.strerror}") from None


def write_json(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, indent=2) + "\n")
