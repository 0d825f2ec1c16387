"""Whole cases: one table pairs each operation with its move and its weight."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from layoutfuzz.case import MAX_STEPS, Case
from layoutfuzz.errors import BadInput, unknown
from layoutfuzz.program.flaws import Sanitizer
from layoutfuzz.program.scope import Scope
from layoutfuzz.strategies.builder import LARGE_REGISTER_BITS, Builder
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.moves.async_copy import add_async_copy
from layoutfuzz.strategies.moves.buffer import add_buffer
from layoutfuzz.strategies.moves.combine import add_reduce, add_scan
from layoutfuzz.strategies.moves.control import Move, add_call, add_loop
from layoutfuzz.strategies.moves.convert import add_convert
from layoutfuzz.strategies.moves.gather import add_gather
from layoutfuzz.strategies.moves.global_memory import add_global
from layoutfuzz.strategies.moves.histogram import add_histogram
from layoutfuzz.strategies.moves.mma import add_mma
from layoutfuzz.strategies.moves.pipeline import add_pipeline
from layoutfuzz.strategies.moves.reshape import add_reshape
from layoutfuzz.strategies.moves.shared import add_shared, inspect_buffers, read_back_since
from layoutfuzz.strategies.moves.tma import add_tma
from layoutfuzz.strategies.moves.tmem import add_tmem, has_room_in_tmem
from layoutfuzz.strategies.moves.view import add_view
from layoutfuzz.targets import TARGETS, Target

MAX_NESTING = 2
MAX_HOLDERS = 6  # calls, loops and branches in one case
_CROWDED = MAX_STEPS // 5  # from here only conversions, which leaves room to close every body
LARGE_PERCENT = 4  # of one-move cases, which fill up to 128 registers
_LENGTHS = {1: 20, 2: 10, 4: 25, 8: 27, 14: 18}  # a program ends once it has this many operations under test
_REGISTER_BITS = {2: 35, 3: 40, 4: 20, 5: 5}  # compile time follows registers, and few bugs need many
_FEW_KINDS, _FEW_KINDS_PERCENT = 3, 70
_WARPS = {1: 20, 2: 17, 4: 36, 8: 16, 16: 7, 32: 4}
# A sanitizer makes a kernel ten times as slow to compile.
_SANITIZED_LENGTHS, _SANITIZED_WARPS = {1: 4, 5: 1}, {4: 6, 1: 1, 2: 1, 8: 2}
_CTAS = {1: 82, 2: 11, 4: 7}


@dataclass(frozen=True)
class _Operation:
    weight: int
    move: Move | None = None
    around: Callable[[Builder, Move], None] | None = None  # for operations that hold others
    exists_on: Callable[[Target], bool] = lambda _: True
    in_clusters: bool = True
    warps: range = range(1, 33)
    has_room: Callable[[Builder], bool] = lambda _: True
    is_asynchronous: bool = False


_OPERATIONS = {
    "convert": _Operation(12, add_convert),
    "shared": _Operation(11, add_shared),
    "reduce": _Operation(9, add_reduce),
    "scan": _Operation(13, add_scan),
    "histogram": _Operation(8, add_histogram),
    "gather": _Operation(3, add_gather),
    "reshape": _Operation(11, add_reshape),
    "view": _Operation(12, add_view),
    "global": _Operation(3, add_global),
    "buffer": _Operation(5, add_buffer, exists_on=lambda target: target.is_amd),
    "call": _Operation(9, around=add_call),
    "loop": _Operation(4, around=add_loop),
    "mma": _Operation(7, add_mma, is_asynchronous=True),
    "async-copy": _Operation(
        3,
        add_async_copy,
        exists_on=lambda target: not target.is_amd or bool(target.direct_load_bytes),
        is_asynchronous=True,
    ),
    "tma": _Operation(3, add_tma, exists_on=lambda target: target.has_tma, is_asynchronous=True),
    "tmem": _Operation(
        8,
        add_tmem,
        exists_on=lambda target: target.has_tmem,
        in_clusters=False,
        warps=range(4, 17),
        has_room=has_room_in_tmem,
        is_asynchronous=True,
    ),
    "pipeline": _Operation(
        2, add_pipeline, exists_on=lambda target: target.has_tma, in_clusters=False, is_asynchronous=True
    ),
}
OPERATIONS = tuple(_OPERATIONS)
_DEFAULT_CONTENTS = ("convert", "shared", "reduce")  # for calls and loops, when nothing else is asked for


def choose_operations(
    names: Iterable[str] | None, target: Target, sanitizer: Sanitizer | None = None
) -> tuple[str, ...]:
    offered = [name for name, operation in _OPERATIONS.items() if operation.exists_on(target)]
    usable = [name for name in offered if _OPERATIONS[name].is_asynchronous] if sanitizer else offered
    if sanitizer and target.is_amd:
        raise BadInput(f"layoutfuzz tests {sanitizer} only on NVIDIA targets, not on {target.name}")
    wanted = usable if names is None else [name.strip().lower() for name in names]
    for name in wanted or [""]:
        if name in offered and name not in usable:
            raise BadInput(f"{name} gives {sanitizer} nothing to check; choose from {', '.join(usable)}")
        if name in _OPERATIONS and name not in offered:
            having = ", ".join(each.name for each in TARGETS.values() if _OPERATIONS[name].exists_on(each))
            raise BadInput(f"{target.name} lacks the operation {name}; it is on {having}")
        if name not in offered:
            raise unknown("operation", name, offered)
    return tuple(name for name in offered if name in wanted)


def _few_of(choose: Chooser, operations: tuple[str, ...]) -> tuple[str, ...]:
    """Few kinds meet each other often, and a bug that strikes one kind hides the other kinds' bugs less often."""
    drawn = {choose.weighted({name: _OPERATIONS[name].weight for name in operations}) for _ in range(_FEW_KINDS)}
    return tuple(name for name in operations if name in drawn)


