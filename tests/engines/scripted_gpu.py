"""Stands where the GPU's worker does, and misbehaves as the name of each binary says."""

import os
import signal
from pathlib import Path

import numpy as np

from layoutfuzz.engines.gpu import Prepare
from layoutfuzz.engines.runs import Run
from layoutfuzz.errors import KernelFault


def start(journal):
    prepared = []

    def handle(request):
        if isinstance(request, Prepare):
            return prepared.append(request.device)
        assert prepared == [request.device]
        with Path(journal).open("a") as file:
            print(os.getpid(), file=file)
        # One word for each launch so far.
        action = request.binary.name.split()[len(Path(journal).read_text().split()) - 1]
        if action == "die":
            os.kill(os.getpid(), signal.SIGKILL)
        if action == "abort":
            os.abort()
        if action == "hang":
            signal.pause()
        return {
            "pass": [Run({"out": np.ones(1, np.uint8)})],
            "fault": [Run({}, KernelFault("fault", "misaligned address"))],
            "refuse": "the driver says no",
        }[action]

    return handle
