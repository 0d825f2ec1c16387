"""Whole cases: one table pairs each operation with its move and its weight."""

from collections.abc import Callable
from dataclasses import dataclass

from layoutfuzz.case import Case
from layoutfuzz.elements import Element
from layoutfuzz.layouts.amd import MFMA_LANES
from layoutfuzz.layouts.bases import log2
from layoutfuzz.ops.dot import sum_type
from layoutfuzz.program.language import BOTH, ONLY_TRITON, Language
from layoutfuzz.strategies.choices import Chooser
from layoutfuzz.strategies.computed import values, variables
from layoutfuzz.strategies.computed.control import Move, add_call, add_control
from layoutfuzz.strategies.computed.draft import Draft, Theme
from layoutfuzz.strategies.computed.guards import guarded
from layoutfuzz.strategies.computed.products import TMA_SIZES, add_dot, factor_weights
from layoutfuzz.strategies.computed.reductions import add_reduce, add_scan
from layoutfuzz.strategies.computed.workspace import add_turn
from layoutfuzz.targets import Target

_WARPS = {4: 45, 1: 25, 2: 14, 8: 14, 16: 2}
_PRODUCT_WARPS = {4: 65, 8: 20, 2: 8, 1: 7}
_SIZES = {32: 8, 16: 7, 64: 7, 8: 5, 4: 5, 128: 6, 2: 3, 256: 3, 512: 2, 1: 1}
_PRODUCT_SIZES = {64: 24, 32: 12, 16: 8, 128: 9, 8: 2, 2: 1}
_RANKS = {(1,): 6, (2,): 6, (1, 2): 5, (0,): 2, (0, 1): 1, (2, 3): 2}
_ELEMENTS = {Element.I32: 14, Element.FP32: 12, Element.FP16: 5, Element.BF16: 3, Element.I64: 2, Element.I8: 2}
_ELEMENTS |= dict.fromkeys(
    (Element.I16, Element.U8, Element.U16, Element.U32, Element.U64, Element.FP64, Element.BOOL), 1
)
_GRIDS = {(1,): 24, (2,): 3, (3,): 2, (2, 2): 1, (1, 2, 2): 1}
_REGISTERS = 8  # that a thread may need for one tensor, since compile time follows them
_PRODUCT_REGISTERS = 64


@dataclass(frozen=True)
class Operation:
    weight: int
    move: Move | None = None
    around: Callable[[Draft, Move], None] | None = None  # for operations that hold others
    languages: frozenset[Language] = ONLY_TRITON
    exists_on: Callable[[Target], bool] = lambda _: True


OPERATIONS = {
    "index": Operation(28, values.add_index, languages=BOTH),
    "arithmetic": Operation(12, values.add_arithmetic, languages=BOTH),
    "cast": Operation(7, values.add_cast, languages=BOTH),
    "reduce": Operation(18, add_reduce, languages=BOTH),
    "scan": Operation(4, add_scan),
    "reshape": Operation(9, values.add_reshape),
    "gather": Operation(3, values.add_gather),
    "histogram": Operation(2, values.add_histogram),
    "sort": Operation(1, values.add_sort),
    "atomic": Operation(4, values.add_atomic),
    "workspace": Operation(9, add_turn),
    "dot": Operation(19, add_dot),
    "descriptor": Operation(7, values.add_descriptor, exists_on=lambda target: not target.has_partitions),
    "loop": Operation(22, around=add_control, languages=BOTH),
    "call": Operation(3, around=add_call, languages=BOTH),
}


def _draw_operations(choose: Chooser, offered: tuple[str, ...]) -> tuple[str, ...]:
    weights = {name: OPERATIONS[name].weight for name in OPERATIONS if name in offered}
    if (first := choose.weighted(weights)) == "loop":
        return (first,)
    weights.pop("loop", None)
    chosen = {first, *(choose.weighted(weights) for _ in range(choose.weighted({0: 5, 1: 4, 2: 1})))}
    if first != "dot" and choose.chance(70):
        chosen.discard("dot")  # which would take over the program, and most of its time
    if "loop" in offered and choose.chance(80 if chosen & {"dot", "descriptor", "reduce"} else 35):
        chosen.add("loop")
    if "dot" in chosen and "descriptor" in offered and choose.chance(30):
        chosen.add("descriptor")
    return tuple(name for name in OPERATIONS if name in chosen)


