"""Numba set-up, and the bit instructions that it has no name for."""

import logging
import tempfile
from collections.abc import Callable
from copy import copy
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic

from cliquetrust.execution.digests import imported_code

ZERO = np.uint64(0)
ONE = np.uint64(1)


@cache
def _announce() -> None:
    logging.getLogger(__name__).info("Compiling the kernels, which takes up to a minute and is needed once")


class _Announcer(event.Listener):
    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("cliquetrust."):
            _announce()

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Callable[..., Any], allocates: bool = True) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk."""
    compile_lazily = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=allocates)
    try:
        compiled = compile_lazily(function)
    except RuntimeError:  # Numba found nowhere to cache: a read-only install with no home folder
        numba.config.CACHE_DIR = tempfile.mkdtemp(prefix="cliquetrust-numba-")
        compiled = compile_lazily(function)
    # Numba stamps its cache with the time of this one file, but callees and constants are compiled in.
    index = compiled._cache._cache_file
    index._source_stamp = imported_code(function.__module__)
    _also_load_from(Path(function.__code__.co_filename).with_name("__pycache__"), index)
    return compiled


def _also_load_from(folder: Path, index: Any) -> None:
    """Numba passes over a folder that it cannot write in, even one that `warm` has filled."""
    warmed, load = copy(index), index.load
    warmed._cache_path, warmed._index_path = str(folder), str(folder / index._index_name)
    index.load = lambda key: load(key) or warmed.load(key)


def in_place(function: Callable[..., Any]) -> Any:
    """A kernel that makes no array, and so is spared an atomic count of references at each use of one."""
    return kernel(function, allocates=False)


def inlined(function: Callable[..., Any]) -> Any:
    """Compile into the caller, so that its constant arguments fold away."""
    return numba.njit(inline="always", error_model="numpy")(function)


@intrinsic
def popcount(_typing: Any, word: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(numba.uint64), emit


@intrinsic
def lowest_bit(_typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.int64(numba.uint64), emit


@inlined
def bit(position: int) -> np.uint64:
    return ONE << np.uint64(position & 63)


@inlined
def at(index: int) -> np.uint64:
    """An unsigned index, which spares Numba its test for a negative one."""
    return np.uint64(index)
