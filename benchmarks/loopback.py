"""A real Ray cluster on this machine's loopback interface, for the benchmarks and the tests."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from secrets import token_hex

HOST = "127.0.0.1"
_START_SECONDS = 120


class LoopbackCluster(ExitStack):
    """A head with no cores. Drivers need `environment` too."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        super().__init__()
        # Even with usage statistics off, Ray asks cloud metadata services where it is. This proxy refuses it.
        dead_end = self.enter_context(socket.socket())
        dead_end.bind((HOST, 0))
        proxy = f"http://{HOST}:{dead_end.getsockname()[1]}"
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True)))
        self.environment = {
            **variables,
            **dict.fromkeys(("http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY"), proxy),
            **dict.fromkeys(("no_proxy", "NO_PROXY"), f"{HOST},localhost"),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on any system, this makes Ray keep to loopback
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": token_hex(32),
            "RAY_TMPDIR": str(self._folder),
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "1000",
        }
        with socket.socket() as probe:
            probe.bind((HOST, 0))
            port = probe.getsockname()[1]
        self.address = f"{HOST}:{port}"
        self._head = "--head", f"--port={port}", "--include-dashboard=false", "--num-cpus=0", "--num-gpus=0"

    def start_head(self) -> None:
        self._start(*self._head)

    def add_node(self, cores: int, gpus: int = 0) -> int:
        """Returns the id of the node's process group."""
        return self._start(f"--address={self.address}", f"--num-cpus={cores}", f"--num-gpus={gpus}")

    def _start(self, *options: str) -> int:
        command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", "--disable-usage-stats", *options]
        command += [
            f"--node-ip-address={HOST}",
            f"--object-store-memory={100 << 20}",
            "--min-worker-port=0",
            "--max-worker-port=0",
        ]
        descriptor, log = tempfile.mkstemp(dir=self._folder)
        with open(descriptor, "w") as output:
            environment = os.environ | self.environment | {"PYTHONUNBUFFERED": "1"}
            node = subprocess.Popen(command, env=environment, stdout=output, stderr=output, start_new_session=True)
        self.callback(node.wait)
        self.callback(kill_node, node.pid)
        deadline = time.monotonic() + _START_SECONDS
        while "Ray runtime started" not in Path(log).read_text():
            if node.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"a Ray node did not start: {Path(log).read_text()}")
            time.sleep(0.1)
        return node.pid


def kill_node(group: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
