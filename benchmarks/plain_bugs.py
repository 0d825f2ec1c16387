"""Core-seconds until a run with no corpus meets each known bug of plain Triton, under the default of both languages."""

from collections.abc import Iterator

from benchmarks.known_bugs import Bug, Search, times_to
from benchmarks.measuring import Setting

CORE_SECONDS = 600
_CLUSTER, _FLATTEN, _HOST = "several CTAs", "flatten", "a descriptor from the host"
_NEWEST, _OLDER = "3.9.0", "3.8.0"
_WRONG = "wrong-result"

BUGS = (
    Bug("any wrong value", _NEWEST, _WRONG, None),
    Bug("two loop variables from one value", _NEWEST, _WRONG, None, ("two variables from one value",)),
    Bug("a reduction folded by another operation", _NEWEST, _WRONG, None, blamed="tritongpu-optimize-thread-locality"),
    Bug("signed division of a negative run", _NEWEST, _WRONG, None, ("the operator //",), ("loop",)),
    Bug("flatten hoists a loaded bound", _NEWEST, "fault", None, (_FLATTEN,), blamed="tritongpu-fuse-nested-loops"),
    Bug("a pipelined operand also in registers", _NEWEST, "race", None, ("dot", "loop"), (_CLUSTER, "warp_specialize")),
    Bug("e5m2 infinity widened to bf16", _NEWEST, _WRONG, None, ("a cast from fp8", "special floats")),
    Bug(
        "warp specialisation of host descriptors",
        _NEWEST,
        "crash",
        None,
        ("warp_specialize", _HOST),
        says="same number",
    ),
    Bug("a remainder taken to be even", _OLDER, "fault", None, ("the operator %",), gone_in=_NEWEST, says="misaligned"),
    Bug("flatten runs an inverted inner loop", _OLDER, _WRONG, None, (_FLATTEN,), gone_in=_NEWEST),
    Bug("a pipelined block under 128 bytes", _OLDER, "fault", None, ("descriptor", "loop"), gone_in=_NEWEST),
    Bug("a scale byte of 0", _OLDER, _WRONG, None, ("scales",), (_CLUSTER,), gone_in=_NEWEST),
    Bug("the range of a nested counter", _OLDER, _WRONG, None, ("nested loops",), (_FLATTEN,), _NEWEST, "gfx942"),
    Bug("two products through one accumulator", _OLDER, "race", None, ("dot", "loop"), (_CLUSTER,), _NEWEST, "sm100"),
)


def figures(setting: Setting, builds: dict[str, str]) -> Iterator[tuple[str, str]]:
    searches = [
        Search([bug for bug in BUGS if (bug.release, bug.target) == place], CORE_SECONDS)
        for place in dict.fromkeys((bug.release, bug.target) for bug in BUGS)
    ]
    for each in times_to(searches, setting, builds):
        yield f"{each.bug.name} ({each.bug.release})", str(each)
