"""Finding whole numbers among others, several times as fast as Arrow's and NumPy's hash tables do."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.execution.hashing import GOLDEN
from cliquetrust.execution.jit import inlined, kernel, lowest_bit


@inlined
def _slot(key: int, keys: np.ndarray, slots: np.ndarray) -> int:
    """Where the key is, or else the free slot where it would be."""
    slot = np.int64(np.uint64(key) * np.uint64(GOLDEN) >> np.uint64(64 - lowest_bit(np.uint64(len(slots)))))
    while slots[slot] >= 0 and keys[slots[slot]] != key:
        slot = (slot + 1) & (len(slots) - 1)
    return int(slot)


@kernel
def _look_up(wanted: np.ndarray, keys: np.ndarray, slots: np.ndarray, enter: bool) -> np.ndarray:
    found = np.empty(len(wanted), np.int32)
    for place, key in enumerate(wanted):
        slot = _slot(key, keys, slots)
        if enter:
            slots[slot] = place
        found[place] = slots[slot]
    return found


class Index:
    """Finds the positions of keys among distinct ones. Unlike pandas' index, it serves several threads."""

    def __init__(self, keys: np.ndarray) -> None:
        self._keys = np.array(keys, np.int64)
        self._slots = np.full(2 << len(keys).bit_length(), -1, np.int32)
        _look_up(self._keys, self._keys, self._slots, True)

    def __call__(self, keys: np.ndarray) -> np.ndarray:
        """-1 for a key that is not there."""
        return np.asarray(_look_up(np.array(keys, np.int64), self._keys, self._slots, False))


def distinct_numbers(values: np.ndarray) -> np.ndarray:
    """In ascending order."""
    ordered = np.sort(values)
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])[: len(ordered)]])


def is_whole(column: pa.ChunkedArray | pa.Array) -> bool:
    return bool(pa.types.is_signed_integer(column.type) and not column.null_count)


def positions(values: pa.ChunkedArray, keys: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    """Where each value is among distinct keys, or null."""
    if not (is_whole(values) and is_whole(keys)):
        return pc.index_in(values, value_set=keys)
    found = Index(keys.to_numpy())(values.to_numpy())
    return pa.array(found, mask=found < 0)
