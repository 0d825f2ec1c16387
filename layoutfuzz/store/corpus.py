"""Folders of entries. An entry appears, changes and goes in one step, so that none is ever seen half written."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from secrets import token_hex

from layoutfuzz.errors import BadInput, Invalid, ToolError
from layoutfuzz.store.entry import Entry, read_entry
from layoutfuzz.store.report import report_text

CASE_FILE, REPRO_FILE, REPORT_FILE, TTGIR_FILE = "case.json", "repro.py", "report.md", "kernel.ttgir"


@dataclass(frozen=True)
class Saved:
    entry: Entry
    file: Path

    @property
    def path(self) -> Path:
        return self.file.parent if self.file.name == CASE_FILE else self.file


@dataclass
class Loaded:
    entries: list[Saved] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # one line for each damaged entry


def shipped_folder() -> Path:
    return Path(import_module("layoutfuzz.corpus").__path__[0]).resolve()


def load(paths: Iterable[Path], *, evaluate: bool = True) -> Loaded:
    """Each path is an entry, its `case.json`, or a folder of them. `evaluate` runs the reference too, as a check."""
    loaded = Loaded()
    for file in {file.resolve(): file for path in paths for file in _case_files(path)}.values():
        try:
            entry = read_entry(file)
            if evaluate:
                entry.case.rounds  # noqa: B018
        except Invalid as error:
            loaded.problems.append(f"{file}: {error.inside('case')}")
        except BadInput as error:
            loaded.problems.append(str(error))
        else:
            loaded.entries.append(Saved(entry, file))
    return loaded


def _case_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path.with_name(CASE_FILE) if path.name in (REPRO_FILE, REPORT_FILE, TTGIR_FILE) else path
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "__pycache__")
        # A folder that has lost its case.json is a damaged entry.
        if {CASE_FILE, REPRO_FILE, TTGIR_FILE}.intersection(names):
            yield Path(folder, CASE_FILE)


def ids_in_names(corpus: Path) -> list[str]:
    """A damaged entry has no id that can be read, but its folder is in the way all the same."""
    return [path.name.rpartition("-")[2] for path in corpus.iterdir()]


def new_id(content: str, taken: Iterable[str]) -> str:
    used = set(taken)
    while (digest := hashlib.sha256(content.encode()).hexdigest()[:8]) in used:
        content += "+"
    return digest


def folder_name(entry: Entry) -> str:
    layouts = [layout.tag for step in entry.case.all_steps if (layout := getattr(step, "layout", None))]
    family = next((tag for tag in layouts if tag not in ("blocked", "linear")), layouts[0] if layouts else "plain")
    if not entry.finding:
        return "-".join([entry.case.operations[0], family, *entry.targets[:1], entry.id])
    return "-".join([entry.finding.kind, entry.finding.op, family if entry.finding.shrunk else "unshrunk", entry.id])


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ToolError(f"cannot write {path}: {error.strerror}") from None


def _write(path: Path, text: str) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())


def _files(entry: Entry, repro: str, ttgir: str | None) -> dict[str, str]:
    """`case.json` is last, so that it never describes files that are yet to come."""
    files = {} if ttgir is None else {REPRO_FILE: repro, TTGIR_FILE: ttgir}
    report = {REPORT_FILE: report_text(entry, repro)} if entry.finding or repro else {}
    return files | report | {CASE_FILE: entry.to_text()}


def add(corpus: Path, entry: Entry, repro: str = "", ttgir: str | None = None) -> Saved:
    folder, staging = corpus / folder_name(entry), corpus / f".writing-{token_hex(4)}"
    with _writing(folder):
        staging.mkdir(parents=True)
        for name, text in _files(entry, repro, ttgir).items():
            _write(staging / name, text)
        try:
            staging.rename(folder)
        except OSError:
            # A run beside this one, with the same seed, has saved the same finding.
            shutil.rmtree(staging)
            if not folder.is_dir():
                raise
    return Saved(entry, folder / CASE_FILE)


def remove(saved: Saved) -> None:
    hidden = saved.path.with_name(f".removing-{token_hex(4)}")
    with _writing(saved.path):
        if saved.path.exists():
            shutil.rmtree(saved.path.rename(hidden))


def update(saved: Saved, entry: Entry, repro: str | None = None, ttgir: str | None = None) -> Saved:
    """A new reproducer comes with new IR; without them, those in the folder stay."""
    folder = saved.file.parent
    with _writing(saved.path):
        if saved.file.name != CASE_FILE:
            files = {saved.file.name: entry.to_text()}
        else:
            kept = folder / REPRO_FILE
            files = _files(entry, repro or (kept.read_text("utf-8", "replace") if kept.exists() else ""), ttgir)
        for name, text in files.items():
            staging = folder / f".writing-{token_hex(4)}"
            _write(staging, text)
            staging.replace(folder / name)
    return Saved(entry, saved.file)
