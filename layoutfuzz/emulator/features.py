"""Says what in a kernel's source an unsupported instruction comes from."""

import linecache
import re
from pathlib import Path

from layoutfuzz.errors import Unsupported

# The first pattern that a message matches names the feature.
_FEATURES = {
    r"inline assembly": "`tl.inline_asm_elementwise`",
    r"printf": "`tl.device_print`",
    r"block_scale|\.scale\.f": "`tl.dot_scaled`",
    r"mma|mfma|matrix descriptor": "`tl.dot`",
    r"tcgen05": "tensor memory",
    r"TMA|tensor ?map|bulk|tensor\.(load|store)": "a tensor descriptor",
    r"mbarrier": "an mbarrier",
    r"cp\.async|direct-to-shared|\.lds": "an asynchronous copy",
    r"\b(atom|red)\.|atomic|cmpxchg": "an atomic",
    r"call to __nv_|__ocml_|__ockl_": "a function of `libdevice`",
    r"\bcvt\b|fp(ext|trunc)": "a cast",
    r"shfl|redux|dpp|permlane|swizzle": "a reduction, a scan or a change of layout",
    r"\bbar(rier)?\b": "a barrier",
    r"\b(ld|st)\.|buffer": "a load or a store",
}
_FILE = re.compile(r'\.file\s+1\s+"(?P<path>[^"]*)"|!DIFile\(filename: "(?P<name>[^"]*)", directory: "(?P<in>[^"]*)"')


def explained(error: Unsupported, assembly: str) -> Unsupported:
    """The kernel's own file is the first that its code names."""
    message = str(error)
    if feature := next((name for pattern, name in _FEATURES.items() if re.search(pattern, message)), None):
        message += f", for {feature}"
    if error.line and (found := _FILE.search(assembly)):
        path = Path(found["path"] or Path(found["in"], found["name"]))
        source = linecache.getline(str(path), error.line).strip()
        error.place = f"{path.name}, line {error.line}" + f": `{source}`" * bool(source)
    error.args = (message,)
    return error
