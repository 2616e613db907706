"""A quick hash of keys of any type, which only spreads rows over blocks."""

import numpy as np
import pyarrow as pa

from cliquetrust.execution.jit import at, kernel

GOLDEN = 0x9E3779B97F4A7C15


@kernel
def _of_texts(starts: np.ndarray, letters: np.ndarray) -> np.ndarray:
    found = np.empty(len(starts) - 1, np.uint64)
    for row in range(len(found)):
        bits = np.uint64(0)
        for place in range(starts[row], starts[row + 1]):
            bits = bits * np.uint64(GOLDEN) + np.uint64(letters[at(place)])
        found[row] = bits
    return found


def text_buffers(column: pa.ChunkedArray | pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each text starts and the last one stops, and their bytes. Both are always read-only."""
    texts = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    _, starts, letters = (memoryview(each or b"").toreadonly() for each in texts.buffers())
    own = np.frombuffer(starts, np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return own, np.frombuffer(letters, np.uint8)


def hashed(keys: pa.ChunkedArray) -> np.ndarray:
    """32 bits for each key, the same for whole numbers of any width."""
    if pa.types.is_integer(keys.type):
        bits = keys.fill_null(0).to_numpy().astype(np.uint64)
    else:
        bits = _of_texts(*text_buffers(keys.cast(pa.string()).fill_null("")))
    return np.asarray((bits ^ bits >> np.uint64(32)) * np.uint64(GOLDEN) >> np.uint64(32))
