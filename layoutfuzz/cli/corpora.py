"""`layoutfuzz corpus list`, `causes`, `merge` and `prune`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import click

from layoutfuzz.cli.output import complain, load_entries
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.report.causes import causes_text
from layoutfuzz.report.plain import counted
from layoutfuzz.report.summary import shown_path
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.store import corpus
from layoutfuzz.store.corpus import Saved
from layoutfuzz.triage import thinning

_FOLDER_TAKEN = "left out for a clash of folders"


def list_entries(*, paths: Sequence[Path]) -> ExitStatus:
    loaded, terminal = load_entries(paths), Terminal()
    for saved in loaded.entries:
        entry, finding = saved.entry, saved.entry.finding
        failing = ", ".join(dict.fromkeys(record.build for record in entry.verdicts if record.kind))
        kind, op = (finding.kind, finding.op) if finding else ("regression", "")
        said = f"{entry.status:<7}{kind:<14}{op:<12}{shown_path(saved.path)}"
        terminal.say(said + f"  (fails on {failing})" * bool(failing))
    counts = Counter(saved.entry.status for saved in loaded.entries)
    terminal.say(
        counted(len(loaded.entries), "entry", "entries")
        + "".join(f", {count} {status}" for status, count in counts.items())
    )
    return ExitStatus.first_of(bad=loaded.problems)


def list_causes(*, paths: Sequence[Path], relative_to: Path) -> ExitStatus:
    loaded = load_entries(paths)
    click.echo(causes_text(loaded.entries, relative_to), nl=False)
    return ExitStatus.first_of(bad=loaded.problems)


def merge(*, paths: Sequence[Path], into: Path) -> ExitStatus:
    corpus.make_folder(into)
    incoming, there, terminal = load_entries(paths), load_entries([into]), Terminal()
    kept, counts = {saved.entry.id: saved for saved in there.entries}, Counter[str]()
    problems = incoming.problems + there.problems
    for saved in thinning.best_first(incoming.entries):
        outcome = _merge_one(saved, kept, into)
        if outcome is None:
            problems.append(said := f"{saved.path} has the id of {kept[saved.entry.id].path}, and another case")
            complain(said)
        elif outcome == _FOLDER_TAKEN:
            problems.append(said := f"{corpus.place_in(into, saved)} is in the way of {saved.path}; move it aside")
            complain(said)
        counts[outcome or "left out for a clash of ids"] += 1
    terminal.say(
        f"{shown_path(into)}: {', '.join(f'{count} {what}' for what, count in counts.items()) or 'nothing to add'}"
    )
    return ExitStatus.first_of(bad=problems)


def _merge_one(saved: Saved, kept: dict[str, Saved], into: Path) -> str | None:
    entry, same = saved.entry, kept.get(saved.entry.id)
    if same and same.entry.case == entry.case:
        if (both := thinning.joined(same.entry, entry)) == same.entry:
            return "already there"
        kept[entry.id] = corpus.update(same, both)
        return "updated"
    if any(thinning.explains(each.entry, entry) for each in kept.values()) or (same and not thinning.is_shrunk(entry)):
        return "of a cause that is there"
    if same and thinning.is_shrunk(same.entry):
        return None
    if (place := corpus.place_in(into, saved)).exists() and not (same and same.path == place):
        return _FOLDER_TAKEN
    kept[entry.id] = corpus.copy(saved, into, over=same)
    return "added"


def prune(*, paths: Sequence[Path], fixed: bool, dry_run: bool) -> ExitStatus:
    loaded, terminal = load_entries(paths), Terminal()
    going = [(saved, "fixed") for saved in loaded.entries if fixed and thinning.is_fixed(saved.entry)]
    left = [saved for saved in loaded.entries if (saved, "fixed") not in going]
    going += [(saved, f"the cause of {shown_path(home.path)}") for saved, home in thinning.repeats(left)]
    for saved, why in going:
        if not dry_run:
            corpus.remove(saved)
        terminal.say(f"{'would remove' if dry_run else 'removed'} {shown_path(saved.path)}: {why}")
    terminal.say(f"{len(loaded.entries) - len(going)} of {len(loaded.entries)} entries stay")
    return ExitStatus.first_of(bad=loaded.problems)
