"""Which arguments an access is held to."""

import pytest

from layoutfuzz.emulator.ptx.decoder import decode_ptx

KERNEL = """
.visible .entry kernel(.param .u64 first, .param .u64 second)
{{
    .reg .pred p; .reg .b32 r; .reg .b64 a, b, c;
    mov.u32 r, %tid.x; setp.eq.b32 p, r, 0;
    {body}
    ld.global.b32 r, [c];
    ret;
}}
"""


@pytest.mark.parametrize(
    ("body", "origins"),
    [
        ("ld.param.b64 a, [first]; ld.param.b64 b, [second]; selp.b64 c, a, b, p;", [{0, 1}]),
        # The address of a parameter is no pointer into its tensor.
        ("mov.b64 a, first; mov.b64 b, second; selp.b64 a, a, b, p; ld.param.b64 c, [a];", []),
        ("mov.b64 a, second; cvta.param.u64 a, a; ld.b64 c, [a];", []),
    ],
)
def test_an_access_is_held_to_the_pointers_that_its_address_comes_from(body, origins):
    assert list(decode_ptx(KERNEL.format(body=body)).flows().origins((0, 1)).values()) == origins
