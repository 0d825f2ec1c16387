"""Errors and report files, alike for every command."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from layoutfuzz.errors import ToolError
from layoutfuzz.report.junit import junit_text
from layoutfuzz.report.plain import one_line
from layoutfuzz.report.summary import Summary
from layoutfuzz.store import corpus


def complain(*problems: str | None) -> None:
    for problem in filter(None, problems):
        click.echo(f"layoutfuzz: {one_line(problem)}", err=True)


def load_entries(paths: Sequence[Path]) -> corpus.Loaded:
    """A damaged entry is reported, and the rest are still used."""
    loaded = corpus.load(paths)
    complain(*loaded.problems)
    return loaded


def nothing_in(paths: Sequence[Path]) -> str:
    return f"nothing was checked: there is no {corpus.CASE_FILE} in {', '.join(map(str, paths))}"


def write_text(path: Path, text: str) -> None:
    try:
        path.write_text(text, "utf-8")
    except OSError as error:
        raise ToolError(f"cannot write {path}: {error.strerror}") from None


def write_reports(summary: Summary, json_file: Path | None, junit_file: Path | None) -> None:
    if json_file:
        write_text(json_file, json.dumps(summary, indent=2) + "\n")
    if junit_file:
        write_text(junit_file, junit_text(summary))
