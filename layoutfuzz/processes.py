"""Workers that may die. A server does the slow imports once, then forks a worker for each connection.

The server outlives its workers and reports how each ended. When the process that started it goes, even by
`kill -9`, its standard input closes, and it kills every worker and their children.
"""

import ctypes
import gc
import os
import pickle
import resource
import selectors
import signal
import socket
import struct
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

from layoutfuzz.errors import BadInput, ToolError
from layoutfuzz.leftovers import scratch_folder

Handler = Callable[[Any], Any]
LOG_LIMIT = 1 << 20
_POLL_SECONDS = 0.25
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# An eighth of a compile goes on small blocks, and NumPy's large ones would each be mapped and unmapped.
_TUNING = {"tcache_count": 1024, "mmap_threshold": 16 << 20, "trim_threshold": 64 << 20}
_QUICK_MALLOC = {"GLIBC_TUNABLES": ":".join(f"glibc.malloc.{key}={value}" for key, value in _TUNING.items())}


class Died(Exception):
    def __init__(self, status: int, log: str) -> None:
        super().__init__(status, log)
        self.status = status  # negative for a signal
        self.log = log

    @property
    def from_outside(self) -> bool:
        return -self.status in (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)

    def __str__(self) -> str:
        return f"killed by {signal.Signals(-self.status).name}" if self.status < 0 else f"exit status {self.status}"


class TimedOut(Exception):
    pass


class Server:
    """`service` is "module:function". The server calls it with `arguments`, and it returns the workers' handler."""

    def __init__(self, service: str, *arguments: object) -> None:
        with socket.socket(socket.AF_UNIX) as listener:
            listener.bind("")  # Linux picks an abstract name, which leaves no file behind
            listener.listen(1024)
            self.address: bytes = listener.getsockname()
            program = f"import sys; sys.path[:] = {sys.path!r}; import {__name__} as m; m.serve({listener.fileno()})"
            self._process = subprocess.Popen(
                [sys.executable, "-c", program],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[listener.fileno()],
                env=_QUICK_MALLOC | os.environ | _ONE_THREAD,
                start_new_session=True,  # Ctrl-C is for the parent to handle
            )
        assert self._process.stdin
        self._lifeline = self._process.stdin
        pickle.dump((service, arguments), self._lifeline)
        self._lifeline.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._lifeline.close()
        self._process.wait()


class Worker:
    """The client's end. It connects when first used, and again after a worker has died or been replaced."""

    def __init__(self, address: bytes) -> None:
        self._address = address
        self._connection: Connection | None = None
        self._pid = 0

    @property
    def connection(self) -> Connection:
        if self._connection is None:
            try:
                with socket.socket(socket.AF_UNIX) as client:
                    client.connect(self._address)
                    connection = Connection(client.detach())
                self._pid = connection.recv()
            except (OSError, EOFError) as error:
                raise ToolError("a server of worker processes has died") from error
            self._connection = connection
        return self._connection

    def send(self, request: object) -> None:
        # If the worker was killed while idle, `receive` says so.
        with suppress(BrokenPipeError, ConnectionResetError):
            self.connection.send(request)

    def receive(self) -> Any:
        try:
            response = self.connection.recv()
        except (OSError, EOFError, pickle.UnpicklingError):
            response = Died(-signal.SIGKILL, "")
        if isinstance(response, Died):
            self._forget()
        if isinstance(response, Exception):
            raise response
        return response

    def call(self, request: object, seconds: float | None = None) -> Any:
        """Time spent waiting for a core does not count against `seconds`, so a busy machine makes no hang."""
        self.send(request)
        start = self._clock()
        while not self.connection.poll(_POLL_SECONDS):
            if seconds is not None and self._clock() - start > seconds:
                self.replace()
                raise TimedOut
        return self.receive()

    def replace(self) -> None:
        if self._connection is not None:
            _kill(self._pid)
            self._forget()

    def _forget(self) -> None:
        self.connection.close()
        self._connection = None

    def _clock(self) -> float:
        try:
            queued = int(Path(f"/proc/{self._pid}/schedstat").read_text().split()[1]) / 1e9
        except (OSError, IndexError):
            queued = 0
        return time.monotonic() - queued


