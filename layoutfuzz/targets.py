"""What each GPU has. A new target is one row of `TARGETS`."""

import re
from dataclasses import dataclass

from layoutfuzz.elements import Element
from layoutfuzz.errors import unknown

KIB = 1024
MAX_THREADS = 1024


@dataclass(frozen=True)
class Target:
    name: str
    backend: str  # with `arch` and `lanes`, the arguments of Triton's GPUTarget
    arch: int | str
    lanes: int
    shared_bytes: int  # the most that one CTA may have
    max_ctas: int  # in a cluster
    fp8: tuple[Element, ...]
    aliases: tuple[str, ...] = ()
    matrix_version: int = 0  # of AMD's MFMA layout on 64 lanes, and of its WMMA layout on 32

    @property
    def is_amd(self) -> bool:
        return self.backend == "hip"

    @property
    def has_tma(self) -> bool:
        """With it come mbarriers that count bytes, and warp specialisation."""
        return isinstance(self.arch, int) and self.arch >= 90

    @property
    def has_async_store(self) -> bool:
        """AsyncSharedStoreOp::isSupported leaves out sm120 and sm121."""
        return self.has_wgmma or self.has_tmem

    @property
    def has_wgmma(self) -> bool:
        return self.arch == 90

    @property
    def has_tmem(self) -> bool:
        """With it come tcgen05, and TMA's gather and scatter."""
        return self.arch in (100, 103)

    @property
    def has_tmem_int8(self) -> bool:
        """sm103 has dropped tcgen05's products of integers."""
        return self.arch == 100

    @property
    def direct_load_bytes(self) -> tuple[int, ...]:
        """What one lane of AMD's direct-to-shared loads can move."""
        return {"gfx942": (4,), "gfx950": (4, 16)}.get(self.name, ())

    @property
    def has_partitions(self) -> bool:
        """Of shared memory, which a layout can keep a buffer's pieces in."""
        return self.name == "gfx1250"

    @property
    def banks(self) -> int:
        """Of shared memory, each 4 bytes wide."""
        return 64 if self.name in ("gfx950", "gfx1250") else 32

    @property
    def max_warps(self) -> int:
        return MAX_THREADS // self.lanes

    @property
    def elements(self) -> tuple[Element, ...]:
        return tuple(element for element in Element if not element.is_fp8 or element in self.fp8)


_AMPERE_FP8 = (Element.FP8E5, Element.FP8E4B15)
_HOPPER_FP8 = (*_AMPERE_FP8, Element.FP8E4NV)
_AMD_FP8 = (Element.FP8E5, Element.FP8E4NV, Element.FP8E4B8, Element.FP8E5B16)

TARGETS = {
    target.name: target
    for target in (
        Target("sm80", "cuda", 80, 32, 163 * KIB, 1, _AMPERE_FP8, ("a100",)),
        Target("sm86", "cuda", 86, 32, 99 * KIB, 1, _AMPERE_FP8, ("a10", "a40", "rtx3090")),
        Target("sm89", "cuda", 89, 32, 99 * KIB, 1, _HOPPER_FP8, ("l4", "l40s", "rtx4090")),
        Target("sm90", "cuda", 90, 32, 227 * KIB, 4, _HOPPER_FP8, ("h100", "h200")),
        Target("sm100", "cuda", 100, 32, 227 * KIB, 4, _HOPPER_FP8, ("b200",)),
        Target("sm103", "cuda", 103, 32, 227 * KIB, 4, _HOPPER_FP8, ("b300",)),
        Target("sm120", "cuda", 120, 32, 99 * KIB, 4, _HOPPER_FP8, ("rtx5090",)),
        Target("sm121", "cuda", 121, 32, 99 * KIB, 4, _HOPPER_FP8, ("gb10",)),
        Target("gfx90a", "hip", "gfx90a", 64, 64 * KIB, 1, _AMD_FP8, ("mi210", "mi250"), matrix_version=2),
        Target("gfx942", "hip", "gfx942", 64, 64 * KIB, 1, _AMD_FP8, ("mi300", "mi300x", "mi325x"), matrix_version=3),
        Target("gfx950", "hip", "gfx950", 64, 160 * KIB, 1, _AMD_FP8, ("mi350x", "mi355x"), matrix_version=4),
        Target("gfx1100", "hip", "gfx1100", 32, 64 * KIB, 1, _AMD_FP8, matrix_version=1),
        Target("gfx1151", "hip", "gfx1151", 32, 64 * KIB, 1, _AMD_FP8, matrix_version=1),
        Target("gfx1200", "hip", "gfx1200", 32, 64 * KIB, 1, _AMD_FP8, matrix_version=2),
        Target("gfx1201", "hip", "gfx1201", 32, 64 * KIB, 1, _AMD_FP8, matrix_version=2),
        Target("gfx1250", "hip", "gfx1250", 32, 320 * KIB, 4, _AMD_FP8, matrix_version=3),
    )
}


def find_target(name: "str | Target") -> Target:
    """Takes the spellings that people use: `SM90`, `sm_90`, `sm90a`, `cuda:90` and `h100` all name sm90."""
    if isinstance(name, Target):
        return name
    plain = re.sub(r"^(?:sm[_-]?|cuda:)(\d+)[af]?(?::32)?$", r"sm\1", name.strip().strip('"').lower())
    plain = re.sub(r"^(?:hip:)?(gfx\w+)(?::(?:sramecc|xnack)[+-])*(?::32|:64)?$", r"\1", plain)
    for target in TARGETS.values():
        if plain == target.name or plain in target.aliases:
            return target
    raise unknown("target", name, TARGETS)
