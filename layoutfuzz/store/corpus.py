"""Folders of entries. An entry appears, changes and goes in one step, so that none is ever seen half written."""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from layoutfuzz.errors import BadInput, Invalid, ToolError
from layoutfuzz.leftovers import REMOVING, clear_staging, staging, write_whole
from layoutfuzz.program.language import Language
from layoutfuzz.store.entry import Entry, read_entry
from layoutfuzz.store.report import report_text

CASE_FILE, REPRO_FILE, REPORT_FILE = "case.json", "repro.py", "report.md"
IR_FILES = {Language.GLUON: "kernel.ttgir", Language.TRITON: "kernel.ttir"}
PYTEST_FILE, LIT_FILE = "test_kernel.py", "crash.mlir"
_FROM_THE_CASE = REPRO_FILE, PYTEST_FILE, LIT_FILE, *IR_FILES.values()
_ENTRY_FILES = CASE_FILE, REPORT_FILE, *_FROM_THE_CASE
Files = dict[str, str]  # their text by their name; an empty one is not written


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
            # A run beside this one may have just replaced the entry.
            loaded.problems += [str(error)] * file.parent.exists()
        else:
            loaded.entries.append(Saved(entry, file))
    return loaded


def with_shipped(own: list[Saved]) -> list[Saved]:
    """A user's copy of a shipped entry stands in its place."""
    ids = {saved.entry.id for saved in own}
    return own + [saved for saved in load([shipped_folder()], evaluate=False).entries if saved.entry.id not in ids]


def nothing_in(paths: Iterable[Path]) -> str:
    return f"there is no {CASE_FILE} in {', '.join(map(str, paths))}"


def _case_files(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path.with_name(CASE_FILE) if path.name in _ENTRY_FILES[1:] else path
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and name != "__pycache__")
        # A folder that has lost its case.json is a damaged entry.
        if {CASE_FILE, REPRO_FILE, *IR_FILES.values()}.intersection(names):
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


def _with_report(entry: Entry, files: Files) -> Files:
    """`case.json` is last, so that it never describes files that are yet to come."""
    files, repro = {name: text for name, text in files.items() if text}, files.get(REPRO_FILE, "")
    tests = [name for name in (PYTEST_FILE, LIT_FILE) if name in files]
    report = {REPORT_FILE: report_text(entry, repro, tests)} if entry.finding or repro else {}
    return files | report | {CASE_FILE: entry.to_text()}


def make_folder(corpus: Path) -> None:
    try:
        corpus.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"cannot make the corpus folder {corpus}: {error.strerror}") from None
    if not os.access(corpus, os.W_OK):
        raise BadInput(f"the corpus folder {corpus} is not writable; choose another")
    clear_staging(corpus)


def add(corpus: Path, entry: Entry, files: Files | None = None) -> Saved:
    return _publish(corpus / folder_name(entry), entry, _with_report(entry, files or {}))


def files_of(saved: Saved, names: Iterable[str] = _FROM_THE_CASE) -> Files:
    beside = (saved.path / name for name in names)
    return {file.name: file.read_text("utf-8", "replace") for file in beside if file.is_file()}


def place_in(corpus: Path, saved: Saved) -> Path:
    name = saved.path.name
    return corpus / (name if name.endswith(saved.entry.id) else f"{saved.path.stem}-{saved.entry.id}")


def copy(saved: Saved, corpus: Path, over: Saved | None = None) -> Saved:
    """`over` is an earlier form of the entry, which gives way."""
    if over and over.path == place_in(corpus, saved):
        return update(over, saved.entry, files_of(saved) or None)
    files = files_of(saved, _ENTRY_FILES[1:])
    copied = _publish(place_in(corpus, saved), saved.entry, files | {CASE_FILE: saved.entry.to_text()})
    if over:
        remove(over)
    return copied


def _publish(folder: Path, entry: Entry, files: Files) -> Saved:
    with _writing(folder):
        folder.parent.mkdir(parents=True, exist_ok=True)
        with staging(folder.parent) as draft:
            draft.mkdir()
            for name, text in files.items():
                write_whole(draft / name, text)
            try:
                draft.rename(folder)
            except OSError as error:
                # A run beside this one, with the same seed, has saved the same finding.
                if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                    raise
    return Saved(entry, folder / CASE_FILE)


def remove(saved: Saved) -> None:
    """Only the files of the entry go: its folder may hold the user's own, or other entries."""
    with _writing(saved.path), suppress(FileNotFoundError):
        if saved.file.name != CASE_FILE:
            saved.file.unlink()
        elif set(os.listdir(saved.path)) <= {*_ENTRY_FILES, "__pycache__"}:
            with staging(saved.path.absolute().parent, REMOVING) as going:
                saved.path.absolute().rename(going)
        else:
            for name in _ENTRY_FILES:
                (saved.path / name).unlink(missing_ok=True)


def update(saved: Saved, entry: Entry, files: Files | None = None) -> Saved:
    """`files` replace all that were made from the case; without them, those in the folder stay."""
    folder = saved.file.parent
    with _writing(saved.path):
        if saved.file.name != CASE_FILE:
            files = {saved.file.name: entry.to_text()}
        elif files is None:
            files = {
                name: text for name, text in _with_report(entry, files_of(saved)).items() if name not in _FROM_THE_CASE
            }
        else:
            files = _with_report(entry, files)
            for name in set(_FROM_THE_CASE) - set(files):
                (folder / name).unlink(missing_ok=True)
        for name, text in files.items():
            write_whole(folder / name, text)
    return Saved(entry, saved.file)