def take_log(descriptor: int = 2) -> str:
    """In a worker: what it has printed since the last call, native code included."""
    sys.stdout.flush()
    sys.stderr.flush()
    text = os.pread(descriptor, LOG_LIMIT, 0).decode(errors="replace")
    os.ftruncate(descriptor, 0)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return text


def return_free_memory() -> None:
    """In a worker that lives long: tuned for speed, its allocator would keep all that the largest case took."""
    gc.collect()
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)


@dataclass
class _Child:
    pid: int
    connection: Connection
    log: int


def serve(listener_descriptor: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    listener = socket.socket(fileno=listener_descriptor)
    service, arguments = pickle.load(sys.stdin.buffer)
    # A worker that is killed cannot remove its own temporary files.
    with scratch_folder() as tempfile.tempdir:
        _serve(listener, service, arguments)
    os._exit(0)


def _serve(listener: socket.socket, service: str, arguments: tuple[object, ...]) -> None:
    log = os.memfd_create("log")
    os.dup2(log, 2)
    try:
        handler = resolve_name(service)(*arguments)
    except Exception as error:
        handler = _always(sendable(error))
    # The collector then passes over all that was imported, which also keeps those pages shared with the workers.
    gc.freeze()
    gc.set_threshold(20_000)
    children: dict[int, _Child] = {}
    with selectors.PollSelector() as selector:
        selector.register(sys.stdin, selectors.EVENT_READ)
        selector.register(listener, selectors.EVENT_READ)
        while sys.stdin not in (ready := [key.fileobj for key, _ in selector.select()]):
            for source in ready:
                if isinstance(source, int):
                    selector.unregister(source)
                    os.close(source)
                    _report_death(children.pop(source))
                elif connection := _accept(listener):
                    sentinel, child = _fork(handler, connection, listener, children)
                    children[sentinel] = child
                    selector.register(sentinel, selectors.EVENT_READ)
    for child in children.values():
        _kill(child.pid)
    for child in children.values():
        os.waitpid(child.pid, 0)


def _always(error: Exception) -> Handler:
    return lambda _: error


def _accept(listener: socket.socket) -> Connection | None:
    with listener.accept()[0] as peer:
        # Any user can connect to an abstract socket, and requests are pickles.
        _, user, _ = struct.unpack("iII", peer.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
        return Connection(peer.detach()) if user == os.geteuid() else None


def _fork(
    handler: Handler, connection: Connection, listener: socket.socket, siblings: dict[int, _Child]
) -> tuple[int, _Child]:
    """Also returns a pipe that closes when the worker ends."""
    log, (sentinel, held) = os.memfd_create("log"), os.pipe()
    if pid := os.fork():
        os.close(held)
        with suppress(OSError):
            os.setpgid(pid, pid)  # both sides do it, since either may run first
        return sentinel, _Child(pid, connection, log)
    try:
        os.setpgid(0, 0)
        os.dup2(log, 1)
        os.dup2(log, 2)
        listener.close()
        for sibling in siblings.values():
            sibling.connection.close()
        connection.send(os.getpid())
        while True:
            request = connection.recv()
            try:
                response = handler(request)
            except Exception as error:
                response = sendable(error)
            connection.send(response)
    except (EOFError, ConnectionError):
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)


def sendable(error: Exception) -> Exception:
    if isinstance(error, BadInput | ToolError):
        return error
    return ToolError("internal error in a worker:\n" + "".join(traceback.format_exception(error)).rstrip())


def _report_death(child: _Child) -> None:
    _, status = os.waitpid(child.pid, 0)
    _kill(child.pid)  # an assembler that it started may still be running
    with child.connection, suppress(OSError):
        # A client that has stopped reading must not block the server.
        os.set_blocking(child.connection.fileno(), False)
        child.connection.send(Died(os.waitstatus_to_exitcode(status), take_log(child.log)[: LOG_LIMIT // 16]))
    os.close(child.log)


def _kill(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
