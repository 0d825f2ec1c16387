"""Matrix products: chained, with transposed, computed or shared operands, and accumulators that loops carry."""

from layoutfuzz.elements import Element
from layoutfuzz.layouts import Shape
from layoutfuzz.ops import Assign, Dot, Fold, If, Operator, Permute, Precision, ScaledDot, Where
from layoutfuzz.ops.dot import SCALED_RUN, UNIT_SCALE, least_depth, sum_type
from layoutfuzz.program.data import Span
from layoutfuzz.program.numerics import FLOAT_DTYPES
from layoutfuzz.program.patterns import Edges
from layoutfuzz.program.types import BlockType
from layoutfuzz.strategies.computed import indices, memory, values, variables
from layoutfuzz.strategies.computed.draft import Body, Draft
from layoutfuzz.targets import Target

# Products are the slowest thing to compile and to emulate, so their sides and their number are limited.
_MOST_WITHOUT_MMA = 32
_MOST_IF_WIDE = 64  # for fp32, and for operands that are scaled in software
_MOST_PRODUCTS = 3
_WARP_GROUP_ROWS = 64
TMA_SIZES = (128, 64)  # what people use TMA and warp specialisation for


def factor_weights(target: Target) -> dict[Element, int]:
    fp8 = {each: 1 for each in target.fp8 if each in FLOAT_DTYPES}
    return {Element.FP16: 12, Element.BF16: 4, Element.FP32: 3, Element.I8: 3, Element.FP64: 1} | fp8


def _has_instruction(target: Target, element: Element) -> bool:
    """Roughly: it only keeps a product small that would be written out in scalar instructions."""
    if target.is_amd and target.lanes == 32:
        return element.bits <= 16
    return element is not Element.FP64


def _factor(draft: Draft, element: Element, shape: Shape) -> str:
    choose, turned = draft.choose, (*shape[:-2], shape[-1], shape[-2])
    reuse = 8 if draft.theme.is_tidy else 25
    name = draft.live(lambda each: each.shape in (shape, turned) and each.element is not Element.BOOL, reuse)
    if not name:
        # An operand that is converted reaches the product through registers, as in a matmul of mixed precision.
        loaded = choose.one_of((Element.I8, Element.FP16, Element.FP32)) if choose.chance(18) else element
        own_shape = turned if choose.chance(25) else shape
        name = draft.keep(memory.load(draft, loaded, own_shape, memory.small_numbers(loaded)))
        # A tile that the product reads from shared memory is now needed in registers as well.
        if values.is_number(loaded) and choose.chance(14):
            wide = draft.cast(name, sum_type(loaded))
            draft.keep(draft.add(Fold(draft.name(), wide, choose.below(len(shape)))) if choose.chance(70) else wide)
    own = draft.type_of(name)
    if values.is_number(own.element) and draft.is_odd(12):
        operator = choose.one_of((Operator.ADD, Operator.MULTIPLY, Operator.MAXIMUM))
        name = draft.apply(operator, name, choose.one_of("12"))
    if own.shape != shape or (shape == turned and choose.chance(25)):
        name = draft.add(Permute(draft.name(), name, (*range(len(shape) - 2), len(shape) - 1, len(shape) - 2)))
    return draft.cast(name, element)