def _draw_theme(choose: Chooser, target: Target, language: Language, operations: tuple[str, ...], warps: int) -> Theme:
    threads, grid, on_host = target.lanes * warps, choose.weighted(_GRIDS), choose.chance(55)
    if "dot" in operations:
        factor = choose.weighted(factor_weights(target))
        sizes = tuple(choose.weighted(_PRODUCT_SIZES) for _ in range(2))
        registers = _PRODUCT_REGISTERS
        if target.has_tma and "descriptor" in operations and choose.chance(45):
            sizes, registers = TMA_SIZES, 2 * registers
        most = min(threads * registers, 1 << log2(target.shared_bytes // 8))
        elements, is_tidy = (factor, sum_type(factor)), "loop" in operations and choose.chance(45)
        return Theme(operations, sizes, elements, (2,), most, grid[:1], 2, False, on_host, is_tidy=is_tidy)
    sizes, ranks = tuple(choose.weighted(_SIZES) for _ in range(3)), _RANKS
    if "index" in operations and choose.chance(70):
        # The analysis is put to use only where a thread holds several elements.
        sizes, ranks = (threads * choose.one_of((2, 4, 4, 8)), sizes[0]), {(1,): 3, (1, 2): 1, (2,): 3}
    if "descriptor" in operations and choose.chance(50):
        sizes = (choose.one_of((4, 8, 16)), choose.one_of((1, 2, 4, 8)))  # blocks that are smaller than TMA likes
    elements = choose.weighted(_ELEMENTS), choose.weighted(_ELEMENTS)
    if "reduce" in operations and choose.chance(50):
        # Reductions of the rows of a tile of floats are what the compiler has most tricks for.
        elements, ranks = (Element.FP32, choose.one_of((Element.FP32, elements[0]))), {(2,): 1}
        if choose.chance(60):
            sizes = (choose.one_of((16, 32, 64)), choose.one_of((32, 64, 128)))  # several of a row to each thread
    if is_control_flow := operations == ("loop",):
        ranks = {(0,): 3, (0, 1): 2, (1,): 1}
    # Only AMD's backend has an analysis of ranges.
    has_known_bounds = is_control_flow and choose.chance(50 if target.is_amd else 20)
    return Theme(
        operations,
        sizes,
        elements,
        ranks=choose.weighted({each: ranks[each] for each in ranks if max(each) < 3 or language is Language.TRITON}),
        most_elements=threads * _REGISTERS,
        grid=grid,
        launches=3,
        has_edges={"reduce", "scan", "sort", "atomic"}.isdisjoint(operations) and choose.chance(40),
        has_host_descriptors=on_host,
        has_known_bounds=has_known_bounds,
        is_tidy=has_known_bounds and choose.chance(70),
    )


def _add_moves(draft: Draft) -> None:
    choose, operations = draft.choose, [OPERATIONS[name] for name in draft.theme.operations]
    moves = {each.move: each.weight for each in operations if each.move} or {values.add_operand: 1}
    if draft.has("dot"):
        others = {move: weight for move, weight in moves.items() if move is not values.add_descriptor}
        moves = ({} if draft.theme.is_tidy else others) | {add_dot: 40}

    def add_plain(_: Draft) -> None:
        if not draft.is_crowded:
            choose.weighted(moves)(draft)

    def add_inner(_: Draft) -> None:
        if draft.has("call") and not draft.floor and choose.chance(30):
            add_call(draft, add_plain)
        else:
            add_plain(draft)

    holders = [each.around for each in operations if each.around]
    if draft.has("dot"):
        before, after = int(not holders or draft.is_odd(12)), int(choose.chance(12 if holders else 40))
    else:
        before = choose.weighted({0: 6, 1: 3, 2: 1}) if holders else choose.between(1, 4)
        after = choose.weighted({0: 7, 1: 3}) if holders else 0
    for _ in range(before):
        add_plain(draft)
    for around in holders:
        around(draft, add_plain if around is add_call else add_inner)
    for _ in range(after):
        add_plain(draft)
    variables.use_leaves(draft)


def draw_computed(choose: Chooser, target: Target, language: Language, offered: tuple[str, ...]) -> Case:
    operations = _draw_operations(choose, offered)
    num_warps = choose.weighted(_PRODUCT_WARPS if "dot" in operations else _WARPS)
    draft = Draft(choose, target, language, num_warps, _draw_theme(choose, target, language, operations, num_warps))
    _add_moves(draft)
    is_plain = language is Language.TRITON
    may_cluster = target.max_ctas > 1 and not target.is_amd and not draft.has("workspace")
    has_mfma = draft.has("dot") and target.is_amd and target.lanes == MFMA_LANES
    case = Case(
        (*draft.parameters, *draft.body.program),
        num_warps,
        num_ctas=2 if is_plain and may_cluster and choose.chance(3) else 1,
        seed=choose.below(1 << 16),
        language=language,
        grid=draft.theme.grid,
        num_stages=choose.between(1, 4) if is_plain and "loop" in operations and choose.chance(35) else None,
        launches=draft.theme.launches,
        matrix_instr_nonkdim=choose.one_of((16, 16, 32)) if has_mfma and choose.chance(35) else None,
        kpack=2 if has_mfma and choose.chance(30) else None,
    )
    return guarded(case)
