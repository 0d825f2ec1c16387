"""`layoutfuzz report`."""

from pathlib import Path

import click

from layoutfuzz.cli import options
from layoutfuzz.cli.output import load_entries, require_linux, write_text
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import BadInput

DEFAULT_PAGE = Path("layoutfuzz-report.html")


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...", type=click.Path(exists=True, path_type=Path))
@click.option(
    "--result",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Report on what --json wrote for a run or a replay, and not on entries.",
)
@options.report_file("--html", "html_file", "The page to write.  [default: layoutfuzz-report.html, without --markdown]")
@options.report_file("--markdown", "markdown_file", "Write a summary in Markdown.")
@click.option(
    "--triton", metavar="VERSION|DIR", help="To run wrong results on.  [default: the installed one if it has the bug]"
)
@options.no_run
def report(
    paths: tuple[Path, ...],
    result: Path | None,
    html_file: Path | None,
    markdown_file: Path | None,
    triton: str | None,
    no_run: bool,
) -> ExitStatus:
    """Write one self-contained page about entries, or about a run."""
    require_linux()
    from layoutfuzz.compiler.builds import locate
    from layoutfuzz.report import cards
    from layoutfuzz.report import overview as overviews
    from layoutfuzz.report.markdown import markdown_text
    from layoutfuzz.report.saved_summary import read_summary
    from layoutfuzz.report.terminal import Terminal
    from layoutfuzz.store.corpus import nothing_in

    if bool(paths) == bool(result):
        raise BadInput("give either entries, such as corpus/, or --result with the JSON of a run or a replay")
    terminal, html_file = Terminal(), html_file or (None if markdown_file else DEFAULT_PAGE)
    mark = cards.unmarked if no_run else cards.at_hand if triton is None else cards.with_build(triton)
    if html_file and not no_run:
        locate(triton, terminal.say)
    loaded = load_entries(paths)
    if result:
        summary = read_summary(result)
        overview = overviews.of_summary(summary)
        if html_file:
            write_text(html_file, cards.summary_page(summary, mark))
    elif loaded.entries:
        overview = overviews.of_entries(loaded.entries, loaded.problems)
        if html_file:
            write_text(html_file, cards.entries_page(overview, loaded.entries, mark))
    elif loaded.problems:
        return ExitStatus.BAD_INPUT
    else:
        raise BadInput(nothing_in(paths))
    if markdown_file:
        write_text(markdown_file, markdown_text(overview))
    for file in filter(None, (html_file, markdown_file)):
        terminal.say(f"Wrote {file}: {overview.headline}.")
    return ExitStatus.first_of(bad=loaded.problems)
