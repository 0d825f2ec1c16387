"""Cluster launch control. A request to take over a cluster that has yet to start may always fail, and here it does."""

import numpy as np

from layoutfuzz.emulator.machine import Machine
from layoutfuzz.emulator.ptx.access import Access
from layoutfuzz.emulator.ptx.mbarrier import barriers_at
from layoutfuzz.emulator.ptx.operands import PRED, U32
from layoutfuzz.emulator.ptx.table import Instruction, effect

_ANSWER_BYTES = 16


@effect(
    "clusterlaunchcontrol.try_cancel.async.mbarrier::complete_tx::bytes.b128",
    allow=["shared::cta", "multicast::cluster::all"],
)
def try_to_cancel(this: Instruction, machine: Machine) -> None:
    for thread in machine.active_threads():
        answer, signal = (Access(this, machine, each, np.array([thread]), "shared::cluster") for each in this.operands)
        to_all = "multicast::cluster::all" in this.modifiers
        for rank in range(machine.threads.ctas) if to_all else [machine.threads.cta[thread]]:
            places = answer.in_cta(rank).shared_starts(_ANSWER_BYTES)[:, None] + np.arange(_ANSWER_BYTES)
            machine.shared.write(places, answer.threads, np.zeros(places.shape, np.uint8))
            for barrier, threads in barriers_at(signal.in_cta(rank)):
                barrier.land(machine.pending.launch(places, threads, True, None), threads)


@effect("clusterlaunchcontrol.query_cancel.is_canceled.pred.b128")
def is_cancelled(this: Instruction, machine: Machine) -> None:
    this.operands[0].write(machine, ~machine.everyone, PRED)


@effect("clusterlaunchcontrol.query_cancel.get_first_ctaid::<x,y,z>.b32.b128")
def first_cta(this: Instruction, machine: Machine) -> None:
    """Of a request that failed, this is not defined. Triton reads it before it looks whether it did."""
    this.operands[0].write(machine, np.zeros(machine.threads.count, np.uint32), U32)
