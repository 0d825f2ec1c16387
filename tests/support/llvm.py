"""Runs a few lines of LLVM IR on the emulator, with no Triton."""

import numpy as np

from layoutfuzz.emulator.buffers import Region
from layoutfuzz.emulator.launch import Kernel
from layoutfuzz.engines.emulated import pointer
from layoutfuzz.targets import find_target

_MODULE = """
@smem = external addrspace(3) global [0 x i8], align 16
{functions}
define amdgpu_kernel void @kernel(ptr addrspace(1) inreg readonly captures(none) %in, ptr addrspace(1) %out) #0 {{
entry:
  %t = tail call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %t
  %x = load i32, ptr addrspace(1) %from, align 4
{body}
  %to = getelementptr {kind}, ptr addrspace(1) %out, i32 %t
  store {kind} %r, ptr addrspace(1) %to, align 1
  ret void
}}
"""
UNTOUCHED = 0xEE


def run(body, x=(), kind="i32", dtype=np.int32, count=1, warps=1, target="gfx942", functions="", shared=4096, ctas=1):
    """`body` makes `%r`, which is `count` times `dtype`, from the thread's number `%t` and its word `%x` of `%in`."""
    found = find_target(target)
    threads = found.lanes * warps
    words = np.zeros(max(threads, len(x)), np.uint32)
    words[: len(x)] = np.array(x, np.int64)
    out = np.full(threads * count * np.dtype(dtype).itemsize, UNTOUCHED, np.uint8)
    regions = [Region("in", 1 << 40, words.view(np.uint8)), Region("out", 2 << 40, out)]
    text = _MODULE.format(body=body, kind=kind, functions=functions)
    result = Kernel(text, found, warps, ctas, shared).run([pointer(region.address) for region in regions], regions)
    if result.hazard:
        raise result.hazard
    return (out.view(dtype).reshape(threads, count) if count > 1 else out.view(dtype)).tolist()


def when(condition, line, otherwise=-1):
    """Lines in which only the threads with `condition` run `line`, an i32 instruction. The rest get `otherwise`."""
    return f"""
  {condition}
  br i1 %c, label %then, label %after
then:
  %v = {line}
  br label %after
after:
  %r = phi i32 [ %v, %then ], [ {otherwise}, %entry ]"""
