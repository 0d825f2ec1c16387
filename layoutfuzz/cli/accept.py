"""`layoutfuzz accept`."""

from dataclasses import replace
from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import load_some_entries
from layoutfuzz.cli.status import ExitStatus


@click.command()
@options.paths
def accept(paths: tuple[Path, ...]) -> ExitStatus:
    """Mark entries as known, so that they no longer fail a run."""
    from layoutfuzz.report.summary import shown_path
    from layoutfuzz.report.terminal import Terminal
    from layoutfuzz.store import corpus
    from layoutfuzz.store.entry import Status

    loaded, terminal = load_some_entries(paths), Terminal()
    for saved in loaded.entries:
        is_open = saved.entry.status is Status.OPEN
        if is_open:
            corpus.update(saved, replace(saved.entry, status=Status.KNOWN))
        terminal.say(f"{'now' if is_open else 'already'} known: {shown_path(saved.path)}")
    return ExitStatus.first_of(bad=loaded.problems)
