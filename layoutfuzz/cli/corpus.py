"""`layoutfuzz corpus list`, `causes`, `merge` and `prune`."""

from collections import Counter
from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import complain, load_entries
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.text import counted


@click.group()
def corpus() -> None:
    """Show, join and thin corpora."""


@corpus.command("list")
@options.paths
def list_entries(paths: tuple[Path, ...]) -> ExitStatus:
    """Show each entry: its status, its failure, and the builds that have it."""
    from layoutfuzz.report.summary import shown_path
    from layoutfuzz.report.terminal import Terminal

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


@corpus.command("causes")
@options.paths
@click.option(
    "--relative-to",
    type=options.FOLDER,
    default=Path(),
    help="The folder that the page will be in, for its links.",
)
def list_causes(paths: tuple[Path, ...], relative_to: Path) -> ExitStatus:
    """Print a Markdown table with a row for each cause."""
    from layoutfuzz.report.causes import causes_text

    loaded = load_entries(paths)
    click.echo(causes_text(loaded.entries, relative_to), nl=False)
    return ExitStatus.first_of(bad=loaded.problems)


@corpus.command()
@options.paths
@click.option(
    "--into",
    type=options.FOLDER,
    required=True,
    help="The corpus to add to; made if missing.",
)
def merge(paths: tuple[Path, ...], into: Path) -> ExitStatus:
    """Copy entries into one corpus, keeping one for each cause."""
    from layoutfuzz.report.summary import shown_path
    from layoutfuzz.report.terminal import Terminal
    from layoutfuzz.store.corpus import make_folder
    from layoutfuzz.triage.merging import merge_entries

    make_folder(into)
    incoming, there = load_entries(paths), load_entries([into])
    counts, clashes = merge_entries(incoming.entries, there.entries, into)
    complain(*clashes)
    said = ", ".join(f"{count} {what}" for what, count in counts.items())
    Terminal().say(f"{shown_path(into)}: {said or 'nothing to add'}")
    return ExitStatus.first_of(bad=incoming.problems or there.problems or clashes)


@corpus.command()
@options.paths
@click.option("--fixed", is_flag=True, help="Also remove entries that their newest recorded build no longer fails.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def prune(paths: tuple[Path, ...], fixed: bool, dry_run: bool) -> ExitStatus:
    """Remove entries that repeat another's cause."""
    from layoutfuzz.report.summary import shown_path
    from layoutfuzz.report.terminal import Terminal
    from layoutfuzz.store.corpus import remove
    from layoutfuzz.triage import thinning

    loaded, terminal = load_entries(paths), Terminal()
    going = [(saved, "fixed") for saved in loaded.entries if fixed and thinning.is_fixed(saved.entry)]
    left = [saved for saved in loaded.entries if not (fixed and thinning.is_fixed(saved.entry))]
    going += [(saved, f"the cause of {shown_path(home.path)}") for saved, home in thinning.repeats(left)]
    for saved, why in going:
        if not dry_run:
            remove(saved)
        terminal.say(f"{'would remove' if dry_run else 'removed'} {shown_path(saved.path)}: {why}")
    terminal.say(f"{len(loaded.entries) - len(going)} of {len(loaded.entries)} entries stay")
    return ExitStatus.first_of(bad=loaded.problems)
