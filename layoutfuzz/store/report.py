"""`report.md`: text for Triton's bug form."""

import re
from collections.abc import Iterator, Sequence

from packaging.version import Version

from layoutfuzz.compiler.passes import CHOOSE_LAYOUTS
from layoutfuzz.outcome import COMPILER, EMULATOR, Kind, Verdict
from layoutfuzz.program.language import Language
from layoutfuzz.store.entry import Entry, Finding, Record, Reproduction
from layoutfuzz.store.titles import GLUON_MARK, describe, title_of
from layoutfuzz.text import escaped, printable

NO_AMD_HARDWARE = "Nothing here was run on AMD hardware, and the emulator has never been compared with any."
_MAX_INLINE_SCRIPT = 12_000
_OUTCOMES = {
    Verdict.PASSED: "passes",
    Verdict.COMPILED: "compiles it",
    Verdict.REJECTED: "refuses the kernel",
    Verdict.UNSUPPORTED: "could not be checked",
    Verdict.FAILED: "fails in another way",
}
_TESTS = {".py": "a pytest case", ".mlir": "the IR that the failing pass is given, with its `RUN` line"}


def report_text(entry: Entry, repro: str, tests: Sequence[str] = ()) -> str:
    """`tests` are the names of the files beside it that can go with a fix."""
    finding = entry.finding
    seen = entry.reproduction or finding
    parts = [
        "# " + escaped(title_of(entry)).replace(escaped(GLUON_MARK), GLUON_MARK, 1),
        "## Describe the bug",
        _fenced(describe(entry.case) + (f":\n{seen.detail}" if seen else "")),
        _bullets(list(_evidence(entry, finding))) if finding else "",
    ]
    if finding and not finding.shrunk:
        parts.append("The run ended before this case was shrunk; `layoutfuzz shrink` on its folder finishes the job.")
    if entry.notes:
        parts.append(_fenced(entry.notes))
    if finding and finding.other_symptoms:
        parts += ["With other sizes or layouts, it shows as:", _fenced("\n".join(finding.other_symptoms))]
    if repro:
        fits = len(repro) <= _MAX_INLINE_SCRIPT
        parts.append(_fenced(repro, "python") if fits else "`repro.py`, beside this file, shows it.")
    if "layoutfuzz.stand_in" in repro:
        parts.append("To emulate a GPU, the script needs layoutfuzz 0.2 or later.")
    beside = [f"`{name}` is {what}." for name in tests for suffix, what in _TESTS.items() if name.endswith(suffix)]
    parts += [" ".join(beside), "## Environment details", _bullets(list(_environment(entry))), _table(entry)]
    return printable("\n\n".join(filter(None, parts))) + "\n"


def blame_of(entry: Entry, *, briefly: bool = False) -> str:
    """A run may have had the time to name the passes, and none to prepare the script."""
    if entry.reproduction:
        return blame_text(entry.reproduction, briefly=briefly)
    return _named(entry.finding) if entry.finding and entry.finding.passes else ""


def _named(seen: Reproduction | Finding) -> str:
    if seen.kind is Kind.CRASH:
        return f"crashes in {seen.passes[0]}"
    return f"right without {'any one of ' * (len(seen.passes) > 1)}{', '.join(seen.passes)}"


def blame_text(seen: Reproduction, *, briefly: bool = False) -> str:
    """Which pass is at fault, or what is known in its place."""
    if seen.kind is Kind.DISAGREEMENT:
        return "both engines ran the same code, so suspect the assembler or the emulator, and not a pass"
    if seen.passes:
        may_hide = not briefly and seen.kind is not Kind.CRASH and CHOOSE_LAYOUTS.issuperset(seen.passes)
        return _named(seen) + ". That changes the layouts, so an analysis or a lowering may be at fault" * may_hide
    if seen.kind is Kind.CRASH:
        return f"crashes outside the passes, in {seen.stage}"
    if seen.kind is Kind.HANG and not seen.unsure:
        return "no pass is known to be at fault"
    said = "no pass cures it by being left out, so suspect the front end, an analysis or a lowering"
    return said if briefly or not seen.unsure else f"{said}. It does not run without {', '.join(seen.unsure)}"


