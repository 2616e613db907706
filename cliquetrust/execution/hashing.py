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


def hashed(keys: pa.ChunkedArray) -> np.ndarray:
    """32 bits for each key, the same for whole numbers of any width."""
    if pa.types.is_integer(keys.type):
        bits = keys.fill_null(0).to_numpy().astype(np.uint64)
    else:
        texts = keys.cast(pa.string()).fill_null("").combine_chunks()
        _, starts, letters = texts.buffers()
        own = np.frombuffer(starts, np.int32)[texts.offset : texts.offset + len(texts) + 1]
        bits = _of_texts(own.copy(), np.frombuffer(letters or b"", np.uint8).copy())
    return np.asarray((bits ^ bits >> np.uint64(32)) * np.uint64(GOLDEN) >> np.uint64(32))
