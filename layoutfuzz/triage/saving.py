"""From a failing case to the files of a corpus entry."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from layoutfuzz.check.setup import Setup
from layoutfuzz.outcome import EMULATOR, GPU, Kind, Outcome, Verdict
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Files, Saved
from layoutfuzz.store.entry import Entry, Finding, Record, Reproduction, Status
from layoutfuzz.store.example import Example
from layoutfuzz.store.regression import pytest_text
from layoutfuzz.store.repro import repro_text
from layoutfuzz.triage.blame import Blame
from layoutfuzz.triage.failing import FailingCase
from layoutfuzz.version import __version__


def entry_files(identifier: str, failing: FailingCase, setup: Setup, *, shrunk: bool) -> tuple[Entry, Files]:
    failure, build, target = failing.failure, setup.build.name, setup.target
    blame = failing.blame if failing.blame and shrunk else Blame()
    finding = Finding(
        kind=failure.kind,
        op=failing.op,
        build=build,
        target=target.name,
        engines=failure.engines,
        symptom=failure.symptom,
        detail=failure.detail,
        layoutfuzz=__version__,
        shrunk=shrunk,
        needs_emulator=failure.needs_emulator,
        needs_gpu=failure.engines == (GPU,) and EMULATOR in setup.engines,
        other_symptoms=failing.other_symptoms,
        passes=blame.passes,
        unsure=blame.unsure,
    )
    entry = Entry(
        identifier, Status.OPEN, failing.case, finding, (Record.of(build, target.name, Outcome.failed(failure)),)
    )
    for record in (
        each for each in failing.elsewhere if each.build != build and each.verdict is not Verdict.UNSUPPORTED
    ):
        entry = entry.with_record(replace(record, verdict=Verdict.PASSED) if record.verdict.is_pass else record)
    return replace(entry, reproduction=reproduction_of(failing, setup)), generated_files(failing, finding, setup)


def reproduction_of(failing: FailingCase, setup: Setup) -> Reproduction | None:
    exhibits, blame = failing.exhibits, failing.blame
    if not exhibits.simplest or not blame:
        return None
    failure = exhibits.simplest[1]
    where = failure.kind, setup.build.name, setup.target.name
    stage = "the assembler" if failure.assembled else "LLVM" if exhibits.ir else "the front end"
    return Reproduction(
        *where,
        failure.detail,
        blame.passes,
        blame.unsure,
        exhibits.interpreter,
        exhibits.plain_triton,
        stage * (failure.kind is Kind.CRASH and not blame.passes),
    )


def generated_files(failing: FailingCase, finding: Finding, setup: Setup) -> Files:
    exhibits = failing.exhibits
    case, failure = exhibits.simplest or (failing.case, failing.failure)
    example = Example(case, failure, setup.build.name, setup.target, setup.features)
    return {
        corpus.REPRO_FILE: repro_text(example, finding),
        corpus.PYTEST_FILE: pytest_text(example, finding),
        corpus.IR_FILES[failing.case.language]: exhibits.ir,
        corpus.LIT_FILE: exhibits.lit_test,
    }


def new_id(failing: FailingCase, setup: Setup, taken: Iterable[str]) -> str:
    return corpus.new_id(f"{setup.build.name} {setup.target.name} {failing.case}", taken)


def save_shrunk(folder: Path, failing: FailingCase, setup: Setup) -> Saved:
    identifier = new_id(failing, setup, corpus.ids_in_names(folder) if folder.is_dir() else [])
    return corpus.add(folder, *entry_files(identifier, failing, setup, shrunk=True))
