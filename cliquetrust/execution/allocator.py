"""Memory that one step frees is kept for the next, since the system is slow to hand out fresh pages."""

import ctypes
import gc
import os
import platform
import sys

# The parameters of mallopt(3).
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8
NEVER = -1
# Our objects are few and large. Nearly all that the collector would walk are the libraries' own.
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def reuse_freed_memory() -> None:
    """One heap for NumPy, Arrow and all threads, which also lowers the peak."""
    if "pyarrow" in sys.modules:  # it has chosen its pool, and the process is someone else's
        return
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in {M_ARENA_MAX: 1, M_MMAP_MAX: 0, M_TRIM_THRESHOLD: NEVER}.items():
            ctypes.CDLL(None).mallopt(parameter, value)
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
