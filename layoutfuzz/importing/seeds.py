"""The cases that `run --near` varies: those of TTGIR files, of cache folders and of corpus entries."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from layoutfuzz.case import Case
from layoutfuzz.errors import BadInput, Invalid
from layoutfuzz.importing.harvest import harvest, ttgir_files
from layoutfuzz.store import corpus
from layoutfuzz.targets import Target

_OF_AN_ENTRY = (corpus.CASE_FILE, corpus.REPRO_FILE, corpus.REPORT_FILE)


class Seeds(NamedTuple):
    cases: tuple[Case, ...]  # distinct, never none, and in an order that no file's name affects
    left_out: dict[str, int]  # by reason, the commonest first
    problems: list[str]  # one line for each file that could not be read


def load_seeds(paths: Sequence[Path], target: Target) -> Seeds:
    """Whatever suits `target`, whichever target it was made for. Raises BadInput if nothing does."""
    entries = [path for path in paths if path.is_dir() or path.suffix == ".json" or path.name in _OF_AN_ENTRY]
    problems: list[str] = []
    named = [path for path in paths if path not in entries]
    inside = [file for path in entries if path.is_dir() for file in ttgir_files(path, problems)]
    # An entry's own IR would only repeat its case, with the layouts of our checks thrown in.
    found = harvest([*named, *(file for file in inside if not file.with_name(corpus.CASE_FILE).exists())], target)
    loaded = corpus.load(file for path in entries for file in _case_files(path))
    cases, left_out = {case for _, case in found.cases}, Counter(found.left_out)
    for saved in loaded.entries:
        try:
            saved.entry.case.check_target(target)
        except Invalid as error:
            left_out[f"corpus entry: {error}"] += 1
        else:
            cases.add(saved.entry.case)
    problems += found.problems + loaded.problems
    if not cases:
        reasons = [*problems, *(reason for reason, _ in left_out.most_common()), "no TTGIR or corpus entry is there"]
        raise BadInput(f"nothing in {', '.join(map(str, paths))} gives a case for {target.name}: {reasons[0]}")
    return Seeds(tuple(sorted(cases, key=repr)), dict(left_out.most_common()), problems)


def _case_files(path: Path) -> list[Path]:
    """The corpus would take a cache folder with a kernel named `kernel` for an entry that has lost its case."""
    if not path.is_dir():
        return [path]
    files = sorted(path.rglob(corpus.CASE_FILE))
    return [file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts)]
