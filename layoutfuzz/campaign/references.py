"""Starts the releases that known entries were recorded on, so that they can confirm what a signature suggests."""

from collections.abc import Callable, Sequence

from packaging.version import Version

from layoutfuzz.check.setup import Setup
from layoutfuzz.compiler.builds import RELEASES
from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.program.features import CHECKING_AIDS, Features
from layoutfuzz.triage.cause import Cause


def confirming_setups(causes: Sequence[Cause], start: Callable[[str], Setup]) -> tuple[Setup, ...]:
    """A cause whose release cannot be had is marked so, and is no longer known."""
    setups = []
    for release in sorted({cause.confirm_on for cause in causes if cause.confirm_on}):
        try:
            setup = start(release)
            if setup.build.name != release:
                raise ToolError(f"the files in {setup.build.path} are not those of the release")
            setups.append(setup)
        except (BadInput, ToolError) as error:
            for cause in (each for each in causes if each.confirm_on == release):
                cause.known, cause.unconfirmable = False, str(error)
    return tuple(setups)


def is_next_after(build: str, earlier: str) -> bool:
    """Whether what `build` does differently is its own doing, and not that of a supported release."""
    own, other = (Version(Version(each).base_version) for each in (build, earlier))
    return build not in RELEASES and other <= own and not any(other < Version(each) <= own for each in RELEASES)


def is_checkout_of(build: str, earlier: str) -> bool:
    return Version(build).local is not None and is_next_after(build, earlier)


def newly_lacking(setup: Setup, reference: Setup) -> Features:
    """What `reference` can do and the build refuses, unless a supported release may be what dropped it."""
    if not is_next_after(setup.build.name, reference.build.name):
        return frozenset()
    return reference.features - setup.features - CHECKING_AIDS


def why_unconfirmed(met: Sequence[Cause]) -> str | None:
    for cause in (each for each in met if each.unconfirmable):
        return (
            f"a failure looks like the known {cause.saved.path.name}, but only Triton {cause.confirm_on} can confirm "
            f"that it is no new bug: {cause.unconfirmable}"
        )
    return None
