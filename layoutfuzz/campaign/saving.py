"""From a failing case to the files of a corpus entry."""

from layoutfuzz.campaign.checker import Rig
from layoutfuzz.campaign.triage import Specimen
from layoutfuzz.finding import EMULATOR, GPU, Outcome
from layoutfuzz.store.entry import Entry, Finding, Record, Status
from layoutfuzz.store.repro import repro_text
from layoutfuzz.version import __version__


def entry_files(identifier: str, specimen: Specimen, rig: Rig, *, shrunk: bool) -> tuple[Entry, str, str]:
    """The entry, its reproducer and its IR."""
    failure, build, target = specimen.failure, rig.build.name, rig.target
    finding = Finding(
        kind=failure.kind,
        op=specimen.op,
        build=build,
        target=target.name,
        engines=failure.engines,
        symptom=failure.symptom,
        detail=failure.detail,
        layoutfuzz=__version__,
        shrunk=shrunk,
        needs_emulator=failure.needs_emulator,
        needs_gpu=failure.engines == (GPU,) and EMULATOR in rig.engines,
    )
    entry = Entry(
        identifier, Status.OPEN, specimen.case, finding, (Record.of(build, target.name, Outcome.failed(failure)),)
    )
    return entry, repro_text(specimen.case, failure, finding, target, rig.features), specimen.ttgir
