"""Records what a GPU does with each sample: `python -m tests.emulator.hardware.recording [FILE]`, on an sm90 GPU."""

import json
import lzma
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from layoutfuzz.engines import gpu
from layoutfuzz.targets import find_target
from tests.emulator.hardware.arithmetic import COMPARISONS, CONVERSIONS, FLOATS, INTEGERS
from tests.emulator.hardware.cooperation import ACCESSES, ATOMICS, CLUSTERS, CONTROL, FAULTS, MATRICES, WARPS
from tests.emulator.hardware.copies import COPIES, REFUSED_COPIES
from tests.emulator.hardware.products import PRODUCTS

FIXTURE = Path(__file__).with_name("sm90.json.xz")
FAULTY = [*FAULTS, *REFUSED_COPIES]
SAMPLES = [
    *INTEGERS,
    *FLOATS,
    *COMPARISONS,
    *CONVERSIONS,
    *WARPS,
    *MATRICES,
    *ACCESSES,
    *ATOMICS,
    *CLUSTERS,
    *CONTROL,
    *PRODUCTS,
    *COPIES,
    *FAULTY,
]


def assemble(ptx):
    """With the ptxas that comes with Triton."""
    from triton import knobs

    with tempfile.TemporaryDirectory() as folder:
        source, product = Path(folder, "sample.ptx"), Path(folder, "sample.cubin")
        source.write_text(ptx)
        command = [knobs.nvidia.ptxas.path, "--gpu-name=sm_90a", source, "-o", product]
        if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise ValueError(f"{done.stderr}{ptx}")
        return product.read_bytes()


def outcome(run):
    """A run as the fixture keeps it."""
    return {"fault": run.fault.symptom} if run.fault else {"results": run.memory["results"].tobytes().hex()}


def load():
    """Outcomes by the digest of their sample."""
    return json.loads(lzma.decompress(FIXTURE.read_bytes()))["outcomes"]


def record(path):
    if reason := gpu.why_no_gpu(find_target("sm90")):
        sys.exit(f"recording needs an sm90 GPU, but {reason}")
    with gpu.start_server() as server, ThreadPoolExecutor() as threads:
        codes = threads.map(assemble, [sample.ptx for sample in SAMPLES])
        if not (devices := [each for each in gpu.list_devices(server.address) if each.architecture == "sm90"]):
            sys.exit("recording needs an sm90 GPU, but torch finds none")
        engine, outcomes = gpu.Gpu(server.address, devices[0].index), {}
        for sample, code in zip(SAMPLES, codes, strict=True):
            (run,) = engine.run(sample.binary(code), [sample.launch], expect_fault=sample in FAULTY)
            outcomes[sample.digest] = outcome(run)
    recording = json.dumps({"device": devices[0].name, "outcomes": outcomes}, indent=0)
    path.write_bytes(lzma.compress(recording.encode(), preset=9 | lzma.PRESET_EXTREME))
    print(f"{len(outcomes)} samples recorded on {devices[0].name}, in {path}")


if __name__ == "__main__":
    record(Path(sys.argv[1]) if sys.argv[1:] else FIXTURE)
