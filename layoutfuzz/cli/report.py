"""`layoutfuzz report`, and the page that `--html` writes after a run or a replay."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from layoutfuzz.campaign.reruns import Rerun, Rerunner, failing_release_at_hand
from layoutfuzz.cli.output import load_entries, write_text
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.compiler.builds import locate
from layoutfuzz.errors import BadInput
from layoutfuzz.outcome import Kind
from layoutfuzz.report import overview as overviews
from layoutfuzz.report.markdown import markdown_text
from layoutfuzz.report.overview import Item
from layoutfuzz.report.page import Card, page_text
from layoutfuzz.report.saved_summary import read_summary
from layoutfuzz.report.summary import Summary
from layoutfuzz.report.terminal import Terminal
from layoutfuzz.report.tried import coverage, tried_in
from layoutfuzz.store import corpus
from layoutfuzz.store.entry import Entry

DEFAULT_PAGE = Path("layoutfuzz-report.html")
MAX_RERUNS = 60  # so that a page takes seconds, however large the corpus
Mark = Callable[[Rerunner, Entry, str], Rerun]  # reruns an entry on a target, or says why not


def report(
    *,
    paths: Sequence[Path],
    result: Path | None,
    html_file: Path | None,
    markdown_file: Path | None,
    triton: str | None,
    no_run: bool,
) -> ExitStatus:
    if bool(paths) == bool(result):
        raise BadInput("give either entries, such as corpus/, or --result with the JSON of a run or a replay")
    terminal, html_file = Terminal(), html_file or (None if markdown_file else DEFAULT_PAGE)
    mark = _unmarked if no_run else _at_hand if triton is None else _with_build(triton)
    if html_file and not no_run:
        locate(triton, terminal.say)
    loaded = load_entries(paths)
    if result:
        summary = read_summary(result)
        overview = overviews.of_summary(summary)
        if html_file:
            write_text(html_file, _summary_page(summary, mark))
    elif loaded.entries:
        overview = overviews.of_entries(loaded.entries, loaded.problems)
        if html_file:
            targets = dict.fromkeys(target for saved in loaded.entries for target in saved.entry.targets)
            grid = coverage(tried_in(saved.entry.case for saved in loaded.entries), targets)
            write_text(html_file, page_text(overview, _cards(overview.items, mark), grid, "these entries"))
    elif loaded.problems:
        return ExitStatus.BAD_INPUT
    else:
        raise BadInput(f"there is no {corpus.CASE_FILE} in {', '.join(map(str, paths))}")
    if markdown_file:
        write_text(markdown_file, markdown_text(overview))
    for file in filter(None, (html_file, markdown_file)):
        terminal.say(f"Wrote {file}: {overview.headline}.")
    return ExitStatus.first_of(bad=loaded.problems)


def write_html(summary: Summary, path: Path | None, triton: str | None) -> None:
    """`triton` is the command's own `--triton`, on which its wrong results are run again to be marked."""
    if path:
        write_text(path, _summary_page(summary, _unmarked if summary.get("interrupted") else _with_build(triton)))


def _summary_page(summary: Summary, mark: Mark) -> str:
    overview, tried = overviews.of_summary(summary), summary.get("tried")
    grid = None if tried is None else coverage(tried, summary["target"].split(","))
    # A replay has a finding for each target of an entry, and one picture does for them all.
    firsts: dict[str, Item] = {}
    for item in overview.items:
        firsts.setdefault(item.path, item)
    return page_text(overview, _cards(firsts.values(), mark), grid, "all the cases")


def _cards(items: Iterable[Item], mark: Mark) -> list[Card]:
    cards, reruns = [], 0
    with Rerunner(lambda _: None) as rerunner:
        for item in items:
            loaded = corpus.load([Path(item.path)]) if item.path.isprintable() else corpus.Loaded()
            if len(loaded.entries) != 1:
                why = next(iter(loaded.problems), f"{item.path} is not one entry")
                cards.append(Card(item, None, Rerun(f"There are no pictures, since the entry cannot be read: {why}")))
                continue
            (saved,), rerun = loaded.entries, Rerun("")
            if item.kind == Kind.WRONG_RESULT:
                reruns += 1
                rerun = (mark if reruns <= MAX_RERUNS else _unmarked)(rerunner, saved.entry, item.target)
            cards.append(Card(item, saved, rerun))
    return cards


def _unmarked(_: Rerunner, __: Entry, ___: str) -> Rerun:
    return Rerun("It was not run again, so nothing is marked; `layoutfuzz show` marks the wrong elements.")


def _with_build(triton: str | None) -> Mark:
    return lambda rerunner, entry, target: rerunner.rerun(entry, triton, target)


def _at_hand(rerunner: Rerunner, entry: Entry, target: str) -> Rerun:
    if release := failing_release_at_hand(entry, target):
        return rerunner.rerun(entry, release, target)
    if entry.finding and "+" in entry.finding.build:
        return rerunner.rerun(entry, None, target)
    return Rerun("Nothing is marked, since no release that fails is on this machine; `layoutfuzz show` fetches one.")
