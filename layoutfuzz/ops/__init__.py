"""One file for each kind of step: its fields, its Gluon lines and its reference result."""

from layoutfuzz.ops.async_copy import AsyncCopy, AsyncWait, DirectLoad
from layoutfuzz.ops.async_store import AsyncStore
from layoutfuzz.ops.atomics import Atomic, AtomicLoad, AtomicPoll, AtomicStore, Update
from layoutfuzz.ops.buffer import BufferLoad, BufferStore
from layoutfuzz.ops.call import Barrier, Call
from layoutfuzz.ops.combiners import Combiner
from layoutfuzz.ops.convert import Convert
from layoutfuzz.ops.gather import Gather
from layoutfuzz.ops.global_memory import Load, MaskedLoad, MaskedStore, Store
from layoutfuzz.ops.histogram import Histogram
from layoutfuzz.ops.loop import Branch, Loop
from layoutfuzz.ops.mma import Mma
from layoutfuzz.ops.pipeline import Pairing, Pipeline
from layoutfuzz.ops.product_pipeline import ProductToThreads, TmaToProduct
from layoutfuzz.ops.reduce import Reduce
from layoutfuzz.ops.reshape import Broadcast, ExpandDims, Join, Permute, Reshape, Split
from layoutfuzz.ops.scan import Scan
from layoutfuzz.ops.shared import Allocate, Inspect, SharedLoad, SharedStore
from layoutfuzz.ops.shared_gather import SharedAtomic, SharedGather, SharedScatter
from layoutfuzz.ops.tcgen05 import TensorMma
from layoutfuzz.ops.tma import TmaLoad, TmaStore
from layoutfuzz.ops.tma_rows import TmaGather, TmaScatter
from layoutfuzz.ops.tmem import TmemAllocate, TmemCopy, TmemLoad, TmemStore
from layoutfuzz.ops.tmem_view import TmemCells, TmemIndex, TmemSlice
from layoutfuzz.ops.view import IndexView, PermuteView, Reinterpret, ReshapeView, SliceView

__all__ = [
    "Allocate",
    "AsyncCopy",
    "AsyncStore",
    "AsyncWait",
    "Atomic",
    "AtomicLoad",
    "AtomicPoll",
    "AtomicStore",
    "Barrier",
    "Branch",
    "Broadcast",
    "BufferLoad",
    "BufferStore",
    "Call",
    "Combiner",
    "Convert",
    "DirectLoad",
    "ExpandDims",
    "Gather",
    "Histogram",
    "IndexView",
    "Inspect",
    "Join",
    "Load",
    "Loop",
    "MaskedLoad",
    "MaskedStore",
    "Mma",
    "Pairing",
    "Permute",
    "PermuteView",
    "Pipeline",
    "ProductToThreads",
    "Reduce",
    "Reinterpret",
    "Reshape",
    "ReshapeView",
    "Scan",
    "SharedAtomic",
    "SharedGather",
    "SharedLoad",
    "SharedScatter",
    "SharedStore",
    "SliceView",
    "Split",
    "Store",
    "TensorMma",
    "TmaGather",
    "TmaLoad",
    "TmaScatter",
    "TmaStore",
    "TmaToProduct",
    "TmemAllocate",
    "TmemCells",
    "TmemCopy",
    "TmemIndex",
    "TmemLoad",
    "TmemSlice",
    "TmemStore",
    "Update",
]
