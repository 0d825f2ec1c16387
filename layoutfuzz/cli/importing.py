"""`layoutfuzz import`."""

import json
import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from layoutfuzz.cli.output import complain
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput
from layoutfuzz.importing.harvest import SUFFIX, Harvest, harvest
from layoutfuzz.report.plain import counted
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.serial import to_json
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Entry, Status
from layoutfuzz.targets import find_target


def import_cases(*, paths: Sequence[Path], folder: Path, target: str | None) -> ExitStatus:
    found, terminal = harvest(paths, None if target is None else find_target(target)), Terminal()
    complain(*found.problems)
    if not found.files:
        if found.problems:
            return ExitStatus.BAD_INPUT
        raise BadInput(f"there is no {SUFFIX} file in {', '.join(map(str, paths))}")
    terminal.say(f"Read {counted(found.files, 'file')}.")
    kinds = Counter(f"{case.operations[0]} on {on.name}" for on, case in found.cases)
    _list(terminal, f"{counted(len(found.cases), 'case')} from {counted(found.taken, 'operation')}", kinds)
    _list(terminal, "Taken in another form", found.changed)
    _list(terminal, f"Left out, {counted(found.left_out.total(), 'operation')}", found.left_out)
    if not found.cases:
        reason = "every operation was left out" if found.left_out else "there is no operation on layouts to check"
        complain(f"nothing was imported: {reason}")
        return ExitStatus.first_of(bad=found.problems, error=True)
    added, damaged = _save(found, folder)
    complain(*damaged)
    terminal.say(f"Added {added} to {folder}; {len(found.cases) - added} already there.", "bold")
    terminal.say(f"To check them: layoutfuzz replay {shlex.quote(str(folder))}")
    return ExitStatus.first_of(bad=found.problems or damaged)


def _save(found: Harvest, folder: Path) -> tuple[int, list[str]]:
    """How many entries were new, and what is wrong with those that were there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = set(corpus.ids_in_names(folder))
    except OSError as error:
        raise BadInput(f"cannot use the corpus folder {folder}: {error.strerror}") from None
    own = corpus.load([folder], evaluate=False)
    present = {(name, saved.entry.case) for saved in own.entries for name in saved.entry.targets}
    new = {(on, case): origin for (on, case), origin in found.cases.items() if (on.name, case) not in present}
    for (on, case), origin in new.items():
        # From the case alone, so that the same layouts get the same id from any file, on any machine.
        identifier = corpus.new_id(f"{on.name} {json.dumps(to_json(case))}", taken)
        taken.add(identifier)
        notes = "; ".join([f"Imported from {origin.operation} in {origin.file.name}", *origin.changes])
        corpus.add(folder, Entry(identifier, Status.OPEN, case, notes=notes, target=on.name))
    return len(new), own.problems


def _list(terminal: Terminal, title: str, counts: Counter[str]) -> None:
    if counts:
        terminal.say(f"{title}:")
    for text, count in sorted(counts.items(), key=lambda item: (-item[1], item[0])):
        terminal.say(f"{count:>7}  {text}")