def draw_case(choose: Chooser, target: Target, operations: tuple[str, ...], sanitizer: Sanitizer | None = None) -> Case:
    operations = tuple(name for name in _OPERATIONS if name in operations)  # so that their order changes no case
    counts = {count for name in operations for count in _OPERATIONS[name].warps if count <= target.max_warps}
    num_warps = choose.weighted(
        {count: weight for count, weight in (_SANITIZED_WARPS if sanitizer else _WARPS).items() if count in counts}
    )
    in_clusters = tuple(name for name in operations if _OPERATIONS[name].in_clusters)
    # AMD's backend refuses whatever moves data between the CTAs of a cluster.
    most_ctas = target.max_ctas if in_clusters and not sanitizer and not target.is_amd else 1
    num_ctas = choose.weighted({count: weight for count, weight in _CTAS.items() if count <= most_ctas})
    operations = in_clusters if num_ctas > 1 else operations
    if not sanitizer and choose.chance(_FEW_KINDS_PERCENT):
        operations = _few_of(choose, operations)
    length = choose.weighted(_SANITIZED_LENGTHS if sanitizer else _LENGTHS)
    overflow_checks = not {"reduce", "scan"}.isdisjoint(operations) and choose.chance(12 if length < 4 else 3)
    large = length == 1 and not sanitizer and choose.chance(LARGE_PERCENT)
    register_bits = LARGE_REGISTER_BITS if large else choose.weighted(_REGISTER_BITS)
    builder = Builder(choose, target, Scope(num_warps, num_ctas), register_bits, overflow_checks=overflow_checks)
    plain = tuple(name for name in operations if _OPERATIONS[name].move) or _DEFAULT_CONTENTS
    holders = 0

    def fits(operation: _Operation) -> bool:
        allowed = operation.move is not None or holders < MAX_HOLDERS
        return allowed and builder.written < _CROWDED and operation.has_room(builder)

    def add(names: tuple[str, ...]) -> None:
        nonlocal holders
        possible = [name for name in names if fits(_OPERATIONS[name])] or ["convert"]
        operation = _OPERATIONS[choose.weighted({name: _OPERATIONS[name].weight for name in possible})]
        if operation.move:
            operation.move(builder)
        elif operation.around:
            holders += 1
            operation.around(builder, add_inner)

    def add_inner(_: Builder) -> None:
        add(operations if 0 < builder.scope.depth < MAX_NESTING and choose.chance(60) else plain)

    combining = tuple(name for name in operations if name in ("reduce", "scan"))
    add(combining if overflow_checks else operations)
    for _ in range(length - 1):
        if builder.tested + len(builder.unread) < length:
            add(operations)
    read_back_since(builder, set())
    inspect_buffers(builder)
    return Case(tuple(builder.block.steps), num_warps, num_ctas, choose.below(1 << 16), overflow_checks, sanitizer)
