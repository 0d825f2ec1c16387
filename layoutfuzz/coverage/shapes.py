"""The shapes of emitted code: which instructions move data, at which widths, and in which order."""

import re
from itertools import pairwise

_PTX = re.compile(
    r"^\s*(?:@!?%?\w+\s+)?((?:ld|st|ldmatrix|stmatrix|movmatrix|shfl|prmt|redux|vote|match|atom|red|bar|barrier|fence"
    r"|cp|mapa|mbarrier|mma|wgmma|tcgen05)\.[\w.:]+)",
    re.MULTILINE,
)
_LLVM_ACCESS = re.compile(r"\b(load|store|atomicrmw \w+) (<\d+ x \w+>|\w+)[^\n]*?addrspace\(3\)")
_LLVM = re.compile(rf"{_LLVM_ACCESS.pattern}|\bcall [^@\n]*@llvm\.amdgcn\.([\w.]+)")
# Every case loads its inputs and stores its results, whatever it tests.
_ROUTINE = re.compile(r"(?:ld|st)\.(?:param|global)|work(?:item|group)\.id")
_WIDTH = re.compile(r"\.[bsufvxi]\d.*| .*")


def shapes_of(assembly: str, is_amd: bool) -> frozenset[str]:
    """Each form of such an instruction, and each pair of kinds of them that follow one another."""
    found = (" ".join(filter(None, each.groups())) for each in (_LLVM if is_amd else _PTX).finditer(assembly))
    forms = [form for form in found if not _ROUTINE.match(form)]
    kinds = {form: _WIDTH.sub("", form) for form in set(forms)}
    return frozenset(forms) | {f"{kinds[first]}, {kinds[second]}" for first, second in set(pairwise(forms))}
