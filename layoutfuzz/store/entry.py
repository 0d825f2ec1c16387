"""The contents of `case.json`, and the verdict that they lead one to expect."""

import json
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from packaging.version import Version

from layoutfuzz.case import Case
from layoutfuzz.errors import BadInput, Invalid, require
from layoutfuzz.outcome import GPU, Kind, Outcome, Verdict
from layoutfuzz.serial import dumps, from_json, to_json

FORMAT = 2  # which only adds steps and keys to format 1, so both are read alike
MAX_FILE_BYTES = 1 << 20
MAX_TARGETS = 64  # a report has a column for each
Word = Annotated[str, r"[a-z0-9][a-z0-9-]{0,63}"]
BuildName = Annotated[str, r"[0-9]{1,4}(\.[0-9]{1,4}){1,3}((a|b|rc|\.dev|\.post)[0-9]{1,9})*(\+[a-z0-9]{1,40})?"]
PassName = Annotated[str, r"[A-Za-z0-9_.-]{1,100}"]
Link = Annotated[str, r"https://[A-Za-z0-9._~/#?&=%+-]{1,200}"]


class Status(StrEnum):
    OPEN = "open"
    KNOWN = "known"


@dataclass(frozen=True)
class Record:
    """What one build did with the case on one target."""

    build: BuildName
    target: Word
    verdict: Verdict
    kind: Kind | None = None
    symptom: str = ""
    on_gpu: bool = False  # whether a GPU showed the failure

    def __post_init__(self) -> None:
        fits = (self.kind is not None) == (self.verdict is Verdict.FAILED)
        require(fits, "kind", self.kind or "missing", "a failed verdict has one, and no other verdict has")

    @classmethod
    def of(cls, build: str, target: str, outcome: Outcome) -> Self:
        if failure := outcome.failure:
            return cls(build, target, outcome.verdict, failure.kind, failure.symptom, GPU in failure.engines)
        return cls(build, target, outcome.verdict, None, outcome.message)

    @property
    def is_release(self) -> bool:
        return "+" not in self.build

    @property
    def label(self) -> str:
        return self.kind or self.verdict


@dataclass(frozen=True)
class Finding:
    """The failure as it was first seen."""

    kind: Kind
    op: Word
    build: BuildName
    target: Word
    engines: tuple[Word, ...]
    symptom: str
    detail: str
    layoutfuzz: str
    shrunk: bool = True
    needs_emulator: bool = False  # a GPU may well overlook it
    needs_gpu: bool = False  # the emulator ran it too, and saw nothing wrong
    other_symptoms: tuple[str, ...] = ()  # of cases that differ from this one only in size or layout
    passes: tuple[PassName, ...] = ()  # the one that crashes, or those without which the case is right
    unsure: tuple[PassName, ...] = ()  # passes that could not be left out


@dataclass(frozen=True)
class Reproduction:
    """The failure as the entry's script shows it, and what its report says besides. No verdict depends on it."""

    kind: Kind
    build: BuildName
    target: Word
    detail: str
    passes: tuple[PassName, ...] = ()
    unsure: tuple[PassName, ...] = ()
    interpreter: str = ""  # whether Triton's interpreter agrees with the expected value
    plain_triton: str = ""  # how plain Triton is known to reach a bug that was found in Gluon
    stage: str = ""  # where a crash is, if in no pass


@dataclass(frozen=True)
class Entry:
    id: Word
    status: Status
    case: Case
    finding: Finding | None = None  # a regression case that has always passed has none
    verdicts: tuple[Record, ...] = ()
    first_bad: BuildName | None = None
    first_fixed: BuildName | None = None
    notes: str = ""  # for the report: a reading of the emitted code
    cause: str = ""  # a title, which the entries of one bug share
    links: tuple[Link, ...] = ()  # to public reports of it
    target: Word | None = None  # of a case that was imported, and so has no finding to name one
    reproduction: Reproduction | None = None

    def __post_init__(self) -> None:
        count = len(self.targets)
        require(count <= MAX_TARGETS, "verdicts", f"for {count} targets", f"the limit is {MAX_TARGETS}")

    @property
    def targets(self) -> tuple[str, ...]:
        found_on = [self.finding.target] if self.finding else [self.target] if self.target else []
        return tuple(dict.fromkeys([*found_on, *(record.target for record in self.verdicts)]))

    @property
    def shown_by_gpu(self) -> bool:
        return any(record.on_gpu for record in self.verdicts) or bool(self.finding and GPU in self.finding.engines)

    @property
    def takes_a_gpu(self) -> bool:
        return bool(self.finding and (self.finding.needs_gpu or self.finding.kind is Kind.DISAGREEMENT))

    @property
    def newest_failure(self) -> Record | None:
        """Of a release if any fails. Among equals, one that is like the finding, and on its target."""
        found = self.finding

        def rank(record: Record) -> tuple[object, ...]:
            alike = found and (record.symptom == found.symptom, record.target == found.target)
            return record.is_release, Version(record.build), alike, record.on_gpu, record.target.startswith("sm")

        failed = [record for record in self.verdicts if record.kind]
        # One that is of another kind is most likely another bug.
        return max([each for each in failed if found and each.kind is found.kind] or failed, key=rank, default=None)

    def record_for(self, build: str, target: str) -> Record | None:
        """That of this very build, else of the nearest release at or below its version."""
        records = [record for record in self.verdicts if record.target == target]
        version = Version(Version(build).base_version)
        exact = [record for record in records if record.build == build]
        earlier = [record for record in records if record.is_release and Version(record.build) <= version]
        return max(exact or earlier, key=lambda record: Version(record.build), default=None)

    def with_record(self, new: Record) -> Self:
        # A run with no GPU does not take back what one showed.
        new = replace(new, on_gpu=True) if replace(new, on_gpu=True) in self.verdicts else new
        others = [record for record in self.verdicts if (record.build, record.target) != (new.build, new.target)]
        return replace(
            self, verdicts=tuple(sorted([*others, new], key=lambda each: (each.target, Version(each.build))))
        )

    def to_text(self) -> str:
        return dumps({"format": FORMAT, **to_json(self)}) + "\n"


def read_entry(path: Path) -> Entry:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_FILE_BYTES + 1)
        return _parse(raw)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None
    except Invalid as error:
        raise BadInput(f"{path}: {error}") from None


def _parse(raw: bytes) -> Entry:
    if len(raw) > MAX_FILE_BYTES:
        raise Invalid(f"the file is larger than the limit of {MAX_FILE_BYTES} bytes")
    try:
        # Given bytes, `json` works out UTF-8, -16 or -32 and takes a byte-order mark.
        data = json.loads(raw, object_pairs_hook=_without_duplicates)
    except RecursionError:
        raise Invalid("the JSON is nested too deeply") from None
    except ValueError as error:
        raise Invalid(f"the file is not valid JSON: {error}") from None
    number = data.pop("format", None) if isinstance(data, dict) else None
    if type(number) is not int or number < 1:
        raise Invalid('the file has no "format" number, so it is not a layoutfuzz case')
    if number > FORMAT:
        raise Invalid(f"the file has format {number}, and this layoutfuzz reads up to {FORMAT}; upgrade layoutfuzz")
    return from_json(Entry, data)


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    merged: dict[str, object] = {}
    for key, value in pairs:
        if key in merged:
            raise ValueError(f"the key {json.dumps(key)[:60]} stands twice in one object")
        merged[key] = value
    return merged
