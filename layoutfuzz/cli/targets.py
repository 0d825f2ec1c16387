"""`layoutfuzz targets`."""

import click

from layoutfuzz.cli.output import complain, require_linux
from layoutfuzz.cli.status import ExitStatus
from layoutfuzz.errors import ToolError


@click.command()
def targets() -> ExitStatus:
    """List each target with its layouts and operations, and the engines that it has on this machine."""
    require_linux()
    from layoutfuzz.engines import gpu
    from layoutfuzz.report.targets import UNTRIED, describe_target
    from layoutfuzz.targets import TARGETS

    devices = []
    if not all(map(gpu.why_no_gpu, TARGETS.values())):
        try:
            with gpu.start_server() as server:
                devices = gpu.list_devices(server.address)
        except ToolError as error:
            complain(f"cannot look for GPUs: {error}")
    for target in TARGETS.values():
        click.echo(describe_target(target, [device for device in devices if device.architecture == target.name]))
    click.echo(UNTRIED)
    return ExitStatus.OK
