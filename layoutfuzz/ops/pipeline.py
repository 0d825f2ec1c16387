"""A producer and a consumer, over a ring of stages that each have a full and an empty mbarrier."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from layoutfuzz.errors import require
from layoutfuzz.layouts import Blocked, Distributed, Shape
from layoutfuzz.layouts.bases import check_power_of_two, row_major
from layoutfuzz.ops import tma
from layoutfuzz.ops.asynchronous import MBARRIER, allocate_mbarriers, fence_for_async_proxy, invalidate_mbarriers
from layoutfuzz.ops.shared import Allocate
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Step
from layoutfuzz.program.traits import tensor_traits
from layoutfuzz.program.values import Values
from layoutfuzz.program.writer import RUNTIME_ZERO, KernelWriter
from layoutfuzz.targets import Target

MAX_TILES = 16
MAX_DEFAULT_WARPS = 8  # the registers of a CTA must go round both partitions
WORKER_REGISTERS = 80
_RING = ["ring", "full", "empty"]


class Pairing(StrEnum):
    THREADS = "threads to threads"
    TMA_LOAD = "TMA to threads"
    TMA_STORE = "threads to TMA"


@dataclass(frozen=True)
class Pipeline(Step, tag="pipeline"):
    """Passes `tiles` tiles from an input to an output, through the stages of the new stack `buffer`.

    One side's threads hold a tile as the tensor `like` is held. The other side is TMA, or threads in a plain layout.
    With `workers`, that side runs in so many warps of its own; with none, both take turns in one loop.
    """

    operation = "pipeline"

    buffer: Name
    like: Name
    tiles: int
    pairing: Pairing = Pairing.THREADS
    workers: int = 0

    def infer(self, scope: Scope) -> None:
        ring, tile = scope.buffer(self.buffer), scope.tensor(self.like)
        suits = ring.stages and isinstance(scope.definitions[self.buffer], Allocate) and scope.num_ctas == 1
        require(suits, "buffer", self.buffer, "it must be a whole stack of stages, in one CTA")
        alike = (ring.shape[1:], ring.element, ring.element) == (tile.shape, tile.element, tile.element.storage)
        require(alike, "like", self.like, "it must have the shape of a stage, and its plain element type")
        require(1 <= self.tiles <= MAX_TILES, "tiles", self.tiles, f"it must be 1 to {MAX_TILES}")
        if self.pairing is not Pairing.THREADS:
            tma.check_block(scope, self.buffer)
        if self.workers:
            check_power_of_two("workers", self.workers, 4)
            room = can_specialise(scope)
            require(
                room, "workers", self.workers, f"they need 4 to {MAX_DEFAULT_WARPS} warps, outside any call or loop"
            )
        scope.input(f"into_{self.buffer}", tile.element, self._extent(tile.shape))
        scope.plain_output(f"from_{self.buffer}", tile.element, self._extent(tile.shape))

    def _extent(self, tile: Shape) -> Shape:
        return (self.tiles * tile[0], *tile[1:])

    def emit(self, kernel: KernelWriter) -> None:
        ring = kernel.scope.buffer(self.buffer)
        stages, ends = ring.shape[0], [kernel.base(f"{side}_{self.buffer}") for side in ("into", "from")]
        for side, pairing in enumerate((Pairing.TMA_LOAD, Pairing.TMA_STORE)):
            if self.pairing is pairing:
                ends[side] = tma.make_descriptor(kernel, ends[side], self._extent(ring.shape[1:]), ring)
        shared = [self.buffer, allocate_mbarriers(kernel, "full", stages), allocate_mbarriers(kernel, "empty", stages)]
        produce, consume = self._define_produce(kernel), self._define_consume(kernel)
        drain = self._define_drain(kernel)
        if self.workers:
            producer, consumer = self._define_loop(kernel, produce, drain), self._define_loop(kernel, consume, None)
            sides = [
                f"({name}, ({', '.join([*shared, end])}))" for name, end in zip((producer, consumer), ends, strict=True)
            ]
            # The default partition, which comes first, is the side that holds tiles as `like` does.
            ordered = sides if self.pairing is Pairing.TMA_STORE else sides[::-1]
            kernel.line(f"gl.warp_specialize([{', '.join(ordered)}], [{self.workers}], [{WORKER_REGISTERS}])")
        else:
            self._emit_one_loop(kernel, shared, ends, (produce, consume, drain))
        for barriers in shared[1:]:
            invalidate_mbarriers(kernel, barriers, stages)
        kernel.line(f"{self.buffer}._keep_alive()")

    def _emit_one_loop(self, kernel: KernelWriter, shared: list[str], ends: list[str], names: tuple[str, ...]) -> None:
        """The producer runs as far ahead as the ring allows."""
        (produce, consume, drain), lead = names, kernel.scope.buffer(self.buffer).shape[0] - 1
        writer, reader, turn = kernel.fresh("writer"), kernel.fresh("reader"), kernel.fresh("turn")
        kernel.line(f"{writer}, {reader} = ({RUNTIME_ZERO}, {RUNTIME_ZERO}), ({RUNTIME_ZERO}, {RUNTIME_ZERO})")
        with kernel.block(f"for {turn} in range({RUNTIME_ZERO} + {self.tiles + lead}):"):
            with kernel.block(f"if {turn} < {self.tiles}:"):
                kernel.assign(writer, produce, *shared, ends[0], turn, f"*{writer}")
            with kernel.block(f"if {turn} >= {lead}:"):
                kernel.assign(reader, consume, *shared, ends[1], f"{turn} - {lead}", f"*{reader}")
        kernel.line(kernel.call(drain, shared[2], f"*{writer}"))

    def _define_loop(self, kernel: KernelWriter, step: str, drain: str | None) -> str:
        with kernel.function("side", [*_RING, "end"]) as name:
            kernel.line(f"index, phase = {RUNTIME_ZERO}, {RUNTIME_ZERO}")
            with kernel.block(f"for tile in range({RUNTIME_ZERO} + {self.tiles}):"):
                kernel.assign(("index", "phase"), step, *_RING, "end", "tile", "index", "phase")
            if drain:
                kernel.line(f"{drain}(empty, index, phase)")
        return name

    def _define_produce(self, kernel: KernelWriter) -> str:
        tile = kernel.scope.tensor(self.like)
        with kernel.function("produce", [*_RING, "end", "tile", "index", "phase"]) as name:
            # A new mbarrier counts the phase before its first as complete, so the first round does not wait.
            kernel.line(f"{MBARRIER}.wait(empty.index(index), phase ^ 1)")
            if self.pairing is Pairing.TMA_LOAD:
                size = tile.size * tile.element.bytes
                tma.emit_load(kernel, "end", self._start(tile.shape), "full.index(index)", "ring.index(index)", size)
            else:
                plain = plain_layout(len(tile.shape), self.workers or kernel.scope.num_warps)
                layout = tile.layout if self.pairing is Pairing.TMA_STORE else plain
                kernel.line(f"ring.index(index).store(gl.load({self._pointers(kernel, layout)}))")
                if self.pairing is Pairing.TMA_STORE:
                    fence_for_async_proxy(kernel)
                kernel.line(f"{MBARRIER}.arrive(full.index(index))")
            kernel.line(f"return {self._next(kernel)}")
        return name

    def _define_consume(self, kernel: KernelWriter) -> str:
        tile = kernel.scope.tensor(self.like)
        with kernel.function("consume", [*_RING, "end", "tile", "index", "phase"]) as name:
            kernel.line(f"{MBARRIER}.wait(full.index(index), phase)")
            if self.pairing is Pairing.TMA_STORE:
                tma.emit_store(kernel, "end", self._start(tile.shape), "ring.index(index)")
            else:
                loaded = kernel.call("ring.index(index).load", tile.layout)
                kernel.line(f"gl.store({self._pointers(kernel, tile.layout)}, {loaded})")
                if self.pairing is Pairing.TMA_LOAD:
                    fence_for_async_proxy(kernel)
            kernel.line(f"{MBARRIER}.arrive(empty.index(index))")
            kernel.line(f"return {self._next(kernel)}")
        return name

    def _define_drain(self, kernel: KernelWriter) -> str:
        """The producer acquires every stage once more, so that it ends after the consumer's last release."""
        stages = kernel.scope.buffer(self.buffer).shape[0]
        with kernel.function("drain", ["empty", "index", "phase"]) as name, kernel.block(f"for _ in range({stages}):"):
            kernel.line(f"{MBARRIER}.wait(empty.index(index), phase ^ 1)")
            kernel.line(f"index, phase = {self._next(kernel)}")
        return name

    def _next(self, kernel: KernelWriter) -> str:
        stages = kernel.scope.buffer(self.buffer).shape[0]
        return f"(index + 1) % {stages}, phase ^ (index + 1) // {stages}"

    def _pointers(self, kernel: KernelWriter, layout: Distributed) -> str:
        tile = kernel.scope.tensor(self.like)
        return f"end + tile * {tile.size} + {kernel.offsets(tile.shape, layout)}"

    @staticmethod
    def _start(tile: Shape) -> str:
        return f"[tile * {tile[0]}{', 0' * (len(tile) - 1)}]"

    def evaluate(self, values: Values) -> None:
        ring, tiles = values.buffers[self.buffer], values.input(f"into_{self.buffer}")
        require(not ring.written.any(), "buffer", self.buffer, "nothing may have used it before")
        for number, tile in enumerate(tiles.reshape(self.tiles, *ring.offsets.shape[1:])):
            ring.viewed(ring.offsets[number % len(ring.offsets)]).write(tile)
        values.output(f"from_{self.buffer}")[...] = tiles

    def lacked_by(self, target: Target, scope: Scope) -> str | None:
        return None if target.has_tma else "pipelines"

    def traits(self, scope: Scope) -> Iterator[str]:
        if self.pairing is Pairing.THREADS:
            tile = scope.tensor(self.like)
            yield from tensor_traits(
                replace(tile, layout=plain_layout(len(tile.shape), self.workers or scope.num_warps))
            )
        else:
            yield self.pairing
        yield from ["warp specialisation"] * bool(self.workers)

    def plainer(self) -> Iterator[Step]:
        yield from (replace(self, workers=count) for count in (0, 1) if count < self.workers)
        yield from (replace(self, tiles=count) for count in range(1, self.tiles))
        if self.pairing is not Pairing.THREADS:
            yield replace(self, pairing=Pairing.THREADS)

    def describe(self, scope: Scope) -> str:
        workers = f", with {self.workers} worker warps" * bool(self.workers)
        size = f"{self.tiles} tiles of {scope.types[self.like]}"
        return f"pipeline from {self.pairing} of {size} through {scope.types[self.buffer]}{workers}"


def plain_layout(rank: int, warps: int) -> Blocked:
    """Lanes along the last dimension, and warps along the first."""
    ones = (1,) * (rank - 1)
    return Blocked((1, *ones), (*ones, 32), (warps, *ones), row_major(rank))


def can_specialise(scope: Scope) -> bool:
    """WarpSpecializeOp::verify wants whole warpgroups in the default partition."""
    return not scope.depth and 4 <= scope.num_warps <= MAX_DEFAULT_WARPS
