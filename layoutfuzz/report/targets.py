"""What a target has, for `layoutfuzz targets`."""

from layoutfuzz.engines import gpu
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU
from layoutfuzz.strategies.families import layout_families
from layoutfuzz.strategies.mix import operations_of
from layoutfuzz.targets import KIB, Target

UNTRIED = "layoutfuzz has never been run on AMD hardware: the gpu engine is untried for gfx targets."


def describe_target(target: Target, devices: list[gpu.Device]) -> str:
    aliases = f" ({', '.join(target.aliases)})" if target.aliases else ""
    ctas = f", clusters of up to {target.max_ctas} CTAs" if target.max_ctas > 1 else ""
    rows = {
        "layouts": layout_families(target),
        "operations": operations_of(target),
        "engines": [EMULATOR, COMPILER, *(f"{GPU} ({device.name})" for device in devices[:1])],
    }
    head = f"{target.name}{aliases}: {target.lanes} lanes, {target.shared_bytes // KIB} KiB of shared memory{ctas}"
    return "\n".join([head, *(f"  {name:<12}{', '.join(items)}" for name, items in rows.items())])
