"""`layoutfuzz import`."""

import shlex
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import complain
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput
from layoutfuzz.text import counted


@click.command("import")
@options.paths
@click.option(
    "--corpus", "folder", type=options.FOLDER, default="corpus", show_default=True, help="Where the cases go."
)
@click.option("--target", metavar="T", help="Use this target, not each module's own.")
def import_cases(paths: tuple[Path, ...], folder: Path, target: str | None) -> ExitStatus:
    """Make cases for replay from the layouts of TTGIR files, or of a Triton cache folder.

    Each conversion, shared access, reduction and scan becomes a case. What is left out is listed, with the reason.
    """
    from layoutfuzz.importing.harvest import SUFFIX, harvest
    from layoutfuzz.importing.saving import save_imported
    from layoutfuzz.report.terminal import Terminal
    from layoutfuzz.targets import find_target

    found, terminal = harvest(paths, None if target is None else find_target(target)), Terminal()
    complain(*found.problems)
    if not found.files:
        if found.problems:
            return ExitStatus.BAD_INPUT
        raise BadInput(f"there is no {SUFFIX} file in {', '.join(map(str, paths))}")
    terminal.say(f"Read {counted(found.files, 'file')}.")
    kinds = Counter(f"{case.operations[0]} on {on.name}" for on, case in found.cases)
    _list(terminal.say, f"{counted(len(found.cases), 'case')} from {counted(found.taken, 'operation')}", kinds)
    _list(terminal.say, "Taken in another form", found.changed)
    _list(terminal.say, f"Left out, {counted(found.left_out.total(), 'operation')}", found.left_out)
    if not found.cases:
        reason = "every operation was left out" if found.left_out else "there is no operation on layouts to check"
        complain(f"nothing was imported: {reason}")
        return ExitStatus.first_of(bad=found.problems, error=True)
    added, damaged = save_imported(found, folder)
    complain(*damaged)
    terminal.say(f"Added {added} to {folder}; {len(found.cases) - added} already there.", "bold")
    if found.left_out:
        share = f"{found.left_out.total()} of {counted(found.operations, 'operation')} on layouts"
        terminal.say(f"Left out {share}, in {len(found.incomplete)} of {counted(found.files, 'file')}.", "yellow")
    terminal.say("Arithmetic, global accesses and control flow are never imported, so no kernel is checked whole.")
    terminal.say("To check whole kernels: layoutfuzz emulate --target T --against interpreter SCRIPT")
    terminal.say(f"To check these cases: layoutfuzz replay {shlex.quote(str(folder))}")
    return ExitStatus.first_of(bad=found.problems or damaged)


def _list(say: Callable[[str], None], title: str, counts: Counter[str]) -> None:
    if counts:
        say(f"{title}:")
    for text, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        say(f"{count:>7}  {text}")
