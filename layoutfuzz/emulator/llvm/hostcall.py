"""The host's end of AMD's hostcall, through which `device_print` writes.

The device's end is inlined into the kernel. A wave takes a packet from a free list, fills in 8 words for each lane,
rings a doorbell and waits. Here each wave has a buffer of its own with one packet, and is answered at once.
"""

import struct
from collections import defaultdict

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.printing import print_formatted
from layoutfuzz.emulator.races import Update, apply_atomically, gather, scatter
from layoutfuzz.errors import Unsupported

BUFFER = 0x79 << 48  # its address, in every wave
_SIGNAL, _HEADER, _PAYLOAD, _SIZE = 64, 128, 256, 256 + 64 * 64
_DOORBELL, _CONTROL = _SIGNAL + 8, _HEADER + 20
_PRINTF = 2  # the number of that service
_BEGINS, _ENDS = 1, 2  # a message, in the first word of a lane's part; bits 5 to 7 count the words that follow


class HostBuffers:
    """Accessed as global memory is."""

    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        start = struct.pack("<3Q", BUFFER + _HEADER, BUFFER + _PAYLOAD, BUFFER + _SIGNAL).ljust(_SIZE, b"\0")
        self._data = np.tile(np.frombuffer(start, np.uint8), machine.threads.count // machine.threads.lanes)
        self._messages: dict[int, bytes] = defaultdict(bytes)  # by thread, as far as they have come

    @classmethod
    def of(cls, machine: Machine) -> "HostBuffers":
        buffers: HostBuffers = machine.registers.get(cls) or machine.registers.setdefault(cls, cls(machine))
        return buffers

    def _places(self, addresses: Array, size: int, threads: Array) -> Array:
        if ((addresses < BUFFER) | (addresses + size > BUFFER + _SIZE)).any():
            raise Unsupported("a hostcall buffer of another form")
        return np.asarray(threads // self._machine.threads.lanes * _SIZE + addresses - BUFFER)[:, None]

    def load(self, addresses: Array, size: int, threads: Array, *_: object) -> Array:
        return gather(self._data, self._places(addresses, size, threads), size)

    def store(self, addresses: Array, values: Array, threads: Array, *_: object) -> None:
        scatter(self._data, self._places(addresses, values.shape[1], threads), values.shape[1], values)

    def atomic(
        self, addresses: Array, dtype: np.dtype[np.generic], update: Update, threads: Array, *_: object
    ) -> Array:
        for thread in threads[addresses == BUFFER + _DOORBELL]:
            self._answer(int(thread) // self._machine.threads.lanes)
        return apply_atomically(self._data, self._places(addresses, dtype.itemsize, threads)[:, 0], dtype, update)[0]

    def _answer(self, wave: int) -> None:
        buffer, lanes = self._data[wave * _SIZE : (wave + 1) * _SIZE], self._machine.threads.lanes
        callers, service = struct.unpack_from("<8xQI", buffer.data, _HEADER)
        if service != _PRINTF:
            raise Unsupported(f"the hostcall service {service}")
        for lane, words in enumerate(buffer[_PAYLOAD:].view(np.uint64).reshape(-1, 8)):
            if callers >> lane & 1:
                self._receive(wave * lanes + lane, words)
        buffer[_CONTROL] = 0

    def _receive(self, thread: int, words: Array) -> None:
        """A message is a word that names the stream, the format, and a word for each argument."""
        descriptor = int(words[0])
        words[0] = descriptor & ~_BEGINS
        self._messages[thread] += words[1 : 1 + (descriptor >> 5 & 7)].tobytes()
        if descriptor & _ENDS:
            message = self._messages.pop(thread)[8:]
            pattern = message.partition(b"\0")[0]
            arguments = message[len(pattern) // 8 * 8 + 8 :]
            print_formatted(self._machine, pattern.decode(errors="replace"), arguments, alignment=8)
