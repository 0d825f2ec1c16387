"""Shows a campaign or a replay as it goes, and writes its reports. It is slow to import."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from layoutfuzz.campaign.fuzzing import Campaign
from layoutfuzz.campaign.listener import Listener
from layoutfuzz.campaign.result import Result
from layoutfuzz.cli.output import complain, write_json, write_text
from layoutfuzz.report import cards
from layoutfuzz.report.junit import junit_text
from layoutfuzz.report.progress import watching
from layoutfuzz.report.summary import Summary
from layoutfuzz.report.terminal import Terminal


class Printer(Listener):
    def __init__(self) -> None:
        self.terminal = Terminal()

    def say(self, text: str) -> None:
        self.terminal.say(text)

    def complain(self, *problems: str) -> None:
        complain(*problems)

    def list_counts(self, title: str, counts: dict[str, int]) -> None:
        self.terminal.list_counts(title, counts)

    def watching(self, campaign: Campaign) -> AbstractContextManager[Callable[[], None]]:
        return watching(self.terminal, campaign)

    def finished(self, result: Result) -> None:
        self.terminal.run_summary(result)
        complain(result.error)


def write_reports(summary: Summary, json_file: Path | None, junit_file: Path | None) -> None:
    if json_file:
        write_json(json_file, summary)
    if junit_file:
        write_text(junit_file, junit_text(summary))


def write_html(summary: Summary, path: Path | None, triton: str | None) -> None:
    """`triton` is the command's own `--triton`, on which its wrong results are run again to be marked."""
    if path:
        mark = cards.unmarked if summary.get("interrupted") else cards.with_build(triton)
        write_text(path, cards.summary_page(summary, mark))
