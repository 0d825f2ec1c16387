"""Every mode, and which of them a case or a failure belongs to."""

from layoutfuzz.case import Case
from layoutfuzz.check.mode import Mode, OrdinaryMode
from layoutfuzz.check.sanitizing import SanitizerMode
from layoutfuzz.outcome import Kind
from layoutfuzz.program.flaws import Sanitizer

ORDINARY = OrdinaryMode()
_MODES: dict[Sanitizer | None, Mode] = {None: ORDINARY, **{each: SanitizerMode(each) for each in Sanitizer}}


def mode_named(name: Sanitizer | None) -> Mode:
    return _MODES[name]


def mode_of(case: Case) -> Mode:
    return _MODES[case.sanitizer]


def mode_behind(kind: Kind) -> Mode:
    """A crash or a wrong result is an ordinary failure, in whichever mode it was met."""
    return next((mode for mode in _MODES.values() if kind in mode.kinds), ORDINARY)
