"""Reads and writes one memory, and finds the races in it.

A race is two accesses to one byte, one of them a write, that nothing orders, whatever their values. Atomics do not race
with each other. Nor do *copies*: stores of one value by one line of the kernel, as where a layout repeats elements.
"""

from collections.abc import Callable, Iterator

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.accesses import KEPT_CELLS, MAX_GRAIN, Access, AccessLog, Mode, Pairs
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.ordering import Order, Ordering
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import KernelFault

CLASH = "one store writes two values to one place"
_ANY_LINE = -1  # of an instruction that the optimiser has made out of several
Update = Callable[[Array, Array], Array]  # from the old values and the rows of the threads that make the update
_RIVALS = {
    Mode.READ: (Mode.WRITE, Mode.ATOMIC),
    Mode.POLL: (Mode.WRITE,),
    Mode.ATOMIC: (Mode.WRITE, Mode.READ),
    Mode.WRITE: (Mode.WRITE, Mode.ATOMIC, Mode.READ, Mode.POLL),
}


def race_between(symptom: str, detail: str, *operations: Operation) -> KernelFault:
    lines, texts = zip(*((operation.line, operation.text) for operation in operations), strict=True)
    return KernelFault("race", symptom, detail, lines, texts)


def runs(data: Array, size: int) -> Array:
    """A view with the `size` bytes that start at each byte as one element, which is far quicker to index."""
    return data if size == 1 else np.ndarray(len(data) - size + 1, f"V{size}", data, strides=(1,))


def gather(data: Array, starts: Array, size: int) -> Array:
    """For each row of `starts`, the `size` elements at each, one run after another."""
    return np.asarray(runs(data, size)[starts].view(data.dtype))


def scatter(data: Array, starts: Array, size: int, values: Array) -> None:
    view = runs(data, size)
    view[starts] = values if size == 1 else np.ascontiguousarray(values).view(view.dtype)


def apply_atomically(data: Array, starts: Array, dtype: np.dtype[np.generic], update: Update) -> tuple[Array, Array]:
    """Threads that share a word take turns, in their order. Gives the word that each found, and who changed it."""
    order = np.argsort(starts, kind="stable")
    turns = np.arange(len(starts)) - np.searchsorted(starts[order], starts[order])
    by_turn, (old, new) = order[np.argsort(turns, kind="stable")], np.empty((2, len(starts)), dtype)
    words = np.ndarray(len(data) - dtype.itemsize + 1, dtype, data, strides=(1,))
    ends = np.cumsum(np.bincount(turns)).tolist()
    for start, end in zip([0, *ends], ends, strict=False):
        rows = by_turn[start:end]
        old[rows] = found = words[at := starts[rows]]
        new[rows] = words[at] = update(found, rows).astype(dtype)
    return old, old.view(f"u{dtype.itemsize}") != new.view(f"u{dtype.itemsize}")


