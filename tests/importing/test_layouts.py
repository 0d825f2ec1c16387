"""Layouts, shapes and element types, in every spelling."""

from contextlib import suppress
from functools import cache

import pytest
from triton.experimental.gluon import language as gl
from triton.tools import LinearLayout

from layoutfuzz.elements import Element
from layoutfuzz.errors import BadInput
from layoutfuzz.importing.layouts import parse_element, parse_pasted, parse_shape
from layoutfuzz.layouts import (
    AMDWMMA,
    NVMMA,
    Blocked,
    DotOperand,
    Layout,
    Linear,
    NVMMAShared,
    Padded,
    SharedLinear,
    Slice,
    TensorMemory,
)
from layoutfuzz.strategies.distributed import Room, draw_distributed
from layoutfuzz.strategies.shapes import draw_block, draw_shape
from layoutfuzz.strategies.shared import Shelf, draw_shared
from layoutfuzz.targets import TARGETS
from tests.support.drawing import Dice
from tests.support.ttgir import garbled, printed, renumbered

ROW = Blocked((1,), (32,), (4,), (0,))
MMA = NVMMA((2, 0), (4, 1), (16, 8))
WMMA = AMDWMMA(3, True, (2, 2), (16, 16, 32), (2, 1))
SPLIT = Padded(((2, 1),), ((0, 1), (0, 2), (1, 0)), ((2, 0),), (4, 4))


def parse_layout(text, shape=None):
    return parse_pasted(text, shape).layout


@cache
def sample():
    found = []
    for dice in map(Dice, range(150)):
        target = TARGETS[dice.one_of(("sm90", "sm90", "gfx942", "gfx1250"))]
        shape = draw_shape(dice, 12, dice.one_of((None, 2)), large=dice.chance(40))
        block = draw_block(dice, shape, dice.one_of((1, 1, 2, 4)))
        found.append((draw_distributed(dice, Room(target, dice.power_of_two(1, 8), shape, block)), shape))
        found.append((draw_shared(dice, Shelf(target, Element.FP16, shape, block)), shape))
    return found


def test_every_spelling_round_trips():
    for index, (layout, shape) in enumerate(sample()):
        for text in (layout.source(), str(layout), printed(layout, Dice(index))):
            assert parse_layout(text, shape) == parse_layout(text) == layout, text
    unread = {"tensor-memory", "tensor-scales", "partitioned"}
    assert {layout.tag for layout, _ in sample()} == set(Layout.members()) - unread


def test_the_repr_of_a_gluon_layout_round_trips():
    for layout, _ in sample()[:120]:
        assert parse_layout(repr(layout.to_gluon())) == layout
        assert parse_layout(repr(gl.constexpr(layout.to_gluon()))) == layout
        assert parse_layout(f"LAYOUT = gl.constexpr({layout.source()})") == layout


def test_a_type_gives_its_layout_its_shape_and_its_element():
    for index, (layout, shape) in enumerate(sample()[:60]):
        sizes, attribute = "x".join(map(str, shape)), printed(layout, Dice(index))
        for text in (
            f"tensor<{sizes}xbf16, {attribute}>",
            f"#a = {attribute}\n#smem = #ttg.shared_memory\n!ttg.memdesc<3x{sizes}xbf16, #a, #smem, mutable>",
        ):
            assert parse_pasted(text) == (layout, shape, Element.BF16), text


@pytest.mark.parametrize(
    "around",
    [
        "'{}'",
        "`{}`",
        "```mlir\n{}\n```",
        "%arg0: {} loc(#loc3)",
        '#loc = loc("a.py":1:0)\n#smem = #ttg.shared_memory\n{}',
    ],
)
def test_what_a_copy_takes_along_makes_no_difference(around):
    assert parse_pasted(around.format(f"tensor<128xf16, {printed(ROW, Dice(0))}>")) == (ROW, (128,), Element.FP16)


def test_what_gluon_prints_for_a_type_is_read():
    tensor = str(gl.distributed_type(gl.float16, [128], ROW.to_gluon()))
    assert parse_pasted(tensor) == parse_pasted(tensor.replace(" ", "\xa0")) == (ROW, (128,), Element.FP16)
    shared = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    buffer = gl.shared_memory_descriptor_type(gl.int32, [8, 4], shared, [3, 8, 4])
    assert parse_pasted(str(buffer)) == (parse_layout(repr(shared)), (8, 4), Element.I32)


def test_a_shape_that_is_asked_for_comes_before_that_of_the_type():
    assert parse_pasted(f"tensor<128x!tt.ptr<f16>, {printed(ROW, Dice(0))}>", (64,)) == (ROW, (64,), Element.POINTER)


