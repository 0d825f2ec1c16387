"""The ways to weaken one synchronisation of a correct program, which makes it a *twin*."""

from enum import StrEnum


class Flaw(StrEnum):
    NO_WAIT = "a wait dropped"
    NO_ACQUIRE = "the producer's wait dropped"
    HIGH_COUNT = "a count too high"
    WRONG_PHASE = "a wrong phase"
    WRONG_BARRIER = "a wrong barrier"
    EARLY_RELEASE = "an early release"
    NO_FENCE = "a proxy fence dropped"


class Sanitizer(StrEnum):
    """Named as Triton's instrumentation modes are."""

    CONSAN = "consan"
