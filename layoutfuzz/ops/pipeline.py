"""Pipelines that move tiles from an input to an output, by threads or by TMA."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from layoutfuzz.errors import require
from layoutfuzz.layouts import Distributed, Shape
from layoutfuzz.layouts.plain import plain_layout
from layoutfuzz.ops import tma
from layoutfuzz.ops.asynchronous import MBARRIER, fence_for_async_proxy
from layoutfuzz.ops.global_memory import Store
from layoutfuzz.ops.ring import FULL, STAGE, Ring, Side
from layoutfuzz.ops.shared import Allocate, SharedLoad, plain_filling
from layoutfuzz.program.edits import Edit, spare_names
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Step
from layoutfuzz.program.traits import tensor_traits
from layoutfuzz.program.types import BufferType, TensorType
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import KernelWriter
from layoutfuzz.targets import Target


class Pairing(StrEnum):
    THREADS = "threads to threads"
    TMA_LOAD = "TMA to threads"
    TMA_STORE = "threads to TMA"


def stacked(tile: Shape, tiles: int) -> Shape:
    """Tiles lie one below another in global memory."""
    return (tiles * tile[0], *tile[1:])


def tile_start(tile: Shape) -> str:
    return f"[tile * {tile[0]}{', 0' * (len(tile) - 1)}]"


def tile_pointers(kernel: KernelWriter, tile: TensorType, layout: Distributed | None = None) -> str:
    return f"end + tile * {tile.size} + {kernel.offsets(tile.shape, layout or tile.layout)}"


def load_stage(kernel: KernelWriter, ring: BufferType) -> None:
    tma.expect_block(kernel, FULL, ring)
    tma.emit_load(kernel, "end", tile_start(ring.shape[1:]), FULL, STAGE)


@dataclass(frozen=True)
class Pipeline(Ring, tag="pipeline"):
    """The default warps hold a tile as they do `like`. The other side is TMA, or threads in a plain layout."""

    weight = 3

    like: Name
    pairing: Pairing = Pairing.THREADS

    @property
    def workers_consume(self) -> bool:
        return self.pairing is Pairing.TMA_STORE

    def infer(self, scope: Scope) -> None:
        super().infer(scope)
        ring, tile = scope.buffer(self.buffer), scope.tensor(self.like)
        alike = (ring.shape[1:], ring.element, ring.element) == (tile.shape, tile.element, tile.element.storage)
        require(alike, "like", self.like, "it must have the shape of a stage, and its plain element type")
        if self.pairing is not Pairing.THREADS:
            tma.check_block(scope, self.buffer)
        scope.input(f"into_{self.buffer}", tile.element, stacked(tile.shape, self.tiles))
        scope.plain_output(f"from_{self.buffer}", tile.element, stacked(tile.shape, self.tiles))

    def prepare(self, kernel: KernelWriter) -> tuple[Side, Side]:
        ring, ends = (
            kernel.scope.buffer(self.buffer),
            [kernel.base(f"{side}_{self.buffer}") for side in ("into", "from")],
        )
        for side, pairing in enumerate((Pairing.TMA_LOAD, Pairing.TMA_STORE)):
            if self.pairing is pairing:
                ends[side] = tma.make_descriptor(kernel, ends[side], stacked(ring.shape[1:], self.tiles), ring)
        return {"end": ends[0]}, {"end": ends[1]}

    def produce(self, kernel: KernelWriter) -> None:
        if self.pairing is Pairing.TMA_LOAD:
            load_stage(kernel, kernel.scope.buffer(self.buffer))
            return
        tile = kernel.scope.tensor(self.like)
        layout = tile.layout if self.pairing is Pairing.TMA_STORE else self._plain(kernel.scope)
        kernel.line(f"{STAGE}.store(gl.load({tile_pointers(kernel, tile, layout)}))")
        if self.pairing is Pairing.TMA_STORE:
            fence_for_async_proxy(kernel, self.flaw)
        kernel.line(f"{MBARRIER}.arrive({FULL})")

    def consume(self, kernel: KernelWriter) -> None:
        tile = kernel.scope.tensor(self.like)
        if self.pairing is Pairing.TMA_STORE:
            tma.emit_store(kernel, "end", tile_start(tile.shape), STAGE)
            tma.wait_for_stores(kernel, None)
        else:
            kernel.line(f"gl.store({tile_pointers(kernel, tile)}, {kernel.call(f'{STAGE}.load', tile.layout)})")
            if self.pairing is Pairing.TMA_LOAD:
                fence_for_async_proxy(kernel, None)
        self.release(kernel)

    def _plain(self, scope: Scope) -> Distributed:
        """Each warp has a row to itself."""
        row = (*(1 for _ in scope.tensor(self.like).shape[1:]), scope.warp_size)
        return plain_layout(row, scope.warp_size, self.workers or scope.num_warps)

    def evaluate(self, values: Values) -> None:
        stages, tiles = self.stages_in_turn(values), values.input(f"into_{self.buffer}")
        for stage, tile in zip(stages, tiles.reshape(self.tiles, *stages[0].offsets.shape), strict=True):
            stage.write(tile)
        values.output(f"from_{self.buffer}")[...] = tiles

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return super().flaws(scope) + (Flaw.NO_FENCE,) * (self.pairing is Pairing.TMA_STORE)

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.has_tma else "pipelines"

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.pairing is Pairing.THREADS:
            yield from tensor_traits(replace(scope.tensor(self.like), layout=self._plain(scope)))
        else:
            yield self.pairing
        yield from super().traits(scope)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from super().simpler(scope)
        if self.pairing is not Pairing.THREADS:
            yield replace(self, pairing=Pairing.THREADS)

    def describe(self, scope: Scope) -> str:
        return f"{self.described(scope, self.pairing)}, held as {scope.tensor(self.like).layout}"

    def stand_ins(self, scope: Scope) -> Iterator[Edit]:
        """One tile passes through a buffer of one stage, with the layout of `like` on either side."""
        stack, (_, result) = scope.definitions[self.buffer], spare_names(scope, 2)
        assert isinstance(stack, Allocate)
        layouts = replace(self, workers=0)._plain(scope), scope.tensor(self.like).layout
        for written, read in (layouts, layouts[::-1]):
            steps = *plain_filling(scope, self.buffer, written), SharedLoad(result, self.buffer, read), Store(result)
            yield Edit(steps, elsewhere={stack: (stack.without_stages(),)})
