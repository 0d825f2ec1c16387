"""What a Triton build can do, as plain data."""

from enum import StrEnum


class Feature(StrEnum):
    """Each is found by trying it, never by comparing versions, so that a build of Triton's main branch works."""

    REPEATED_REGISTERS = "keeps repeated registers"
    SHARED_GATHER = "shared gather and scatter"
    CROSS_CTA_CONVERT = "conversion between CTAs"
    CROSS_CTA_REDUCE = "reduction across CTAs"
    CLUSTER_SLICE = "slices of buffers in a cluster"
    SHORT_OPERANDS = "products whose K is shorter than their operands' tile"
    FP64_PRODUCTS = "products of fp64 in tiles of 8 x 8"
    PAIR_PRODUCTS = "products over pairs of CTAs"
    CLUSTER_TMA = "TMA in a cluster"
    ATOMIC_ACCESS = "atomic loads, stores and polls"
    SHARED_ATOMICS = "atomics on shared buffers"
    ASYNC_STORE = "asynchronous stores to shared memory"
    PARTITIONED = "partitioned shared layouts"
    CTA_COPIES = "a way to store each CTA's own copy"


Features = frozenset[Feature]
# No program is refused for want of these; only our checks are written another way.
CHECKING_AIDS = frozenset({Feature.REPEATED_REGISTERS, Feature.CTA_COPIES})
