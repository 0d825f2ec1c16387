"""`report.md`: text for Triton's bug form."""

import re

from layoutfuzz.case import Case
from layoutfuzz.outcome import COMPILER, EMULATOR
from layoutfuzz.store.entry import Entry, Finding
from layoutfuzz.text import printable

NO_AMD_HARDWARE = "Nothing here was run on AMD hardware, and the emulator has never been compared with any."
_MAX_DESCRIBED = 4
_MAX_INLINE_SCRIPT = 12_000


def describe(case: Case) -> str:
    steps = case.tested_steps or case.all_steps[:1]
    more = f", then {len(steps) - _MAX_DESCRIBED} more steps" if len(steps) > _MAX_DESCRIBED else ""
    launch = [f"{case.num_ctas} CTAs"] * (case.num_ctas > 1) + ["overflow checks on"] * case.overflow_checks
    launch += [*case.flaws, *[f"under {case.sanitizer}"] * bool(case.sanitizer)]
    return (
        ", then ".join(step.describe(case.scope) for step in steps[:_MAX_DESCRIBED])
        + more
        + "".join(f", {each}" for each in launch)
    )


def _fenced(text: str, language: str = "text") -> str:
    """A fence longer than any run of backticks inside, so that text from a compiler stays text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _seen_by(entry: Entry, finding: Finding) -> str:
    if finding.engines == (COMPILER,):
        return "the compiler alone; it needs no GPU"
    if entry.shown_by_gpu:
        return "a GPU and layoutfuzz's CPU emulator" if EMULATOR in finding.engines else "a GPU"
    return "layoutfuzz's CPU emulator; no GPU has confirmed it"


def report_text(entry: Entry, repro: str) -> str:
    finding = entry.finding
    title = f"{finding.kind} in Gluon {finding.op} on {finding.target}" if finding else "Regression case"
    parts = [
        f"# {title}",
        "## Describe the bug",
        _fenced(describe(entry.case) + (f":\n{finding.detail}" if finding else "")),
    ]
    if finding and not finding.shrunk:
        parts.append("The run ended before this case was shrunk; `layoutfuzz shrink` on its folder finishes the job.")
    if finding and finding.other_symptoms:
        parts += ["With other sizes or layouts, it shows as:", _fenced("\n".join(finding.other_symptoms))]
    if said := "\n".join(filter(None, (entry.cause and f"{entry.cause}.", entry.notes))):
        parts.append(_fenced(said))
    if len(repro) <= _MAX_INLINE_SCRIPT:
        parts += [
            "This script exits 1 on the bug, 0 when all is right, and 2 when it cannot tell.",
            _fenced(repro, "python"),
        ]
    else:
        parts.append("`repro.py`, beside this file, shows it.")
    facts = []
    if finding:
        facts += [f"Triton: {finding.build}", f"Target: {finding.target}", f"Shown by: {_seen_by(entry, finding)}"]
        if finding.target.startswith("gfx") and not entry.shown_by_gpu:
            facts.append(NO_AMD_HARDWARE)
        facts += [f"Found with layoutfuzz {re.sub(r'[^0-9a-z.+]', '', finding.layoutfuzz)}"]
    facts += [f"First bad build: {entry.first_bad}"] * bool(entry.first_bad)
    facts += [f"First fixed build: {entry.first_fixed}"] * bool(entry.first_fixed)
    facts += [f"Public report: <{link}>" for link in entry.links]
    parts += ["## Environment details", "\n".join(f"- {fact}" for fact in facts), _table(entry)]
    return printable("\n\n".join(filter(None, parts))) + "\n"


def _table(entry: Entry) -> str:
    labels = {(record.build, record.target): record.label for record in entry.verdicts}
    rows = [["Triton", *entry.targets], ["---"] * (1 + len(entry.targets))]
    for build in dict.fromkeys(build for build, _ in labels):
        rows.append([build, *(labels.get((build, target), "") for target in entry.targets)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows) if labels else ""
