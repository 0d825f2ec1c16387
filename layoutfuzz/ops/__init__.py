"""One file for each kind of step: its fields, its lines of source and its reference result."""

from layoutfuzz.ops.access import Caching, Offset, Read, Write
from layoutfuzz.ops.async_copy import AsyncCopy, AsyncWait, DirectLoad
from layoutfuzz.ops.async_store import AsyncStore
from layoutfuzz.ops.atomics import Atomic, AtomicLoad, AtomicPoll, AtomicStore, Update
from layoutfuzz.ops.buffer import BufferLoad, BufferStore
from layoutfuzz.ops.call import Barrier, Call
from layoutfuzz.ops.cast import Cast, Casting
from layoutfuzz.ops.combiners import Combiner
from layoutfuzz.ops.control import For, If, LoopOptions, ReturnIf, While
from layoutfuzz.ops.convert import Convert
from layoutfuzz.ops.descriptors import BlockLoad, BlockStore, HostDescriptor, MakeDescriptor
from layoutfuzz.ops.dot import Dot, Precision, ScaledDot
from layoutfuzz.ops.elementwise import Elementwise, Where
from layoutfuzz.ops.function import Invoke
from layoutfuzz.ops.gather import Gather
from layoutfuzz.ops.global_memory import Load, MaskedLoad, MaskedStore, Store
from layoutfuzz.ops.hints import Assume, Hint, Promise
from layoutfuzz.ops.histogram import Histogram
from layoutfuzz.ops.library import Count, Cumulate, Flip, Fold, Folding, Sort, Take
from layoutfuzz.ops.loop import Branch, Loop
from layoutfuzz.ops.mma import Mma
from layoutfuzz.ops.operators import Operator
from layoutfuzz.ops.pair_mma import PairMma
from layoutfuzz.ops.parameters import FlatArray, Scalar, Workspace
from layoutfuzz.ops.pipeline import Pairing, Pipeline
from layoutfuzz.ops.product_pipeline import ProductToThreads, TmaToProduct
from layoutfuzz.ops.reduce import Reduce
from layoutfuzz.ops.reshape import Broadcast, ExpandDims, Join, Permute, Reshape, Split
from layoutfuzz.ops.scaled_mma import ScaledMma, ScaledTensorMma
from layoutfuzz.ops.scan import Scan
from layoutfuzz.ops.shared import Allocate, Inspect, SharedLoad, SharedStore
from layoutfuzz.ops.shared_gather import SharedAtomic, SharedGather, SharedScatter
from layoutfuzz.ops.sources import Arange, Full, ProgramId
from layoutfuzz.ops.tcgen05 import TensorMma
from layoutfuzz.ops.tma import TmaLoad, TmaStore
from layoutfuzz.ops.tma_rows import TmaGather, TmaScatter
from layoutfuzz.ops.tmem import TmemAllocate, TmemCopy, TmemLoad, TmemStore
from layoutfuzz.ops.tmem_view import TmemCells, TmemIndex, TmemSlice
from layoutfuzz.ops.updates import AtomicUpdate, Ordering, Rmw
from layoutfuzz.ops.variables import Assign, Copy
from layoutfuzz.ops.view import IndexView, PermuteView, Reinterpret, ReshapeView, SliceView

__all__ = [
    "Allocate",
    "Arange",
    "Assign",
    "Assume",
    "AsyncCopy",
    "AsyncStore",
    "AsyncWait",
    "Atomic",
    "AtomicLoad",
    "AtomicPoll",
    "AtomicStore",
    "AtomicUpdate",
    "Barrier",
    "BlockLoad",
    "BlockStore",
    "Branch",
    "Broadcast",
    "BufferLoad",
    "BufferStore",
    "Caching",
    "Call",
    "Cast",
    "Casting",
    "Combiner",
    "Convert",
    "Copy",
    "Count",
    "Cumulate",
    "DirectLoad",
    "Dot",
    "Elementwise",
    "ExpandDims",
    "FlatArray",
    "Flip",
    "Fold",
    "Folding",
    "For",
    "Full",
    "Gather",
    "Hint",
    "Histogram",
    "HostDescriptor",
    "If",
    "IndexView",
    "Inspect",
    "Invoke",
    "Join",
    "Load",
    "Loop",
    "LoopOptions",
    "MakeDescriptor",
    "MaskedLoad",
    "MaskedStore",
    "Mma",
    "Offset",
    "Operator",
    "Ordering",
    "PairMma",
    "Pairing",
    "Permute",
    "PermuteView",
    "Pipeline",
    "Precision",
    "ProductToThreads",
    "ProgramId",
    "Promise",
    "Read",
    "Reduce",
    "Reinterpret",
    "Reshape",
    "ReshapeView",
    "ReturnIf",
    "Rmw",
    "Scalar",
    "ScaledDot",
    "ScaledMma",
    "ScaledTensorMma",
    "Scan",
    "SharedAtomic",
    "SharedGather",
    "SharedLoad",
    "SharedScatter",
    "SharedStore",
    "SliceView",
    "Sort",
    "Split",
    "Store",
    "Take",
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
    "Where",
    "While",
    "Workspace",
    "Write",
]
