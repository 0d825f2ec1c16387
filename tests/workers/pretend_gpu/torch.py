"""As much of torch as it takes to be seen as an sm90 GPU."""

from types import SimpleNamespace


def _refuse(_):
    raise RuntimeError("a pretended GPU")


version = SimpleNamespace(hip=None)
cuda = SimpleNamespace(
    is_available=lambda: True,
    device_count=lambda: 1,
    get_device_properties=lambda _: SimpleNamespace(name="pretended", major=9, minor=0),
    set_device=_refuse,
)