def _evidence(entry: Entry, finding: Finding) -> Iterator[str]:
    yield from _releases(entry)
    seen = entry.reproduction
    if blame := blame_of(entry):
        yield f"Pass: {escaped(blame)}"
    yield f"Shown by: {_seen_by(entry, finding)}"
    if seen and seen.interpreter:
        yield escaped(seen.interpreter)
    if entry.case.language is Language.GLUON:
        yield f"Plain Triton: {escaped(seen.plain_triton) if seen and seen.plain_triton else 'not known to reach it'}"
    yield from (f"Public report: <{link}>" for link in entry.links)


def _releases(entry: Entry) -> Iterator[str]:
    tried = sorted({record.build for record in entry.verdicts if record.is_release}, key=Version)
    if (newest := entry.newest_failure) and newest.is_release:
        yield f"Newest release that fails: {newest.build}{_afterwards(entry, newest)}"
    elif newest:
        yield f"Fails on the build {newest.build}" + f", and not on {', '.join(tried)}" * bool(tried)
    if entry.first_bad:
        yield f"First that did: {entry.first_bad}" + ", the oldest tried" * (tried[:1] == [entry.first_bad])
    else:
        yield "First that did: not yet bisected"
    if entry.first_fixed and entry.first_fixed not in tried:
        yield f"First fixed build: {entry.first_fixed}"


def _afterwards(entry: Entry, newest: Record) -> str:
    own = (each for each in entry.verdicts if each.is_release and each.target == newest.target)
    later = [each for each in own if Version(each.build) > Version(newest.build)]
    if not later:
        return ", the newest tried"
    first = min(later, key=lambda each: Version(each.build))
    return f"; {first.build} {_OUTCOMES[first.verdict]}"


def _seen_by(entry: Entry, finding: Finding) -> str:
    if finding.engines == (COMPILER,):
        return "the compiler alone; it needs no GPU"
    if entry.shown_by_gpu:
        builds = dict.fromkeys(record.build for record in entry.verdicts if record.on_gpu) or [finding.build]
        also = ", which differs from" if finding.kind is Kind.DISAGREEMENT else " and"
        emulator = f"{also} layoutfuzz's CPU emulator" * (EMULATOR in finding.engines)
        return f"a GPU (with {', '.join(builds)}){emulator}"
    return "layoutfuzz's CPU emulator; no GPU has confirmed it"


def _environment(entry: Entry) -> Iterator[str]:
    if (finding := entry.finding) and (seen := entry.reproduction or finding):
        yield from (f"Triton: {seen.build}", f"Target: {seen.target}")
        if seen.target.startswith("gfx") and not entry.shown_by_gpu:
            yield NO_AMD_HARDWARE
        yield f"Found with layoutfuzz {re.sub(r'[^0-9a-z.+]', '', finding.layoutfuzz)}"


def _bullets(facts: list[str]) -> str:
    return "\n".join(f"- {fact}" for fact in facts)


def _fenced(text: str, language: str = "text") -> str:
    """A fence longer than any run of backticks inside, so that text from a compiler stays text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _cell(record: Record, finding: Finding | None) -> str:
    """A failure of the same kind may be another bug, which the range of releases leaves out."""
    if finding and record.kind is finding.kind and record.symptom not in ("", finding.symptom, *finding.other_symptoms):
        return f"{record.label} (other symptom)"
    return record.label


def _table(entry: Entry) -> str:
    labels = {(record.build, record.target): _cell(record, entry.finding) for record in entry.verdicts}
    targets = entry.targets
    rows = [["Triton", *targets], ["---"] * (1 + len(targets))]
    for build in sorted({build for build, _ in labels}, key=Version):
        rows.append([build, *(labels.get((build, target), "") for target in targets)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) if labels else ""
