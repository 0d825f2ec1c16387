"""wrong-result on Triton 3.6.0, sm90

product of 16 x 16 x fp32 in DotOperand(0, NVMMADistributed([2, 0], [1, 1], [16, 8]), 8) and 16 x 1 x fp32 in
DotOperand(1, NVMMADistributed([2, 0], [1, 1], [16, 8]), 8): 16 of 16 elements wrong; first out_x3[0, 0] (register
0, lane 0, warp 0): got 52.0, expected 59.0

Exits 1 on the bug, 0 when all is right, and 2 when it cannot tell.
"""

import sys

try:
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl
except ImportError as error:
    print(error)
    sys.exit(2)

# An error of the script, such as a layout that this Triton lacks, is not the bug.
sys.excepthook = lambda *error: (sys.__excepthook__(*error), sys.exit(2))

layout0 = gl.constexpr(gl.DotOperandLayout(0, gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8]), 8))
layout1 = gl.constexpr(gl.DotOperandLayout(1, gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8]), 8))
layout2 = gl.constexpr(gl.NVMMADistributedLayout([2, 0], [1, 1], [16, 8]))


@gluon.jit
def kernel(in_x0, in_x1, in_x2, out_x3):
    offsets0 = gl.arange(0, 16, gl.SliceLayout(1, layout0))[:, None] * 16 + gl.arange(0, 16, gl.SliceLayout(0, layout0))[None, :]
    x0 = gl.load(in_x0 + offsets0)
    offsets1 = gl.arange(0, 16, gl.SliceLayout(1, layout1))[:, None]
    x1 = gl.load(in_x1 + offsets1)
    offsets2 = gl.arange(0, 16, gl.SliceLayout(1, layout2))[:, None]
    x2 = gl.load(in_x2 + offsets2)
    x3 = gl.nvidia.hopper.mma_v2(x0, x1, x2)
    gl.store(out_x3 + offsets2, x3)


OPTIONS = {"num_warps": 1, "num_ctas": 1}
ARGUMENTS = {
    "in_x0": ("float32", [2.0, 1.0, 3.0, 1.0, 2.0, 2.0, 1.0, 3.0, 2.0, 1.0, 1.0, 2.0, 2.0, 3.0, 1.0, 3.0, 2.0, 1.0, 2.0, 3.0, 3.0, 1.0, 3.0, 2.0, 2.0, 2.0, 2.0, 1.0, 2.0, 1.0, 3.0, 1.0, 1.0, 1.0, 1.0, 3.0, 1.0, 2.0, 3.0, 1.0, 3.0, 1.0, 1.0, 2.0, 3.0, 2.0, 3.0, 1.0, 2.0, 3.0, 2.0, 1.0, 1.0, 3.0, 2.0, 2.0, 2.0, 1.0, 1.0, 3.0, 3.0, 2.0, 1.0, 3.0, 2.0, 3.0, 2.0, 1.0, 2.0, 1.0, 1.0, 1.0, 2.0, 3.0, 2.0, 2.0, 3.0, 3.0, 3.0, 3.0, 3.0, 2.0, 1.0, 2.0, 3.0, 2.0, 2.0, 3.0, 2.0, 1.0, 3.0, 3.0, 3.0, 1.0, 3.0, 1.0, 1.0, 3.0, 1.0, 3.0, 3.0, 3.0, 3.0, 3.0, 2.0, 3.0, 3.0, 2.0, 2.0, 3.0, 2.0, 1.0, 1.0, 3.0, 1.0, 3.0, 2.0, 2.0, 1.0, 1.0, 2.0, 2.0, 3.0, 3.0, 1.0, 1.0, 2.0, 2.0, 3.0, 2.0, 1.0, 3.0, 1.0, 3.0, 2.0, 2.0, 3.0, 1.0, 1.0, 3.0, 3.0, 1.0, 3.0, 3.0, 3.0, 1.0, 2.0, 3.0, 1.0, 3.0, 2.0, 2.0, 1.0, 2.0, 3.0, 2.0, 2.0, 3.0, 2.0, 1.0, 3.0, 3.0, 1.0, 2.0, 1.0, 3.0, 1.0, 2.0, 3.0, 3.0, 2.0, 1.0, 3.0, 3.0, 1.0, 3.0, 2.0, 2.0, 3.0, 1.0, 2.0, 3.0, 1.0, 3.0, 3.0, 2.0, 1.0, 3.0, 3.0, 3.0, 1.0, 3.0, 2.0, 1.0, 2.0, 1.0, 3.0, 1.0, 3.0, 2.0, 3.0, 1.0, 1.0, 2.0, 2.0, 3.0, 1.0, 2.0, 2.0, 2.0, 1.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 3.0, 3.0, 3.0, 3.0, 1.0, 3.0, 3.0, 3.0, 1.0, 1.0, 3.0, 3.0, 3.0, 2.0, 1.0, 3.0, 2.0, 3.0, 1.0, 3.0, 1.0, 3.0, 3.0, 3.0, 2.0, 1.0, 1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 2.0, 3.0, 2.0, 3.0, 2.0, 2.0]),
    "in_x1": ("float32", [1.0, 1.0, 1.0, 1.0, 2.0, 3.0, 1.0, 1.0, 3.0, 3.0, 3.0, 3.0, 2.0, 2.0, 2.0, 2.0]),
    "in_x2": ("float32", [2.0, 2.0, 3.0, 2.0, 1.0, 1.0, 2.0, 2.0, 3.0, 1.0, 1.0, 3.0, 2.0, 3.0, 3.0, 1.0]),
    "out_x3": ("float32", [-2.8735182454018313e-16] * 16),
}
EXPECTED = {
    "out_x3": [59.0, 59.0, 60.0, 64.0, 69.0, 69.0, 77.0, 64.0, 71.0, 65.0, 71.0, 75.0, 59.0, 72.0, 76.0, 62.0],
}


def fail(message):
    print(message)
    sys.exit(1)


def on_gpu():
    import torch

    if not torch.cuda.is_available() or "sm{}{}".format(*torch.cuda.get_device_capability()) != "sm90":
        raise RuntimeError("this machine has no sm90 GPU")
    tensors = {name: torch.tensor(data, dtype=getattr(torch, kind)).cuda() for name, (kind, data) in ARGUMENTS.items()}
    kernel.warmup(**tensors, grid=(1,), **OPTIONS)._init_handles()
    try:
        kernel[(1,)](**tensors, **OPTIONS)
        torch.cuda.synchronize()
    except RuntimeError as error:
        fail(error)
    return tensors


def on_emulator():
    import ml_dtypes  # noqa: F401 (gives NumPy bfloat16)
    import numpy as np

    import layoutfuzz

    arrays = {name: np.array(data, kind) for name, (kind, data) in ARGUMENTS.items()}
    try:
        layoutfuzz.emulate(kernel, **arrays, target="sm90", **OPTIONS)
    except layoutfuzz.KernelFault as fault:
        fail(f"{fault.kind}: {fault}")
    return arrays


def main():
    for engine in [on_gpu, on_emulator]:
        try:
            results = engine()
        except Exception as error:
            print(f"cannot run {engine.__name__}: {error}")
            continue
        for name, expected in EXPECTED.items():
            if (got := results[name].tolist()) != expected:
                fail(f"{engine.__name__}, {name} is wrong\ngot      {got}\nexpected {expected}")
        print(f"{engine.__name__}, all is right")
        return 0
    return 2


if __name__ == "__main__":
    sys.exit(main())
