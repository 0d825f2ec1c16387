"""The history of each shared byte, and the races in it.

A race is two accesses to one byte, one of them a write, that nothing orders. A write that leaves the byte as it was
races only with reads of an older value, and a read is safe once it follows any one write of the value that it sees.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.code import Operation
from layoutfuzz.emulator.ordering import Ordering
from layoutfuzz.emulator.threads import Threads
from layoutfuzz.errors import KernelFault


class Mode(StrEnum):
    READ = "read"
    WRITE = "write"
    ATOMIC = "atomic"


@dataclass(frozen=True)
class _Access:
    mode: Mode
    places: Array  # bytes of the cluster's shared memory, one CTA's after another
    threads: Array  # one for each place
    time: int
    operation: Operation
    remote: bool


def race_between(symptom: str, detail: str, *operations: Operation) -> KernelFault:
    lines, texts = zip(*((operation.line, operation.text) for operation in operations), strict=True)
    return KernelFault("race", symptom, detail, lines, texts)


class History:
    operation: Operation  # the one under way

    def __init__(self, threads: Threads, ordering: Ordering, size: int, name: Callable[[int], str]) -> None:
        """`size` counts the places of one CTA, and `name` names one."""
        self._name = name
        self._threads = threads
        self._ordering = ordering
        self._size = size
        self._log: list[_Access] = []  # of accesses that may still race
        self._last_remote = 0
        self.writes: dict[int, Operation] = {}  # by time
        total = size * threads.ctas
        self._touched_at, self._changed_at, self._changer = (np.zeros(total, np.int32) for _ in range(3))
        self._changed_atomically = np.zeros(total, bool)
        self.race: KernelFault | None = None  # the first; the kernel runs on, so that its outputs can be judged too

    def read(self, places: Array, threads: Array) -> None:
        access, floor = self._begin(Mode.READ, places, threads)
        recent = self._changed_at[access.places] > floor
        if not self.race and recent.any():
            places, threads = access.places[recent], access.threads[recent]
            atomic = self._changed_atomically[places]
            self._check_against({Mode.ATOMIC}, floor, access, places[atomic], threads[atomic])
            unsure = ~atomic & ~self._ordering.precedes(self._changer[places], self._changed_at[places], threads)
            if unsure.any():
                self._check_other_writers(floor, access, places[unsure], threads[unsure])
        self._end(access)

    def write(self, places: Array, threads: Array, changes: Array, mode: Mode = Mode.WRITE) -> None:
        access, floor = self._begin(mode, places, threads)
        changes = changes.ravel()
        if not self.race and not changes.all():
            again = ~changes & (self._changed_at[access.places] > floor)
            self._check_against({Mode.READ}, floor, access, access.places[again], access.threads[again], outdated=True)
        places, threads = access.places[changes], access.threads[changes]
        recent = self._touched_at[places] > floor
        if not self.race and recent.any():
            rivals = {Mode.READ, Mode.WRITE} if mode is Mode.ATOMIC else set(Mode)
            self._check_against(rivals, floor, access, places[recent], threads[recent])
        self._changed_at[places], self._changer[places] = access.time, threads
        self.writes[access.time] = access.operation
        self._changed_atomically[places] = mode is Mode.ATOMIC
        self._end(access)

    def clash(self, place: int, first: int, second: int) -> None:
        """Two threads wrote different values to `place` in the write just recorded."""
        self._report(self._log[-1], first, self._log[-1], second, place)

    def last_changes(self, places: Array) -> tuple[Array, Array]:
        """Which thread last changed each byte, and when: at time 0 if none has."""
        return self._changer[places], self._changed_at[places]

    def users_of(self, places: Array, threads: Array) -> Array:
        """Two rows: for each byte, the lowest and the highest of its threads, which stand for them all, or -1."""
        users = np.full((2, len(self._changer)), -1, np.int32)
        users[0, places[::-1]], users[1, places] = threads[::-1], threads
        return users

    def check_exits(self) -> None:
        """A CTA's memory goes when its last thread exits, so one of them must know that its peers are done."""
        for access in self._log:
            if self.race or not access.remote or access.time <= self._ordering.settled:
                continue
            owners = access.places // self._size
            safe = owners == self._threads.cta[access.threads]
            for witness in self._witnesses(self._threads.index):
                safe |= (owners == self._threads.cta[witness]) & self._ordering.knows(
                    witness, access.threads, access.time
                )
            if not safe.all():
                index = int(safe.argmin())
                said = f"CTA {owners[index]} can exit before the {self._describe(access, access.threads[index])}"
                detail = f"{self.byte_name(access.places[index])}: {said}"
                self.race = race_between("a CTA exits while a peer uses its memory", detail, access.operation)

    def _begin(self, mode: Mode, places: Array, threads: Array) -> tuple[_Access, int]:
        """Also gives the time up to which nothing can race with this access."""
        ordering = self._ordering
        ordering.now += 1
        remote = self._threads.ctas > 1 and bool((places[:, 0] // self._size != self._threads.cta[threads]).any())
        if remote:
            self._last_remote = ordering.now
        if self._log and self._log[0].time <= ordering.settled:
            self._log = [access for access in self._log if access.time > ordering.settled]
        floor = ordering.settled if self._last_remote > ordering.settled else int(ordering.settled_in_cta.min())
        return _Access(
            mode, places.ravel(), np.repeat(threads, places.shape[1]), ordering.now, self.operation, remote
        ), floor

    def _end(self, access: _Access) -> None:
        self._touched_at[access.places] = access.time
        self._log.append(access)

    def _since(self, floor: int, modes: set[Mode]) -> list[_Access]:
        return [access for access in self._log if access.time > floor and access.mode in modes]

    def _witnesses(self, threads: Array) -> Array:
        """One of `threads` for each clock in each CTA."""
        keys = self._ordering.clock_of[threads] * self._threads.ctas + self._threads.cta[threads]
        return np.asarray(threads[np.unique(keys, return_index=True)[1]])

    def _check_against(
        self, modes: set[Mode], floor: int, access: _Access, places: Array, threads: Array, outdated: bool = False
    ) -> None:
        """With `outdated`, only accesses made before their byte last changed count."""
        if not len(places) or not (rivals := self._since(floor, modes)):
            return
        lowest, highest = self.users_of(places, threads)
        for earlier in rivals:
            met = highest[earlier.places] >= 0
            if outdated:
                met &= earlier.time < self._changed_at[earlier.places]
            if met.any():
                shared, firsts = earlier.places[met], earlier.threads[met]
                for seconds in (lowest[shared], highest[shared]):
                    if not (ordered := self._ordering.precedes(firsts, earlier.time, seconds)).all():
                        index = int(ordered.argmin())
                        self._report(earlier, firsts[index], access, seconds[index], shared[index])
                        return

    def _check_other_writers(self, floor: int, access: _Access, places: Array, threads: Array) -> None:
        """These reads do not follow the write that changed their byte, but may follow another of the same value."""
        writes = self._since(floor, {Mode.WRITE})
        kept = [write.time >= self._changed_at[write.places] for write in writes]
        written = np.concatenate([write.places[same] for write, same in zip(writes, kept, strict=True)])
        writers = np.concatenate([write.threads[same] for write, same in zip(writes, kept, strict=True)])
        times = np.repeat([write.time for write in writes], [same.sum() for same in kept])
        together, count = self._threads.lanes if self._threads.lockstep else 1, self._threads.count
        safe = np.isin(places * count + threads // together, written * count + writers // together)
        clock_of = self._ordering.clock_of
        for witness in self._witnesses(threads[~safe]):
            covered = np.zeros(len(self._changer), bool)
            covered[written[self._ordering.knows(witness, writers, times)]] = True
            safe |= (clock_of[threads] == clock_of[witness]) & covered[places]
        if not safe.all():
            place, reader = places[safe.argmin()], threads[safe.argmin()]
            write = next(write for write in writes if write.time == self._changed_at[place])
            self._report(write, self._changer[place], access, reader, place)

    def _report(self, earlier: _Access, first: int, later: _Access, second: int, place: int) -> None:
        cta, warp = self._threads.per_cta, self._threads.lanes
        between = "CTAs" if first // cta != second // cta else "warps" if first // warp != second // warp else "lanes"
        said = f"nothing orders the {self._describe(earlier, first)} and the {self._describe(later, second)}"
        detail = f"{self.byte_name(place)}: {said}, {later.mode} after {earlier.mode} between {between}"
        symptom = "no barrier between CTAs" if between == "CTAs" else "no barrier within a CTA"
        if earlier is later:
            symptom = "one store writes two values to one place"
        self.race = self.race or race_between(symptom, detail, earlier.operation, later.operation)

    def _describe(self, access: _Access, thread: int) -> str:
        return f"{access.mode} `{access.operation.text}` by {self._threads.name(thread)}"

    def byte_name(self, place: int) -> str:
        cta, offset = divmod(int(place), self._size)
        return self._name(offset) + (f" of CTA {cta}" if self._threads.ctas > 1 else "")