class History:
    """Each access is made by some threads at once, with a row of `starts` each and `size` elements at each start."""

    by_warp = False  # whether the lanes of a warp count as one thread
    # What races with an access that a write follows, races with that write too. But a copy of the write does not.
    replaced: tuple[Mode, ...] = (Mode.WRITE, Mode.ATOMIC)

    def __init__(self, data: Array, grain: int = MAX_GRAIN, kept: int = KEPT_CELLS) -> None:
        self.data = data
        self.log = AccessLog(len(data), grain, kept)
        self.latest: Access | None = None

    def read(self, ordering: Ordering, starts: Array, size: int, threads: Array, order: Order) -> Array:
        access = self.log.begin(ordering, Mode.POLL if order else Mode.READ, starts, size, threads)
        self._record(ordering, access)
        if order:
            self._hand_over(ordering, access, order, np.zeros(len(threads), bool))
        return gather(self.data, starts, size)

    def write(self, ordering: Ordering, starts: Array, size: int, threads: Array, values: Array, order: Order) -> None:
        access = self.log.begin(ordering, Mode.ATOMIC if order else Mode.WRITE, starts, size, threads)
        lines, line = self.log.marks("line"), ordering.operation.line or _ANY_LINE
        before = lines[access.cells]
        if (copies := before != 0 if line == _ANY_LINE else (before == line) | (before == _ANY_LINE)).any():
            copies &= self._agree(starts, size, values)
        lines[access.cells] = line
        scatter(self.data, starts, size, values)
        self._record(ordering, access, ~copies if copies.any() else None)
        if order:
            self._hand_over(ordering, access, order, np.ones(len(threads), bool))
        if not order and gather(self.data, starts, size).tobytes() != values.tobytes():
            self._clash(ordering, access, ~self._agree(starts, size, values))

    def update(
        self,
        ordering: Ordering,
        starts: Array,
        dtype: np.dtype[np.generic],
        threads: Array,
        update: Update,
        order: Order,
    ) -> Array:
        access = self.log.begin(ordering, Mode.ATOMIC, starts, dtype.itemsize, threads)
        old, changes = apply_atomically(self.data, starts, dtype, update)
        self._record(ordering, access)
        self._hand_over(ordering, access, order, changes)
        return old

    def _hand_over(self, ordering: Ordering, access: Access, order: Order, changes: Array) -> None:
        """After the access is checked: what it acquires orders what follows, but it could itself have come sooner."""
        words = access.cells.reshape(len(access.makers), -1)
        ordering.hand_over(access.makers, words, self.log.marks("release"), order, changes)

    def _agree(self, starts: Array, size: int, values: Array) -> Array:
        """For each cell, whether it holds these values."""
        return np.asarray((gather(self.data, starts, size) == values).reshape(-1, self.log.grain).all(axis=1))

    def _record(self, ordering: Ordering, access: Access, fresh: Array | None = None) -> None:
        """`fresh` says at which cells a write is no copy, unless it is at none."""
        for mode in filter(self.log.has, _RIVALS[access.mode]):
            for pairs in self._rivals(ordering, access, mode, fresh):
                ordered = ordering.precedes(pairs.firsts, pairs.earlier.time, pairs.seconds, self.by_warp)
                if not ordered.all():
                    self._report(ordering.threads, pairs.only(~ordered))
        if access.mode is Mode.WRITE:
            self.log.cut(access.cells if fresh is None else access.cells[fresh], self.replaced)
        self.log.keep(access)
        self.latest = access

    def _clash(self, ordering: Ordering, access: Access, lost: Array) -> None:
        """Threads of one store gave a cell several values, and the last has won.

        The lanes of a warp come out of a reduction a last bit apart, and all of them store. So only the last lane of
        each warp is held to the winner.
        """
        keys = access.cells * ordering.threads.count + access.threads // ordering.threads.lanes
        last_lanes = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
        self._report_clash(ordering.threads, access, last_lanes[lost[last_lanes]])

    def _report_clash(self, threads: Threads, access: Access, losers: Array) -> None:
        if len(losers):
            cells = access.cells[losers]
            winners = self.log.users(access.cells, access.threads, cells)[0]
            self._report(threads, Pairs(access, access.threads[losers], access, winners, cells))

    def _rivals(self, ordering: Ordering, access: Access, mode: Mode, fresh: Array | None) -> Iterator[Pairs]:
        raise NotImplementedError

    def _report(self, threads: Threads, unordered: Pairs) -> None:
        raise NotImplementedError

    def byte_name(self, place: int) -> str:
        raise NotImplementedError

    def _detail(self, threads: Threads, pairs: Pairs) -> tuple[str, str]:
        """Of the first pair: what lies between its threads, and the whole story."""
        earlier, (first, *_), later, (second, *_), cells = pairs.only(np.arange(1))
        spans = {"programs": threads.per_program, "CTAs": threads.per_cta, "warps": threads.lanes}
        between = next((name for name, span in spans.items() if first // span != second // span), "lanes")
        said = f"nothing orders the {describe(threads, earlier, first)} and the {describe(threads, later, second)}"
        place = self.byte_name(int(cells[0]) * self.log.grain)
        return between, f"{place}: {said}, {later.mode} after {earlier.mode} between {between}"


def describe(threads: Threads, access: Access, thread: int) -> str:
    return f"{access.mode} `{access.operation.text}` by {threads.name(thread)}"


class ClusterHistory(History):
    """Of shared or tensor memory: `size` places for each CTA, one CTA's after another."""

    def __init__(
        self, data: Array, ordering: Ordering, name: Callable[[int], str], exact: bool, grain: int = MAX_GRAIN
    ) -> None:
        """With `exact`, the kernel's arithmetic is known not to round, so all the lanes of a store must agree."""
        super().__init__(data, grain, max(KEPT_CELLS, 2 * len(data)))
        self.size = len(data) // (ordering.threads.ctas * ordering.threads.programs)
        self.race: KernelFault | None = None  # the first; the kernel runs on, so that its outputs can be judged too
        self._ordering = ordering
        self._threads = ordering.threads
        self._name = name
        self._exact = exact
        self._remote: list[Access] = []  # to another CTA's memory, and not yet settled

    def _record(self, ordering: Ordering, access: Access, fresh: Array | None = None) -> None:
        if self._threads.ctas > 1:
            self._remote = [each for each in self._remote if not self._is_settled(each)]
            firsts = access.cells[:: len(access.cells) // len(access.makers)]
            if (firsts * access.grain // self.size != self._threads.block[access.makers]).any():
                self._remote.append(access)
        super()._record(ordering, access, fresh)

    def _is_settled(self, access: Access) -> bool:
        first, last = self._threads.program[access.makers[[0, -1]]].tolist()
        return all(access.time <= self._ordering.settled_in(program) for program in range(first, last + 1))

    def _rivals(self, ordering: Ordering, access: Access, mode: Mode, fresh: Array | None) -> Iterator[Pairs]:
        if self.race:
            return iter(())
        floors = (ordering.settled if self._remote else ordering.settled_in_cta)[access.makers]
        return self.log.pairs(access, mode, floors, fresh if mode is Mode.WRITE else None)

    def _clash(self, ordering: Ordering, access: Access, lost: Array) -> None:
        if self._exact:
            self._report_clash(self._threads, access, np.flatnonzero(lost))
        else:
            super()._clash(ordering, access, lost)

    def _report(self, threads: Threads, unordered: Pairs) -> None:
        between, detail = self._detail(threads, unordered)
        symptom = "no barrier between CTAs" if between == "CTAs" else "no barrier within a CTA"
        earlier, later = unordered.earlier, unordered.later
        found = race_between(CLASH if earlier is later else symptom, detail, earlier.operation, later.operation)
        self.race = self.race or found

    def check_exits(self) -> None:
        """A CTA's memory goes when its last thread exits, so one of them must know that its peers are done."""
        if not self._remote:
            return
        threads, clocks = self._threads, self._ordering.known_in_ctas()
        for access in self._remote:
            owners = access.cells * access.grain // self.size
            known = clocks[owners, threads.in_program[access.threads]] >= access.time
            if not self.race and not (safe := known | (owners == threads.block[access.threads])).all():
                index = int(safe.argmin())
                early = describe(threads, access, access.threads[index])
                said = f"CTA {owners[index] % threads.ctas} can exit before the {early}"
                detail = f"{self.byte_name(access.cells[index] * access.grain)}: {said}"
                self.race = race_between("a CTA exits while a peer uses its memory", detail, access.operation)

    def byte_name(self, place: int) -> str:
        block, offset = divmod(int(place), self.size)
        return self._name(offset) + f" of CTA {block % self._threads.ctas}" * (self._threads.ctas > 1)
