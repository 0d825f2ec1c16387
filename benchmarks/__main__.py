"""Prints the figures of docs/evaluation.md."""

import os
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

import click

from benchmarks import footprint, guidance, interpreter, known_bugs, plain_bugs, throughput
from benchmarks.measuring import Setting

PARTS = (
    "throughput",
    "scaling",
    "start-up",
    "bugs",
    "plain-bugs",
    "guidance",
    "memory",
    "kernels",
    "driver",
    "interpreter",
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--target", default="sm90", show_default=True)
@click.option("--triton", metavar="VERSION|DIR", help="For all but `bugs`.  [default: the installed one]")
@click.option("--engine", default="auto", show_default=True, type=click.Choice(["auto", "emulator", "gpu"]))
@click.option("--jobs", type=click.IntRange(1), default=len(os.sched_getaffinity(0)), show_default=True)
@click.option("--release", "releases", type=(str, str), multiple=True, metavar="VERSION DIR", help="Where one is.")
@click.option("--seed", type=int, default=1, show_default=True, help="The first seed.")
@click.option(
    "--released",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="For `bugs`: a checkout of layoutfuzz 0.1.0, to measure beside this one.",
)
@click.option("--core-seconds", type=click.IntRange(1), help=f"For `guidance`.  [default: {guidance.CORE_SECONDS}]")
@click.option("--cases", type=click.IntRange(1), help=f"For `interpreter`.  [default: {interpreter.CASES}]")
def main(
    parts: tuple[str, ...],
    target: str,
    triton: str | None,
    engine: str,
    jobs: int,
    releases: tuple[tuple[str, str], ...],
    seed: int,
    released: Path | None,
    core_seconds: int | None,
    cases: int | None,
) -> None:
    """With no PARTS, all of them. The machine should be otherwise idle."""
    if released and not (released / "layoutfuzz" / "__main__.py").is_file():
        raise click.BadParameter(f"{released} holds no layoutfuzz", param_hint="--released")
    measures: dict[str, Callable[[Setting], Iterator[tuple[str, str]]]] = {
        "throughput": throughput.figures,
        "scaling": throughput.scaling,
        "start-up": footprint.start_up,
        "bugs": lambda setting: known_bugs.figures(setting, dict(releases), released),
        "plain-bugs": lambda setting: plain_bugs.figures(setting, dict(releases)),
        "guidance": lambda setting: guidance.figures(setting, core_seconds),
        "memory": footprint.memory,
        "kernels": lambda setting: import_module("benchmarks.kernels").figures(setting),  # it needs torch
        "driver": lambda setting: import_module("benchmarks.driver").figures(setting),  # it needs Ray
        "interpreter": lambda setting: interpreter.figures(setting, cases),
    }
    for part in parts or PARTS:
        for name, figure in measures[part](Setting(target, triton, engine, jobs, seed)):
            click.echo(f"{name:<60}{figure}")


if __name__ == "__main__":
    main()
