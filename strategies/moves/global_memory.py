"""Masked loads and stores, and atomics."""

from layoutfuzz.ops import Atomic, AtomicLoad, AtomicPoll, AtomicStore, MaskedLoad, MaskedStore, Update
from layoutfuzz.ops.atomics import WORDS, takes_atomic_access
from layoutfuzz.strategies.builder import Builder

_MOST_ATOMIC_BITS = 11
_POLLED_REGISTER_BITS = 2  # each register gets a loop of its own


def add_global(builder: Builder) -> None:
    kinds = {_add_masked_load: 3, _add_masked_store: 3, _add_update: 5}
    builder.choose.weighted(kinds | {_add_atomic_load: 1, _add_atomic_store: 1, _add_poll: 1})(builder)


def _add_masked_load(builder: Builder) -> None:
    shape = builder.shape()
    builder.add_checked(MaskedLoad(builder.name(), builder.element(), shape, builder.layout(shape)))


def _add_masked_store(builder: Builder) -> None:
    builder.add(MaskedStore(builder.load(builder.element(), builder.shape())))


def _add_update(builder: Builder) -> None:
    source = builder.tensor(lambda element: element in WORDS, min(builder.most_bits, _MOST_ATOMIC_BITS))
    builder.add_checked(Atomic(builder.name(), source, builder.choose.one_of(list(Update))))


def _add_atomic_load(builder: Builder) -> None:
    shape = builder.shape(most_bits=_MOST_ATOMIC_BITS)
    builder.add_checked(AtomicLoad(builder.name(), builder.element(takes_atomic_access), shape, builder.layout(shape)))


def _add_atomic_store(builder: Builder) -> None:
    shape = builder.shape(most_bits=_MOST_ATOMIC_BITS)
    builder.add(AtomicStore(builder.load(builder.element(takes_atomic_access), shape)))


def _add_poll(builder: Builder) -> None:
    shape = builder.shape(most_bits=builder.most_bits - builder.register_bits + _POLLED_REGISTER_BITS)
    expected = builder.load(builder.element(AtomicPoll.accepts), shape, span=AtomicPoll.flags)
    builder.add_checked(AtomicPoll(builder.name(), expected))
