"""Every pipeline: a producer and a consumer, over stages that each have a full and an empty mbarrier."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from layoutfuzz.errors import require
from layoutfuzz.layouts.bases import check_power_of_two
from layoutfuzz.ops.asynchronous import MBARRIER, MBARRIER_FLAWS, allocate_mbarriers, invalidate_mbarriers
from layoutfuzz.program.flaws import Flaw
from layoutfuzz.program.scope import Scope
from layoutfuzz.program.step import Name, Step, Synchronised
from layoutfuzz.program.types import BufferType, MemoryType
from layoutfuzz.program.values import Buffer, Values
from layoutfuzz.program.writer import RUNTIME_ZERO, KernelWriter

MAX_TILES = 16
MAX_DEFAULT_WARPS = 8  # the registers of a CTA must go round both partitions
WORKER_REGISTERS = 80
STAGE, FULL, EMPTY = "ring.index(index)", "full.index(index)", "empty.index(index)"  # as either side names them
_RING = ["ring", "full", "empty"]

Side = dict[str, str]  # the further parameters of one side's function, with their arguments


def can_specialise(scope: Scope) -> bool:
    """WarpSpecializeOp::verify wants whole warpgroups in the default partition."""
    return not scope.depth and 4 <= scope.num_warps <= MAX_DEFAULT_WARPS


@dataclass(frozen=True)
class Ring(Synchronised):
    """Passes `tiles` tiles through the stages of the new stack `buffer`.

    With `workers`, one side runs in so many warps of its own; with none, both take turns in one loop.
    """

    operation = "pipeline"

    buffer: Name
    tiles: int = field(kw_only=True)
    workers: int = field(default=0, kw_only=True)

    @abstractmethod
    def prepare(self, kernel: KernelWriter) -> tuple[Side, Side]:
        """Writes what comes before the ring, and says what the producer and the consumer are given."""

    @abstractmethod
    def produce(self, kernel: KernelWriter) -> None:
        """Fills `STAGE` with tile number `tile`, and reports to `FULL`."""

    @abstractmethod
    def consume(self, kernel: KernelWriter) -> None:
        """Uses `STAGE`, and reports to `EMPTY`."""

    @property
    def workers_consume(self) -> bool:
        return False

    def stack(self, scope: Scope) -> MemoryType:
        ring = scope.types[self.buffer]
        assert isinstance(ring, MemoryType)
        return ring

    def infer(self, scope: Scope) -> None:
        ring = scope.lookup(self.buffer)
        whole = isinstance(ring, MemoryType) and ring.stages and not scope.definitions[self.buffer].operands
        require(whole and scope.num_ctas == 1, "buffer", self.buffer, "it must be a whole stack of stages, in one CTA")
        require(1 <= self.tiles <= MAX_TILES, "tiles", self.tiles, f"it must be 1 to {MAX_TILES}")
        if self.workers:
            check_power_of_two("workers", self.workers, 4)
            rule = f"they need 4 to {MAX_DEFAULT_WARPS} warps, outside any call or loop"
            require(can_specialise(scope), "workers", self.workers, rule)

    def emit(self, kernel: KernelWriter) -> None:
        stages, sides = self.stack(kernel.scope).shape[0], self.prepare(kernel)
        full = allocate_mbarriers(kernel, "full", stages, arrivals=1 + (self.flaw is Flaw.HIGH_COUNT))
        empty = allocate_mbarriers(kernel, "empty", stages)
        given = [[self.buffer, full, empty, *side.values()] for side in sides]
        produce, consume = self._define_produce(kernel, sides[0]), self._define_consume(kernel, sides[1])
        drain = self._define_drain(kernel)
        if self.workers:
            loops = self._define_loop(kernel, produce, sides[0], drain), self._define_loop(kernel, consume, sides[1])
            partitions = [f"({name}, ({', '.join(own)}))" for name, own in zip(loops, given, strict=True)]
            # The default partition comes first.
            ordered = partitions if self.workers_consume else partitions[::-1]
            kernel.line(f"gl.warp_specialize([{', '.join(ordered)}], [{self.workers}], [{WORKER_REGISTERS}])")
        else:
            # The producer runs as far ahead as the ring allows.
            writer, reader, turn, lead = (
                kernel.fresh("writer"),
                kernel.fresh("reader"),
                kernel.fresh("turn"),
                stages - 1,
            )
            kernel.line(f"{writer}, {reader} = ({RUNTIME_ZERO}, {RUNTIME_ZERO}), ({RUNTIME_ZERO}, {RUNTIME_ZERO})")
            with kernel.block(f"for {turn} in range({RUNTIME_ZERO} + {self.tiles + lead}):"):
                with kernel.block(f"if {turn} < {self.tiles}:"):
                    kernel.assign(writer, produce, *given[0], turn, f"*{writer}")
                with kernel.block(f"if {turn} >= {lead}:"):
                    kernel.assign(reader, consume, *given[1], f"{turn} - {lead}", f"*{reader}")
            kernel.line(kernel.call(drain, empty, f"*{writer}"))
        for barriers in (full, empty):
            invalidate_mbarriers(kernel, barriers, stages)
        for name in self.operands:
            if isinstance(kernel.scope.types[name], BufferType):
                kernel.line(f"{name}._keep_alive()")

    def _define_loop(self, kernel: KernelWriter, step: str, side: Side, drain: str | None = None) -> str:
        with kernel.function("side", [*_RING, *side]) as name:
            kernel.line(f"index, phase = {RUNTIME_ZERO}, {RUNTIME_ZERO}")
            with kernel.block(f"for tile in range({RUNTIME_ZERO} + {self.tiles}):"):
                kernel.assign(("index", "phase"), step, *_RING, *side, "tile", "index", "phase")
            if drain:
                kernel.line(f"{drain}(empty, index, phase)")
        return name

    @contextmanager
    def _step(self, kernel: KernelWriter, stem: str, side: Side) -> Iterator[str]:
        with kernel.function(stem, [*_RING, *side, "tile", "index", "phase"]) as name:
            yield name
            kernel.line(f"return {self._next(kernel)}")

    def _define_produce(self, kernel: KernelWriter, side: Side) -> str:
        with self._step(kernel, "produce", side) as name:
            if self.flaw is not Flaw.NO_ACQUIRE:
                # A new mbarrier counts the phase before its first as complete, so the first round does not wait.
                kernel.line(f"{MBARRIER}.wait({EMPTY}, phase ^ 1)")
            self.produce(kernel)
        return name

    def _define_consume(self, kernel: KernelWriter, side: Side) -> str:
        with self._step(kernel, "consume", side) as name:
            barrier = "full.index(0)" if self.flaw is Flaw.WRONG_BARRIER else FULL
            if self.flaw is not Flaw.NO_WAIT:
                kernel.line(f"{MBARRIER}.wait({barrier}, phase{' ^ 1' * (self.flaw is Flaw.WRONG_PHASE)})")
            if self.flaw is Flaw.EARLY_RELEASE:
                kernel.line(f"{MBARRIER}.arrive({EMPTY})")
            self.consume(kernel)
        return name

    def release(self, kernel: KernelWriter) -> None:
        if self.flaw is not Flaw.EARLY_RELEASE:
            kernel.line(f"{MBARRIER}.arrive({EMPTY})")

    def _define_drain(self, kernel: KernelWriter) -> str:
        """The producer acquires every stage once more, so that it ends after the consumer's last release."""
        stages = self.stack(kernel.scope).shape[0]
        with kernel.function("drain", ["empty", "index", "phase"]) as name, kernel.block(f"for _ in range({stages}):"):
            kernel.line(f"{MBARRIER}.wait({EMPTY}, phase ^ 1)")
            kernel.line(f"index, phase = {self._next(kernel)}")
        return name

    def _next(self, kernel: KernelWriter) -> str:
        stages = self.stack(kernel.scope).shape[0]
        return f"(index + 1) % {stages}, phase ^ (index + 1) // {stages}"

    def stages_in_turn(self, values: Values) -> list[Buffer]:
        """The stage of each tile."""
        ring = values.buffers[self.buffer]
        require(not ring.written.any(), "buffer", self.buffer, "nothing may have used it before")
        return [ring.viewed(ring.offsets[number % len(ring.offsets)]) for number in range(self.tiles)]

    def flaws(self, scope: Scope) -> tuple[Flaw, ...]:
        return *MBARRIER_FLAWS, Flaw.NO_ACQUIRE, Flaw.EARLY_RELEASE

    def traits(self, scope: Scope) -> Iterator[str]:
        yield from ["warp specialisation"] * bool(self.workers)

    def simpler(self, scope: Scope) -> Iterator[Step]:
        yield from (replace(self, workers=count) for count in (0, 1) if count < self.workers)
        yield from (replace(self, tiles=count) for count in range(1, self.tiles))

    def described(self, scope: Scope, pairing: str) -> str:
        workers = f", with {self.workers} worker warps" * bool(self.workers)
        return f"pipeline from {pairing} of {self.tiles} tiles through {scope.types[self.buffer]}{workers}"
