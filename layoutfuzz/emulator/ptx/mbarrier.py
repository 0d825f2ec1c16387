"""The mbarrier instructions. Each use reads the barrier's bytes, so it can race with an `init` or an `inval`."""

from collections.abc import Iterator

import numpy as np

from layoutfuzz.elements import Array
from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.mbarriers import Mbarrier
from layoutfuzz.emulator.ptx.access import Access, gather_bytes
from layoutfuzz.emulator.ptx.asynchronous import wait_for_all
from layoutfuzz.emulator.ptx.operands import PRED, TYPES, U32, Operand, Sink
from layoutfuzz.emulator.ptx.table import Instruction, effect
from layoutfuzz.errors import KernelFault, Unsupported

_SIZE = 8
_LIVE = np.frombuffer(b"mbarrier", np.uint8)  # the bits of a real one are opaque
_OWN = ("shared", "shared::cta")


def _keys(access: Access) -> Array:
    return access.machine.mbarrier_keys(access.addresses, access.threads)


def _fill(access: Access, data: Array) -> None:
    access.store(np.broadcast_to(data, (len(access.threads), _SIZE)))
    # Triton relies on this when it gives an mbarrier's bytes to a buffer for TMA.
    access.machine.pending.needs_no_fence()


def barriers_at(access: Access) -> Iterator[tuple[Mbarrier, Array]]:
    """Each mbarrier that is named, and the threads that name it."""
    if not (live := (access.load(_SIZE) == _LIVE).all(axis=1)).all():
        raise KernelFault("fault", "no mbarrier there", f"{access.name(int(live.argmin()))} uses one that is not live")
    keys = _keys(access)
    for key in np.unique(keys).tolist():
        yield access.machine.mbarriers[key], access.threads[keys == key]


def ranks_named(machine: Machine, mask: Operand, thread: int) -> list[int]:
    """The CTAs that a multicast goes to."""
    named = int(mask.read(machine, TYPES["u16"])[thread])
    return [rank for rank in range(named.bit_length()) if named >> rank & 1]


@effect("mbarrier.init", types=["b64"], allow=_OWN)
def initialise(this: Instruction, machine: Machine) -> None:
    access, counts = Access(this, machine, this.operands[0]), this.operands[1].read(machine, U32)
    _fill(access, _LIVE)
    for key, thread in zip(_keys(access).tolist(), access.threads, strict=True):
        machine.mbarriers[key] = Mbarrier(int(counts[thread]), machine.ordering)


@effect("mbarrier.inval", types=["b64"], allow=_OWN)
def invalidate(this: Instruction, machine: Machine) -> None:
    access = Access(this, machine, this.operands[0])
    _fill(access, np.zeros(_SIZE, np.uint8))
    machine.shared.forget(access.shared_starts(_SIZE)[:, None] + np.arange(_SIZE))
    for key in _keys(access).tolist():
        machine.mbarriers.pop(key, None)


@effect("mbarrier.arrive<,.expect_tx><,.release><,.cta,.cluster>.b64", allow=[*_OWN, "shared::cluster"])
def arrive(this: Instruction, machine: Machine) -> None:
    """The last operand is a count of arrivals, or with `expect_tx` of bytes to wait for."""
    state, address, *rest = this.operands
    if not isinstance(state, Sink):
        raise Unsupported("the state that `mbarrier.arrive` returns")
    counts, expects = rest[0].read(machine, U32) if rest else None, "expect_tx" in this.modifiers
    for barrier, threads in barriers_at(Access(this, machine, address)):
        for thread in threads:
            count = 1 if counts is None else int(counts[thread])
            barrier.expect(count * expects)
            barrier.arrive(np.array([thread]), 1 if expects else count)


@effect("cp.async.mbarrier.arrive<,.noinc>.b64", allow=_OWN)
def arrive_after_copies(this: Instruction, machine: Machine) -> None:
    """The thread is taken to wait for its copies. Without `noinc`, its arrival is one more than the phase needs."""
    wait_for_all(this, machine)
    for barrier, threads in barriers_at(Access(this, machine, this.operands[0])):
        barrier.arrive(threads, len(threads) if "noinc" in this.modifiers else 0)


def _phase_has_ended(this: Instruction, machine: Machine) -> Array:
    """A thread that names no mbarrier goes ahead, to its fault."""
    _, address, parity = this.operands
    threads, ready = machine.active_threads(), machine.everyone.copy()
    keys, which = np.unique(machine.mbarrier_keys(address.read(machine, U32)[threads], threads), return_inverse=True)
    # Only the current phase and the one before it can be told apart.
    current = np.array([barrier.phase & 1 if (barrier := machine.mbarriers.get(key)) else -1 for key in keys.tolist()])
    ready[threads] = parity.read(machine, U32)[threads] & 1 != current[which]
    return ready


@effect("mbarrier.<try_wait,test_wait>.parity<,.acquire><,.cta,.cluster>.b64", allow=_OWN, ready=_phase_has_ended)
def wait(this: Instruction, machine: Machine) -> None:
    """Hardware may give up and say false, so a kernel loops on this. Blocking instead shows a deadlock at once."""
    for barrier, threads in barriers_at(Access(this, machine, this.operands[1])):
        barrier.observe(threads)
    this.operands[0].write(machine, machine.everyone, PRED)


@effect("st.async.shared::cluster.mbarrier::complete_tx::bytes.<b,s,u,f><32,64>", allow=["weak", "v2", "v4"])
def store_and_signal(this: Instruction, machine: Machine) -> None:
    target, source, signal = this.operands
    data = gather_bytes(machine, source, this.type)
    for barrier, threads in barriers_at(Access(this, machine, signal)):
        places = Access(this, machine, target, threads).shared_starts(data.shape[1])[:, None] + np.arange(data.shape[1])
        machine.shared.write(places, threads, data[threads])
        barrier.land(machine.pending.launch(places, threads, True, None), threads)
