"""Options that several commands share."""

import math
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from layoutfuzz.campaign.settings import MAX_JOBS, default_jobs

F = TypeVar("F", bound=Callable[..., Any])
FOLDER = click.Path(file_okay=False, path_type=Path)
_UNITS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_PART = rf"(\d+\.?\d*|\.\d+)\s*({'|'.join(sorted(_UNITS, key=len, reverse=True))})\s*"


def parse_duration(text: str) -> float:
    plain = text.strip().lower()
    plain += "s" * bool(re.fullmatch(r"[\d.]+", plain))
    if re.fullmatch(f"(?:{_PART})+", plain):
        seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, plain))
        if 0 < seconds < math.inf:
            return seconds
    raise click.BadParameter(f"{text!r} is not a duration above zero, such as 90s, 5m or 1h30m")


def duration(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    return None if text is None else parse_duration(text)


def _report_file(_: click.Context, __: click.Parameter, path: Path | None) -> Path | None:
    """Checked now, so that a long run does not end with nowhere to write."""
    if path:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise click.BadParameter(f"cannot make the folder {path.parent}: {error.strerror}") from None
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise click.BadParameter(f"{path} is not writable")
    return path


def report_file(flag: str, name: str, help: str) -> Callable[[F], F]:
    return click.option(flag, name, type=click.Path(dir_okay=False, path_type=Path), callback=_report_file, help=help)


def listed(text: str | None) -> tuple[str, ...]:
    """The names in an option such as `--ops convert,reduce`."""
    return tuple((text or "").replace(",", " ").split())


def _together(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


paths = click.argument(
    "paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(exists=True, path_type=Path)
)
triton = click.option(
    "--triton",
    metavar="VERSION|DIR",
    help="A release, installed once into your cache, or a folder with a build.  [default: the installed one]",
)
no_run = click.option("--no-run", is_flag=True, help="Draw the layouts only, and run nothing.")
entry_target = click.option("--target", metavar="T", help="Use this target, not each entry's own.")
workers = _together(
    click.option(
        "--engine",
        type=click.Choice(["auto", "gpu", "emulator", "compile"], case_sensitive=False),
        default="auto",
        show_default=True,
        help="auto is the emulator, joined by a GPU that matches the target.",
    ),
    click.option(
        "--jobs",
        "-j",
        metavar="N",
        type=click.IntRange(1, MAX_JOBS),
        default=default_jobs,
        help="Cases to check at once.  [default: one for each core]",
    ),
)
reports = _together(
    click.option("--ignore-known", is_flag=True, help="Disregard every record: any failure is new."),
    report_file("--json", "json_file", "Write the result as JSON."),
    report_file("--junit", "junit_file", "Write the result as JUnit XML."),
    report_file("--html", "html_file", "Write the result as one page, with pictures."),
)
