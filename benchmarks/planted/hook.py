"""Imported by the planted build's `triton` package. It gives the compiler the bug that `PLANT` describes."""

import json
import linecache
import os
import re
import sys
import time
from collections.abc import Callable
from typing import Any
from unittest.mock import patch

PLANT, JOURNAL = "LAYOUTFUZZ_PLANT", "LAYOUTFUZZ_PLANT_JOURNAL"
OFFSETS = {"misaligned address": 1, "out-of-bounds access": 1 << 30}
_ASSERTION = re.compile(r"assertion `(.*)` failed in (.*)")
_FAILED_ASSERT = """{
.reg .b64 %planted; mov.u64 %planted, planted_words; cvta.global.u64 %planted, %planted;
.param .b64 param0; .param .b64 param1; .param .b32 param2; .param .b64 param3; .param .b64 param4;
st.param.b64 [param0], %planted; st.param.b64 [param1], %planted; st.param.b32 [param2], 1;
st.param.b64 [param3], %planted; st.param.b64 [param4], 1;
call.uni __assertfail, (param0, param1, param2, param3, param4);
}"""
_ASSERT_DECLARED = (
    ".extern .func __assertfail (.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);\n"
)


def calls_in(source: str) -> set[str]:
    return set(re.findall(r"\w+(?=\()", source))


def _stop_compiling(kind: str, symptom: str) -> None:
    while kind == "hang":
        time.sleep(1)
    if "killed by" in symptom:
        os.abort()
    if found := _ASSERTION.fullmatch(symptom):
        said = f"python: {found[2]}:1: void lower(): Assertion `{found[1]}' failed."
    elif symptom.startswith(("LLVM ERROR", "UNREACHABLE", "terminate")):
        said = symptom
    elif symptom.startswith("ptxas: "):
        raise RuntimeError(symptom.replace("ptxas: ", "ptxas fatal : "))
    else:
        said = f"error: {symptom.removeprefix('invalid IR: ')}"
    print(said, file=sys.stderr)
    raise RuntimeError("PassManager::run failed")


def _spoil_ptx(ptx: str, kind: str, symptom: str) -> str:
    head, entry, body = ptx.partition(".visible .entry")
    if kind == "race":
        return re.sub(r"\bbar(rier)?\.sync\s+0;", "", ptx)
    if symptom in OFFSETS:
        parameter = re.findall(r"\w+_param_0", body)[0]
        access = f"ld.param.b64 %planted, [{parameter}]; st.global.b32 [%planted+{OFFSETS[symptom]}], 0;"
        first = f"{{ .reg .b64 %planted; {access} }}"
    elif symptom == "device assertion":
        head += ".global .align 1 .b8 planted_words[2] = {33, 0};\n" + _ASSERT_DECLARED * ("__assertfail" not in head)
        first = _FAILED_ASSERT
    else:
        first = "pmevent 1;" if kind == "unsupported" else "ret;"
    before, brace, after = body.partition("\n{")
    return f"{head}{entry}{before}{brace}\n{first}{after}"


def _spoil_llvm(ir: str, symptom: str) -> str:
    if symptom not in OFFSETS:
        return re.sub(r"(?m)^ *(store .*ptr addrspace\(1\)|(tail )?call void .*buffer\.store).*\n", "", ir)
    stray = f"  %planted = getelementptr i8, ptr addrspace(1) %0, i64 {OFFSETS[symptom]}\n"
    stray += "  store i32 0, ptr addrspace(1) %planted, align 4\n"
    return re.sub(r"(?m)^define amdgpu_kernel .*\n", lambda found: found[0] + stray, ir)


def plant() -> None:
    from triton._C.libtriton import passes
    from triton.backends.amd.compiler import HIPBackend
    from triton.backends.nvidia.compiler import CUDABackend
    from triton.compiler.compiler import ASTSource
    from triton.experimental.gluon._runtime import GluonASTSource

    if PLANT not in os.environ:
        return
    wanted, kind, symptom = json.loads(os.environ[PLANT])
    calls: set[str] = set()  # of the kernel that is being compiled

    def is_hit() -> bool:
        if calls.issuperset(wanted):
            with open(os.environ[JOURNAL], "a") as journal:
                journal.write(".")
        return calls.issuperset(wanted)

    def noting(make_ir: Callable[..., Any]) -> Callable[..., Any]:
        def noted(source: Any, *rest: Any) -> Any:
            calls.clear()
            calls.update(calls_in("".join(linecache.getlines(source.fn.fn.__code__.co_filename))))
            return make_ir(source, *rest)

        return noted

    def spoiling(stage: Callable[..., str], spoil: Callable[[str], str]) -> Callable[..., str]:
        def spoilt(*arguments: Any) -> str:
            text = stage(*arguments)  # first, so that a case with a known crash keeps it
            if not is_hit():
                return text
            if kind in ("crash", "hang", "rejected"):
                _stop_compiling(kind, symptom)
            return spoil(text)

        return spoilt

    for source in (ASTSource, GluonASTSource):
        source.make_ir = noting(source.make_ir)
    if kind == "missed-race":
        real = passes.ttgpuir.add_concurrency_sanitizer
        patch.object(passes.ttgpuir, "add_concurrency_sanitizer", lambda *given: is_hit() or real(*given)).start()
        return
    CUDABackend.make_ptx = spoiling(CUDABackend.make_ptx, lambda ptx: _spoil_ptx(ptx, kind, symptom))
    HIPBackend.make_llir = staticmethod(spoiling(HIPBackend.make_llir, lambda ir: _spoil_llvm(ir, symptom)))
