"""The files of Triton that are measured unless the user names others. A bare name stands for each vendor's too."""

from layoutfuzz.program.language import Language

LOWERINGS = (
    "ConvertLayoutOpToLLVM.cpp",
    "GatherOpToLLVM.cpp",
    "GenericSwizzling.cpp",
    "HistogramOpToLLVM.cpp",
    "LinearLayoutConversions.cpp",
    "Membar.cpp",
    "MemoryOpToLLVM.cpp",
    "ReduceOpToLLVM.cpp",
    "ScanOpToLLVM.cpp",
    "ViewOpToLLVM.cpp",
)
MIDDLE_END = (
    "AxisInfo.cpp",
    "Coalesce.cpp",
    "CoalesceUtils.cpp",
    "RemoveLayoutConversions.cpp",
    "OptimizeThreadLocality.cpp",
    # Products
    "AccelerateMatmul.cpp",
    "AccelerateAMDMatmul.cpp",
    "DecomposeScaledBlocked.cpp",
    "F32DotTC.cpp",
    "OptimizeAccumulatorInit.cpp",
    "OptimizeDotOperands.cpp",
    # Loops
    "FuseNestedLoops.cpp",
    "AssignLatencies.cpp",
    "LowerLoops.cpp",
    "MMAv5PipelineUtility.cpp",
    "Pipeline.cpp",
    "PipelineExpander.cpp",
    "PipeliningUtility.cpp",
    "Schedule.cpp",
    "ScheduleLoops.cpp",
    "SoftwarePipeliner.cpp",
    "TMAStoresPipeline.cpp",
    "WGMMAPipeline.cpp",
)


def default_files(language: Language | None) -> tuple[str, ...]:
    """Those that the language is there to test. None is both."""
    return {Language.GLUON: LOWERINGS, Language.TRITON: MIDDLE_END, None: LOWERINGS + MIDDLE_END}[language]
