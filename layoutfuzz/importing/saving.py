"""From imported cases to corpus entries."""

import json
from pathlib import Path

from layoutfuzz.errors import BadInput
from layoutfuzz.importing.harvest import Harvest
from layoutfuzz.serial import to_json
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Entry, Status


def save_imported(found: Harvest, folder: Path) -> tuple[int, list[str]]:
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
