"""How a campaign tells its caller what it is doing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

from layoutfuzz.campaign.fuzzing import Campaign


class Listener:
    """This one keeps quiet. The command line's prints."""

    def say(self, text: str) -> None:
        pass

    def complain(self, *problems: str) -> None:
        """Of trouble that does not stop the work, such as a damaged entry."""

    def list_counts(self, title: str, counts: dict[str, int]) -> None:
        pass

    def watching(self, campaign: Campaign) -> AbstractContextManager[Callable[[], None]]:
        """Open while the campaign runs. It gives a function to be called a few times a second."""
        return nullcontext(lambda: None)


QUIET = Listener()