def listed(levels, shape, order):
    bases = [(name, [[basis[dim] for dim in order] for basis in each]) for name, each in levels.items()]
    return str(LinearLayout.from_bases(bases, [f"dim{dim}" for dim in order], [shape[dim] for dim in order]))


def test_what_linear_layout_prints_round_trips():
    chosen = [(layout, shape) for layout, shape in sample() if isinstance(layout, Linear | SharedLinear)]
    for index, (layout, shape) in enumerate(chosen):
        names = ("register", "lane", "warp", "block") if isinstance(layout, Linear) else ("offset", "block")
        text = listed({name: getattr(layout, name) for name in names}, shape, Dice(index).shuffled(range(len(shape))))
        assert parse_layout(text) == parse_layout(" ".join(text.split()), shape) == layout, text
    assert {type(layout) for layout, _ in chosen} == {Linear, SharedLinear}


@pytest.mark.parametrize(
    ("old", "new", "fragment"),
    [
        ("   lane=2 -> (2)\n", "", "expected the row lane=2, not lane=4"),
        ("where out dims are: [dim0 (size 32)]", "", "where out dims are"),
        ("dim0", "offset", "those of a tensor"),
        ("lane", "row", "the in dims must be"),
        ("(4)", "(4, 0)", "a number for each"),
    ],
)
def test_a_listing_that_is_no_layout_is_refused(old, new, fragment):
    with pytest.raises(BadInput, match=fragment):
        parse_layout(listed({"lane": [[1], [2], [4], [8], [16]]}, (32,), [0]).replace(old, new))


@pytest.mark.parametrize(
    ("text", "layout"),
    [
        ("ttgl.BlockedLayout(order=[0], size_per_thread=(1,), threads_per_warp=[32], warps_per_cta=[4]),", ROW),
        ("\ufeff  row: gl.constexpr = gl.BlockedLayout(\r\n  [1], [32],  # lanes\r\n  [4], [0],\r\n)\r\n", ROW),
        ("#row=#ttg.blocked<{order=[0],sizePerThread=[1],\r\nthreadsPerWarp = [ 32 ] ,warpsPerCTA=[4]}> // a", ROW),
        (
            f"#mma = {printed(MMA, Dice(0))}\n#ttg.dot_op<{{opIdx = 0, parent = #mma, kWidth = 2}}>",
            DotOperand(0, MMA, 2),
        ),
        ("SliceLayout(dim=1, parent=NVMMADistributedLayout([2, 0], [4, 1], [16, 8]))", Slice(1, MMA)),
        ("Linear(lane=[1, 0, 0, 2, 0], warp=[0])", Linear((), ((1,), (0,), (0,), (2,), (0,)), ((0,),), (), (4,))),
        ("gl.PaddedSharedLayout([[2, 1]], [[0, 1], [0, 2], [1, 0]], block_bases=[[2, 0]], shape=[4, 4])", SPLIT),
        ("gl.PaddedSharedLayout([[2, 1]], [[0, 1], [0, 2], [1, 0]], cga_layout=[[1, 0]], shape=[4, 4])", SPLIT),
        ("gl.PaddedSharedLayout.with_identity_for([[2, 1]], [4, 4], [1, 0], [[1, 0]])", SPLIT),
        ("#ttg.padded_shared<[2:+1] {order = [0], shape = [4]}>", Padded(((2, 1),), ((1,), (2,)), (), (4,))),
        ("gl.amd.AMDWMMALayout(3, True, [2, 2], [16, 16, 32], tiles_per_warp=[2, 1])", WMMA),
        ("gl.amd.AMDWMMALayout(3, True, [[0, 1], [2, 0]], [[1, 0]], [16, 16, 32])", WMMA),
        (
            "#ttg.amd_wmma<{version = 3, isTranspose = true, ctaLayout = {register = [[1, 0]], "
            "warp = [[0, 1], [2, 0]]}, instrShape = [16, 16, 32]}>",
            WMMA,
        ),
        ("#ttg.amd_wmma<{version = 1, isTranspose = false, ctaLayout = {}}>", AMDWMMA(1, False, (1, 1))),
        ("NVMMASharedLayout.get_default_for([64, 32], gl.float16)", NVMMAShared(64, 16)),
        ("NVMMASharedLayout.get_default_for([4, 64], gl.float32)", NVMMAShared(0, 32)),
        ("#ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>", TensorMemory((128, 64))),
        ("TensorMemoryLayout((128, 64), col_stride=2, cta_split_num=None)", TensorMemory((128, 64), 2)),
    ],
)
def test_what_people_and_releases_write(text, layout):
    assert parse_layout(text) == layout


