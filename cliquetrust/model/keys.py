"""Ids as 64-bit keys, which are the same in any partition and for any type of id."""

import numpy as np
import pyarrow as pa
from pandas.util import hash_array

from cliquetrust.execution.hashing import GOLDEN
from cliquetrust.execution.jit import inlined, kernel


def keys_of(ids: pa.ChunkedArray) -> np.ndarray:
    coded = ids.combine_chunks().dictionary_encode()
    texts = coded.dictionary.cast(pa.string()).to_numpy(zero_copy_only=False)
    return np.asarray(hash_array(texts, categorize=False).view(np.int64)[coded.indices.to_numpy()])


def scrambled(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """SplitMix64's output function (Steele, Lea and Flood, 2014), of each key with a salt."""
    bits = (keys ^ salt).view(np.uint64) + np.uint64(GOLDEN)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(bits ^ bits >> np.uint64(31)).view(np.int64)


def draws(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """A number in [0, 1) for each key."""
    return np.asarray((scrambled(keys, salt).view(np.uint64) >> np.uint64(11)) / 2.0**53)


@inlined
def _slot(key: int, keys: np.ndarray, slots: np.ndarray) -> int:
    """Where the key is, or else the free slot where it would be."""
    slot = np.int64(np.uint64(key) * np.uint64(GOLDEN) >> np.uint64(33)) & (len(slots) - 1)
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


def item_keys(ids: pa.ChunkedArray) -> np.ndarray:
    """The last bit is left for the ranker, where an item has one key in each market."""
    return np.asarray(keys_of(ids) & ~1)