def _sides(draft: Draft, least: int, most: int) -> tuple[int, int, int]:
    """M, K and N, often such that an earlier tensor can be an operand."""
    sides = [draft.choose.one_of(draft.theme.sizes) for _ in range(3)]
    if draft.theme.sizes != TMA_SIZES and not draft.is_odd(45):
        # The cheapest product that still gets the asynchronous instructions, and so a pipeline worth testing.
        sides = [_WARP_GROUP_ROWS, draft.choose.one_of((16, 32, 32, 64)), draft.choose.one_of((16, 32, 64))]
    elif earlier := draft.live(lambda each: len(each.shape) == 2, 60):
        place = draft.choose.below(2)
        sides[place : place + 2] = draft.choose.shuffled(draft.type_of(earlier).shape)
    m, k, n = (min(size, most) for size in sides)
    while m * n > draft.theme.most_elements:
        m, n = (m // 2, n) if m > n else (m, n // 2)
    # An operand takes more code for each element than the result does: addresses, masks and a trip through memory.
    return m, max(min(k, draft.theme.most_elements // (2 * max(m, n))), least), n


def add_dot(draft: Draft) -> None:
    choose, element = draft.choose, draft.theme.elements[0]
    if sum(step.operation == "dot" for step in draft.scope.definitions.values()) >= _MOST_PRODUCTS:
        return
    if choose.chance(15):
        _add_scaled(draft)
        return
    precisions = [None, *(each for each in Precision if each.exists_on(draft.target))]
    precision = choose.one_of(precisions) if element is Element.FP32 else None
    is_slow = not _has_instruction(draft.target, element) or precision not in (None, Precision.TF32)
    most = _MOST_WITHOUT_MMA if is_slow else _MOST_IF_WIDE if element is Element.FP32 else max(draft.theme.sizes)
    m, k, n = _sides(draft, least_depth(element, draft.target), most)
    batch = (2,) if max(m, k, n) <= 32 and choose.chance(12) else ()
    half = element is Element.FP16 and choose.chance(6)
    imprecise = 32 if element.is_fp8 and k >= 32 and choose.chance(30) else None
    result = BlockType(Element.FP16 if half else sum_type(element), (*batch, m, n))
    total, carried = _accumulator(draft, result)
    factors = [
        (_factor(draft, element, (*batch, m, k)), _factor(draft, element, (*batch, k, n)))
        for _ in range(1 + choose.chance(30))
    ]
    for left, right in factors:
        total = draft.add(Dot(draft.name(), left, right, total, precision, half, imprecise))
    if total and not carried and choose.chance(12):
        # The compiler may make a bias the accumulator, so an integer one is of any size: that sum must still wrap.
        bias = memory.load(draft, result.element, result.shape, Edges.ANY if result.element.is_integer else None)
        total = draft.apply(Operator.ADD, total, bias)
    _finish(draft, total, carried)


def _accumulator(draft: Draft, result: BlockType) -> tuple[str | None, str | None]:
    """What the product starts from, and the variable that it then goes to."""
    if draft.loops and not draft.is_odd(25):
        carried = variables.variable(draft, result, 50)
        match draft.choose.weighted({"as it is": 16, "reset": 2, "rescaled": 2}):
            case "reset":
                return draft.add(Where(draft.name(), indices.mask(draft, ()), carried, "0")), carried
            case "rescaled":
                rows = memory.load(draft, result.element, result.shape[-2:-1], Span(-1, 1))
                factors = indices.expanded(draft, rows, result.shape, len(result.shape) - 2)
                return draft.apply(Operator.MULTIPLY, carried, factors), carried
        return carried, carried
    return values.like(draft, result, exact=True) if draft.choose.chance(30) else None, None


def _finish(draft: Draft, total: str | None, carried: str | None) -> None:
    assert total
    if carried:
        draft.add(Assign((carried,), (total,)))
        if draft.choose.chance(15):
            _flush(draft, carried)
    if not carried or draft.choose.chance(10):
        draft.keep(total)


def _flush(draft: Draft, carried: str) -> None:
    """As in a persistent kernel: on some trips a tile is finished, and the accumulator starts again."""
    own, counter = draft.type_of(carried), draft.bodies[draft.loops[-1]].counter
    test = draft.choose.one_of(indices.COMPARISONS)
    condition = draft.apply(test, counter, str(draft.choose.between(1, 2))) if counter else indices.mask(draft, ())
    with draft.inside(Body()) as body:
        if draft.may_store and draft.choose.chance(60):
            memory.store(draft, carried)
        draft.add(Assign((carried,), (draft.full(own.element, own.shape, "0"),)))
    draft.adopt(If(condition, body.program))


def _add_scaled(draft: Draft) -> None:
    choose = draft.choose
    narrow = [Element.U8, *(each for each in (Element.FP8E5, Element.FP8E4NV) if each in draft.target.fp8)]
    elements = choose.shuffled((choose.one_of(narrow), choose.one_of((*narrow, Element.BF16, Element.FP16))))
    most = 128 if draft.target.has_tmem else _MOST_IF_WIDE
    m, k, n = _sides(draft, SCALED_RUN, most if draft.scope.num_warps >= 4 else _MOST_WITHOUT_MMA)
    m, n = max(m, 16), max(n, 16)
    # The two scales may lie far apart, down to the least that there is, if their product is moderate.
    is_extreme = all(each.is_fp8 for each in elements) and choose.chance(50)
    exponents = choose.shuffled((0, 2 * UNIT_SCALE - 12)) if is_extreme else (UNIT_SCALE - 1, UNIT_SCALE)
    operands, scales = [], []
    for side, (element, exponent) in enumerate(zip(elements, exponents, strict=True)):
        depth = k // 2 if element is Element.U8 else k
        data = Edges.ANY if element is Element.U8 else Span(2, 4) if is_extreme else Span(-3, 3)
        operands.append(memory.load(draft, element, (depth, n) if side else (m, depth), data))
        is_scaled = element.bits == 8 and (is_extreme or elements[1 - side].bits > 8 or not side or choose.chance(80))
        shape = (n if side else m, k // SCALED_RUN)
        scales.append(memory.load(draft, Element.U8, shape, Span(exponent, exponent + 1)) if is_scaled else None)
    total, carried = (None, None) if is_extreme else _accumulator(draft, BlockType(Element.FP32, (m, n)))
    _finish(draft, draft.add(ScaledDot(draft.name(), operands[0], operands[1], total, scales[0], scales[1])), carried)
