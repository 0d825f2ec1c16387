"""One-shot breakpoints in another process, served over ptrace by a thread of this one.

A tracer sees a trap before the process does, so LLVM's own SIGTRAP handlers play no part. What was reached is kept
here, so it outlasts a crash there. A breakpoint is lifted when its line is reached, and later processes never get it.
"""

import ctypes
import os
import signal
import threading
import weakref
from array import array
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from layoutfuzz.coverage.table import NoCoverage, Table

_PEEKUSER, _POKEUSER, _CONT, _SEIZE, _LISTEN = 3, 6, 7, 0x4206, 0x4208
_OPTIONS = 0x8 | 0x100000  # PTRACE_O_TRACECLONE, for its threads, and PTRACE_O_EXITKILL
_EVENT_STOP = 128
_OWN_TRACEES = 0x40000000 | 0x20000000  # __WALL and __WNOTHREAD, which leaves other threads' children alone
_RIP = 16 * 8  # in x86-64's `struct user`
_TRAP = b"\xcc"

_ptrace = ctypes.CDLL(None, use_errno=True).ptrace
_ptrace.argtypes, _ptrace.restype = [ctypes.c_long] * 4, ctypes.c_long


@dataclass(frozen=True)
class Probes:
    """What a tracer needs of a table, packed because it goes with every task."""

    library: str
    sites: bytes  # pairs of an offset and a line
    repeated: frozenset[int] = frozenset()  # the lines to report every time, not only the first

    @classmethod
    def of(cls, table: Table, repeated: Iterable[int] = ()) -> Self:
        pairs = (each for index, line in enumerate(table.lines) for offset in line.offsets for each in (offset, index))
        return cls(table.library, array("Q", pairs).tobytes(), frozenset(repeated))


class Tracer:
    """Follows one process at a time. `follow` and `take` are for while that process is idle."""

    def __init__(self, probes: Probes) -> None:
        self._probes = probes
        self._lines_at: dict[int, list[int]] = defaultdict(list)
        self._offsets: dict[int, list[int]] = defaultdict(list)
        pairs = array("Q", probes.sites)
        for offset, line in zip(pairs[::2], pairs[1::2], strict=True):
            self._lines_at[offset].append(line)
            self._offsets[line].append(offset)
        with open(probes.library, "rb") as file:
            self._original = {offset: os.pread(file.fileno(), 1, offset) for offset in self._lines_at}
        self._awaited = set(self._offsets)
        self._reached: set[int] = set()
        self._code: _Code | None = None

    def follow(self, pid: int) -> None:
        """The process must have loaded the library. A process that is gone raises `ProcessLookupError`."""
        attached: Future[_Code] = Future()
        threading.Thread(target=self._serve, args=(pid, attached), daemon=True).start()
        try:
            self._code = attached.result()
            self._plant(self._awaited)
        except (ProcessLookupError, FileNotFoundError):
            raise ProcessLookupError from None
        except OSError as error:
            raise NoCoverage(
                f"this system does not let layoutfuzz trace its compiler ({error.strerror}); "
                "allow ptrace, and run under no debugger"
            ) from None

    def take(self) -> frozenset[int]:
        """The lines first reached since the last call, and the repeated ones that were reached again."""
        reached, self._reached = frozenset(self._reached), set()
        again = reached & self._probes.repeated
        self._awaited |= again
        with suppress(OSError):  # it has died, and the next gets them all
            self._plant(again)
        return reached

    def _plant(self, lines: Iterable[int]) -> None:
        if self._code:
            for offset in {offset for line in lines for offset in self._offsets[line]}:
                self._code.write(offset, _TRAP)

    def _serve(self, pid: int, attached: "Future[_Code]") -> None:
        """Only the thread that attached may use ptrace. It ends with the process."""
        try:
            code = _Code(pid, self._probes.library)
            _request(_SEIZE, pid, 0, _OPTIONS)
        except (OSError, NoCoverage) as error:
            attached.set_exception(error)
            return
        attached.set_result(code)
        with suppress(ChildProcessError):
            while True:
                thread, status = os.waitpid(-1, _OWN_TRACEES)
                if os.WIFSTOPPED(status):
                    with suppress(OSError):  # killed while it was stopped
                        self._resume(code, thread, os.WSTOPSIG(status), status >> 16)

    def _resume(self, code: "_Code", thread: int, number: int, event: int) -> None:
        if event == _EVENT_STOP and number != signal.SIGTRAP:
            _request(_LISTEN, thread, 0, 0)  # SIGSTOP must still stop it
        elif event or (number == signal.SIGTRAP and self._lift(code, thread)):
            _request(_CONT, thread, 0, 0)
        else:
            _request(_CONT, thread, 0, number)

    def _lift(self, code: "_Code", thread: int) -> bool:
        """False if the trap is the program's own."""
        address = _request(_PEEKUSER, thread, _RIP, 0) - len(_TRAP)
        if self._original.get(offset := address - code.base, _TRAP) == _TRAP:
            return False
        lines = self._awaited.intersection(self._lines_at[offset])
        self._reached |= lines
        self._awaited -= lines
        for other in {offset}.union(*(self._offsets[line] for line in lines)):
            if self._awaited.isdisjoint(self._lines_at[other]):
                code.write(other, self._original[other])
        _request(_POKEUSER, thread, _RIP, address)
        return True


class _Code:
    """A process's own copy of a library's code. Writing to it changes neither the file nor any other process."""

    def __init__(self, pid: int, library: str) -> None:
        maps = [line.split(maxsplit=5) for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
        if not maps:
            raise ProcessLookupError
        mapped = next((fields for fields in maps if "x" in fields[1] and fields[5:] == [library]), None)
        if not mapped:
            raise NoCoverage(f"the compiler has not loaded {library}, or the file has changed since")
        self.base = int(mapped[0].partition("-")[0], 16) - int(mapped[2], 16)
        self._memory = os.open(f"/proc/{pid}/mem", os.O_RDWR)
        weakref.finalize(self, os.close, self._memory)

    def write(self, offset: int, byte: bytes) -> None:
        os.pwrite(self._memory, byte, self.base + offset)


def _request(request: int, thread: int, address: int, data: int) -> int:
    if (result := int(_ptrace(request, thread, address, data))) == -1:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return result
