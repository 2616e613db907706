"""Ids as 64-bit keys, which are the same in any partition and for any type of id."""

import numpy as np
import pyarrow as pa
from pandas.util import hash_array

from cliquetrust.execution.hashing import GOLDEN
from cliquetrust.model.grouping import Groups


def keys_of(ids: pa.ChunkedArray) -> np.ndarray:
    distinct = Groups(ids)
    texts = distinct.keys.cast(pa.string()).to_numpy(zero_copy_only=False)
    return np.asarray(hash_array(texts, categorize=False).view(np.int64)[distinct.of_row])


def scrambled(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """SplitMix64's output function (Steele, Lea and Flood, 2014), of each key with a salt."""
    bits = (keys ^ salt).view(np.uint64) + np.uint64(GOLDEN)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return np.asarray(bits ^ bits >> np.uint64(31)).view(np.int64)


def draws(keys: np.ndarray, salt: int | np.ndarray) -> np.ndarray:
    """A number in [0, 1) for each key."""
    return np.asarray((scrambled(keys, salt).view(np.uint64) >> np.uint64(11)) / 2.0**53)


def item_keys(ids: pa.ChunkedArray) -> np.ndarray:
    """The last bit is left for the ranker, where an item has one key in each market."""
    return np.asarray(keys_of(ids) & ~1)