def test_a_rotating_layout_becomes_the_linear_one_that_places_alike():
    text = "#ttg.amd_rotating_shared<{vec = 1, perPhase = 1, maxPhase = 2, order = [1, 0]}>"
    layout = parse_layout(text, (8, 4))
    assert isinstance(layout, SharedLinear)
    # Rows alternate between two phases, and each second pair of rows has them the other way round.
    assert (layout.offsets((8, 4))[:, 0] % 4).tolist() == [0, 1, 1, 0, 0, 1, 1, 0]


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("", "is not a layout"),
        ("BlockedLayout([1], [32], [4])", "missing a required argument: 'order'"),
        ("BlockedLayout([1], [32], [4], [1])", "order is [1]"),
        ("BlockedLayout([1], [WARP], [4], [0])", "cannot read 'WARP'"),
        ("BlockedLayout([1], [32], 4, [0])", "warps_per_cta is 4; it must be a list"),
        ("BlokedLayout([1], [32], [4], [0])", "did you mean BlockedLayout?"),
        ("SliceLayout(0, SwizzledSharedLayout(1, 1, 1, [1, 0]))", "must be a distributed layout"),
        ("NVMMASharedLayout(128, 8, fp4_padded=True)", "padded fp4"),
        ("AMDWMMALayout(2, True, [[1, 0], [0, 1]])", "row-major grid"),
        ("#ttg.slice<{dim = 0, parent = #mma}>", "'#mma' is not defined"),
        ("#a = #ttg.slice<{dim = 0, parent = #a}>\n#a", "nested more than"),
        ("#ttg.swizzled_shared<{vec = 1, vec = 2}>", "twice"),
        ("#ttg.partitioned_shared<{numGroups = 2}>", "no layout '#ttg.partitioned_shared'"),
        ("#ttg.blocked<{order = " + "[" * 5000, "nested more than"),
        ("SliceLayout(0, " * 100 + ")" * 100, "nested more than"),
        ("-" * 19_000 + "1", "nested more than"),
        ("[" * 30_000, "longer than the limit"),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_layout_gets_one_line_that_names_the_cause(text, fragment):
    with pytest.raises(BadInput) as raised:
        parse_layout(text)
    assert fragment in str(raised.value)
    assert "\n" not in str(raised.value)


def test_a_layout_must_fit_the_shape():
    with pytest.raises(BadInput, match="rank 1, and the shape 8x8 has rank 2"):
        parse_layout(str(ROW), (8, 8))
    with pytest.raises(BadInput, match="does not fit the shape 8x8"):
        parse_layout(str(SPLIT), (8, 8))


def test_text_is_never_evaluated(tmp_path):
    write = f"open({str(tmp_path / 'ran')!r}, 'w')"
    for text in (write, f"BlockedLayout([1], [32], [4], [{write}])", f"{ROW} if {write} else 0", f"{write}.{ROW}"):
        with pytest.raises(BadInput):
            parse_layout(text)
    assert not list(tmp_path.iterdir())


def test_garbage_gives_a_layout_or_bad_input():
    read = 0
    for dice in map(Dice, range(1500)):
        layout, shape = dice.one_of(sample())
        text = dice.one_of((garbled, renumbered))(
            dice.one_of((layout.source(), str(layout), printed(layout, dice))), dice
        )
        with suppress(BadInput):
            read += isinstance(parse_layout(text, dice.one_of((shape, None))), Layout)
    assert 60 < read < 900


def test_shapes():
    for text in ("64x32", " 64 X 32 ", "64,32", "[64, 32]", "(64, 32,)", "64\u00d732"):
        assert parse_shape(text) == (64, 32)
    for text in ("", "64x", "0", "48", "-4", "4.0", "64 32", "1024x1024", "2x" * 7 + "2", "9" * 5000, "\u00b2"):
        with pytest.raises(BadInput):
            parse_shape(text)
    for dice, (_, shape) in zip(map(Dice, range(300)), sample(), strict=True):
        text = "x".join(map(str, shape))
        assert parse_shape(text) == shape
        with suppress(BadInput):
            assert min(parse_shape(garbled(text, dice))) >= 1


def test_element_types():
    assert {parse_element(text) for text in ("fp16", "F16", "float16", "gl.float16", "torch.float16")} == {Element.FP16}
    assert [parse_element(element) for element in Element] == list(Element)
    with pytest.raises(BadInput, match="did you mean fp16"):
        parse_element("ffp16")
