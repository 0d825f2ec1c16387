"""`layoutfuzz targets`: what each target has, and which engines can check it on this machine."""

import click

from layoutfuzz.cli.output import complain
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.engines import gpu
from layoutfuzz.errors import ToolError
from layoutfuzz.outcome import COMPILER, EMULATOR, GPU
from layoutfuzz.strategies.families import layout_families
from layoutfuzz.strategies.programs import choose_operations
from layoutfuzz.targets import KIB, TARGETS, Target

UNTRIED = "layoutfuzz has never been run on AMD hardware: the gpu engine is untried for gfx targets."


def targets() -> int:
    devices = _devices()
    for target in TARGETS.values():
        click.echo(_describe(target, [device for device in devices if device.architecture == target.name]))
    click.echo(UNTRIED)
    return ExitStatus.OK


def _devices() -> list[gpu.Device]:
    if all(map(gpu.why_no_gpu, TARGETS.values())):
        return []
    try:
        with gpu.start_server() as server:
            return gpu.list_devices(server.address)
    except ToolError as error:
        complain(f"cannot look for GPUs: {error}")
        return []


def _describe(target: Target, devices: list[gpu.Device]) -> str:
    aliases = f" ({', '.join(target.aliases)})" if target.aliases else ""
    ctas = f", clusters of up to {target.max_ctas} CTAs" if target.max_ctas > 1 else ""
    rows = {
        "layouts": layout_families(target),
        "operations": choose_operations(None, target),
        "engines": [EMULATOR, COMPILER, *(f"{GPU} ({device.name})" for device in devices[:1])],
    }
    head = f"{target.name}{aliases}: {target.lanes} lanes, {target.shared_bytes // KIB} KiB of shared memory{ctas}"
    return "\n".join([head, *(f"  {name:<12}{', '.join(items)}" for name, items in rows.items())])
