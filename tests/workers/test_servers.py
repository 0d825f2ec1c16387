import pytest

from layoutfuzz.engines import gpu
from layoutfuzz.targets import TARGETS
from layoutfuzz.workers.servers import Servers


@pytest.mark.parametrize(
    ("architecture", "engines", "said"),
    [
        ("sm90", ("gpu", "emulator"), []),
        ("sm89", ("emulator",), ["Not using the GPU for sm90: this one is sm89, and `--target sm89` would use it"]),
        ("sm75", ("emulator",), ["Not using the GPU for sm90: this one is sm75, and sm75 is no target"]),
    ],
)
def test_auto_says_why_it_leaves_a_gpu_unused(monkeypatch, architecture, engines, said):
    monkeypatch.setattr(gpu, "why_no_gpu", lambda _: None)
    monkeypatch.setattr(Servers, "_devices", [gpu.Device(0, "this one", architecture)])
    lines = []
    assert Servers("auto", 0, lines.append)._engines(TARGETS["sm90"])[0] == engines
    assert lines == said
