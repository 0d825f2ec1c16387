import pytest

from layoutfuzz.cli.check import check
from layoutfuzz.errors import BadInput
from tests.support.command import layoutfuzz

ROW = "BlockedLayout([2], [32], [1], [0])"
# Triton 3.9 stores two elements at once here, though the padding misaligns them.
PADDED = "#ttg.padded_shared<[2:+1] {order = [0], shape = [64]}>"
TYPED = "tensor<64xf16, #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>>"
CHECK = ("check", "--shape", "64", "--dtype", "i32", "--engine", "emulator", "--src", ROW, "--dst")


def test_a_sound_pair_passes_at_the_shape_and_element_of_a_pasted_type(tmp_path):
    done = layoutfuzz(tmp_path, "check", "--engine", "emulator", "--src", ROW, "--dst", TYPED)
    assert done.status == 0, done
    assert all(each in done.out for each in ("passed  convert  sm90", "64 x fp16"))
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_failure_is_known_or_else_new_and_saved_once(tmp_path):
    known = layoutfuzz(tmp_path, *CHECK, PADDED)
    assert known.status == 0, known
    assert all(each in known.out for each in ("fault  shared  sm90", "misaligned address", "A known bug"))
    for said in ("Saved: found/fault-shared-padded", "Already saved"):
        new = layoutfuzz(tmp_path, *CHECK, PADDED, "--ignore-known", "--corpus", "found")
        assert (new.status, said in new.out) == (1, True), new
    assert layoutfuzz(tmp_path, "replay", "found", "--engine", "emulator").outcomes == ["still-failing"]


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"destination": "Blocked([1], [32], [4], [0])"}, "number of warps, and they have 1 and 4"),
        ({"destination": "Blocked([1], [32], [1], [0], [[1]])"}, "CTAs"),
        ({"destination": "Blocked([1])"}, "--dst: Blocked: missing"),
        ({"destination": "NVMMAShared(0, 16, 1)"}, "16 bits, and not for i32"),
        ({"destination": PADDED, "dtype": "bool"}, "cannot hold bool"),
        ({"target": "gfx942"}, "32 lanes"),
        ({"dtype": "fp8e4b8"}, "which sm90 lacks"),
        ({"shape": None}, "--shape is needed, since neither"),
        ({"dtype": None, "source": TYPED, "destination": TYPED.replace("f16", "f32")}, "--dtype is needed.*differ"),
        ({"shape": "8x8"}, "--src: the layout has rank 1"),
    ],
)
def test_a_pair_that_cannot_be_checked_is_bad_input(changed, message):
    arguments = {"source": ROW, "destination": ROW, "shape": "64", "dtype": "i32", "target": "sm90", "folder": None}
    with pytest.raises(BadInput, match=message):
        check.callback(**arguments | changed, ignore_known=False, triton=None, engine="emulator", jobs=1)
