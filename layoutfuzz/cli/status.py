"""Exit statuses."""

from enum import IntEnum


class ExitStatus(IntEnum):
    OK = 0
    NEW_FAILURE = 1
    BAD_INPUT = 2
    TOOL_ERROR = 3
    INTERRUPTED = 130

    @classmethod
    def first_of(
        cls, *, interrupted: object = None, new: object = None, bad: object = None, error: object = None
    ) -> "ExitStatus":
        reasons = {cls.INTERRUPTED: interrupted, cls.NEW_FAILURE: new, cls.BAD_INPUT: bad, cls.TOOL_ERROR: error}
        return next((status for status, applies in reasons.items() if applies), cls.OK)
