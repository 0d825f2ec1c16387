"""Triton's interpreter, as a second opinion on a compiled kernel.

It runs the kernel's Python text with NumPy, and shares no pass with the compiler. As it comes, it would raise false
alarms: it adds bf16 as integers, and takes `and` and a loop's `//` as Python does. These modules put that right. They
also let a run make other choices wherever the language leaves one open. Import `running` only in a worker that has
set TRITON_INTERPRET, since it changes `triton.language` for good.
"""
