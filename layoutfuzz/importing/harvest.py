"""The cases in TTGIR files and Triton cache folders, with an account of every operation that gave none."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from layoutfuzz.case import Case
from layoutfuzz.errors import BadInput
from layoutfuzz.importing.importers import IMPORTERS, Imported
from layoutfuzz.importing.limits import MAX_FILE_BYTES
from layoutfuzz.importing.ttgir import Details, Operation, read_operations
from layoutfuzz.targets import TARGETS, Target

SUFFIX = ".ttgir"


@dataclass(frozen=True)
class Origin:
    """Where a case was first met."""

    file: Path
    operation: str
    changes: tuple[str, ...]


@dataclass
class Harvest:
    cases: dict[tuple[Target, Case], Origin] = field(default_factory=dict)
    files: int = 0  # that were read
    taken: int = 0  # operations, of which several may give one case
    changed: Counter[str] = field(default_factory=Counter)  # those of them that were taken in another form
    left_out: Counter[str] = field(default_factory=Counter)
    incomplete: set[Path] = field(default_factory=set)  # the files of which something was left out
    problems: list[str] = field(default_factory=list)  # one line for each file that could not be read

    @property
    def operations(self) -> int:
        """Those on layouts. Arithmetic, global accesses and control flow are never imported, and are not counted."""
        return self.taken + self.left_out.total()

    def add_file(self, file: Path, target: Target | None) -> None:
        try:
            self.add_text(_read(file), file, target)
        except BadInput as error:
            self.problems.append(f"{file}: {error}")

    def add_text(self, text: str, file: Path, target: Target | None) -> None:
        """For `target`, or else for that of each module."""
        for operation in read_operations(text, frozenset(IMPORTERS)):
            try:
                on, (case, changes) = _import(operation, target)
            except BadInput as error:
                self.left_out[f"{operation.name}: {error}"] += 1
                self.incomplete.add(file)
            else:
                self.cases.setdefault((on, case), Origin(file, operation.name, changes))
                self.changed.update(f"{operation.name}: {change}" for change in changes)
                self.taken += 1
        self.files += 1


def harvest(paths: Iterable[Path], target: Target | None = None) -> Harvest:
    found = Harvest()
    for file in {file.resolve(): file for path in paths for file in ttgir_files(path, found.problems)}.values():
        found.add_file(file, target)
    return found


def ttgir_files(path: Path, problems: list[str]) -> Iterator[Path]:
    """A file is taken whatever its name. In a folder, hidden or not, only the name tells TTGIR from the rest."""
    if not path.is_dir():
        yield path
        return
    for folder, subfolders, names in os.walk(path, onerror=lambda e: problems.append(f"{e.filename}: {e.strerror}")):
        subfolders.sort()
        files = (Path(folder, name) for name in sorted(names) if name.lower().endswith(SUFFIX))
        yield from filter(Path.is_file, files)


def _read(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            raw = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise BadInput(str(error.strerror)) from None
    if len(raw) > MAX_FILE_BYTES:
        raise BadInput(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    # Only names and comments can be other than ASCII, and neither is used.
    text = raw.decode("utf-16" if raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig", "replace")
    if "\0" in text:
        raise BadInput("the file is not text, so it is not TTGIR")
    text = re.sub(r"\x1b\[[0-9;]*m", "", text)  # the colours of a dump that a terminal's log has kept
    return text.replace("\r", "\n") if "\n" not in text else text


def _import(operation: Operation, target: Target | None) -> tuple[Target, Imported]:
    if operation.details is None:
        raise BadInput("only conversions, shared accesses, reductions and scans are imported")
    if isinstance(operation.details, BadInput):
        raise operation.details
    if target is None and operation.target is None:
        raise BadInput("the module names no target; give one with --target")
    if not (on := target or TARGETS.get(operation.target or "")):
        raise BadInput(f"layoutfuzz has no target {operation.target}; give a similar one with --target")
    return on, _imported(operation.name, operation.details, on)


@lru_cache(maxsize=4096)
def _imported(name: str, details: Details, target: Target) -> Imported:
    """The kernels of one cache have most of their operations in common."""
    return IMPORTERS[name](details, target)
