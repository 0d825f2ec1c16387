"""A Triton build with faults planted in it. The variable PLANTED names those that are switched on."""

from importlib.util import find_spec
from pathlib import Path

_FAULTS = """

def _plant():
    import os, re, resource, sys, time
    from triton.backends.nvidia.compiler import CUDABackend

    real, real_llir = CUDABackend.make_ptx, CUDABackend.make_llir

    def make_llir(self, source, metadata, *rest):
        metadata["ir"] = str(source)
        if "reduction" in os.environ.get("PLANTED", "").split() and "tt.reduce" in metadata["ir"]:
            print("python: /src/New.cpp:7: void lower(): Assertion `brand_new' failed.", file=sys.stderr)
            raise RuntimeError("PassManager::run failed")
        return real_llir(self, source, metadata, *rest)

    def make_ptx(self, source, metadata, *rest):
        ptx, planted = real(self, source, metadata, *rest), os.environ.get("PLANTED", "").split()
        shuffles = "shfl.sync.bfly" in ptx
        ir = metadata.pop("ir")
        if "once" in planted and "tt.scan" in ir:  # the other faults strike this worker's first scan, and no more
            os.environ["PLANTED"] = ""
        if "padding" in planted and "padded_shared" in ir:  # each store to shared memory is one byte off
            ptx = re.sub(r"(st\\.shared\\S*(?:16|32|64)\\s+\\[ ?%r\\d+)[^\\]]*\\]", r"\\1+1]", ptx)
        if "killed-scan" in planted and "tt.scan" in ir:
            os.kill(os.getpid(), 9)
        if "endless-scan" in planted and "tt.scan" in ir:
            time.sleep(600)
        if "unmodelled-scan" in planted and "tt.scan" in ir:
            ptx = ptx.replace("ret;", "pmevent 1; ret;")
        if "refused-scan" in planted and "tt.scan" in ir:
            print("kernel.py:9:4: error: scans are out of fashion", file=sys.stderr)
            raise RuntimeError("PassManager::run failed")
        if "halves" in planted:  # 16-bit floats are subtracted, not added
            ptx = re.sub(r"add(\\.rn)?\\.f16", "sub.f16", ptx)
        if "maximum" in planted:
            ptx = re.sub(r"\\bmax\\.(s32|f32)", r"min.\\1", ptx)
        if "shuffle" in planted:
            ptx = re.sub(r"(shfl.sync.bfly.b32\\s+%\\w+, %\\w+), 1,", r"\\1, 0,", ptx)
        if "barrier" in planted:
            ptx = re.sub(r"\\bbar(rier)?\\.sync\\s+0;", "", ptx)
        if shuffles and "assertion" in planted:
            print("python: /src/Reduce.cpp:12: void lower(): Assertion `lanes > 0' failed.", file=sys.stderr)
            raise RuntimeError("PassManager::run failed")
        if shuffles and "refusal" in planted:
            print("kernel.py:9:4: error: shuffles are out of fashion", file=sys.stderr)
            raise RuntimeError("PassManager::run failed")
        if shuffles and "abort" in planted:
            os.abort()
        if shuffles and "sleep" in planted:
            time.sleep(600)
        if shuffles and "memory" in planted:
            bytearray(resource.getrlimit(resource.RLIMIT_AS)[0])
        return ptx

    CUDABackend.make_ptx, CUDABackend.make_llir = make_ptx, make_llir


_plant()
"""


def make_planted_build(folder):
    """Links to the installed Triton, but for the package's own `__init__.py`."""
    installed, package = Path(find_spec("triton").origin).parent, folder / "triton"
    package.mkdir()
    for path in installed.iterdir():
        if path.name not in ("__init__.py", "__pycache__"):
            (package / path.name).symlink_to(path)
    (package / "__init__.py").write_text((installed / "__init__.py").read_text() + _FAULTS)
    return folder
