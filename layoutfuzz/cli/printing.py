"""Shows a campaign or a replay as it goes, and writes its reports. It is slow to import."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from layoutfuzz.campaign.fuzzing import Campaign
from layoutfuzz.campaign.listener import Listener
from layoutfuzz.campaign.result import Result
from layoutfuzz.cli.output import complain
from layoutfuzz.report import cards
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


def page_text(summary: Summary, triton: str | None) -> str:
    """`triton` is the command's own `--triton`, on which its wrong results are run again to be marked."""
    return cards.summary_page(summary, cards.unmarked if summary.get("interrupted") else cards.with_build(triton))
