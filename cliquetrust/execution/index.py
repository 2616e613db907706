"""Finding whole numbers, or their digits, among others: several times as fast as Arrow and NumPy do."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.execution.hashing import GOLDEN, text_buffers
from cliquetrust.execution.jit import at, inlined, kernel, lowest_bit

MOST_DIGITS = 15  # at four bits each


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


@kernel
def _pack_digits(starts: np.ndarray, letters: np.ndarray, packed: np.ndarray) -> bool:
    """A digit is 1 to 10 and the padding after it 0, so "07" is not "7", and "10" comes before "9"."""
    for row in range(len(packed)):
        bits, spare = 0, MOST_DIGITS - (starts[row + 1] - starts[row])
        if spare < 0:
            return False
        for place in range(starts[row], starts[row + 1]):
            digit = letters[at(place)] - ord("0")
            if not 0 <= digit <= 9:
                return False
            bits = bits << 4 | digit + 1
        packed[row] = bits << 4 * spare
    return True


def stand_ins(column: pa.ChunkedArray | pa.Array) -> np.ndarray | None:
    """Numbers that compare as the values do, if those are whole numbers or short runs of digits."""
    if column.null_count:
        return None
    if pa.types.is_signed_integer(column.type):
        return np.asarray(column)
    packed = np.empty(len(column), np.int64)
    return packed if pa.types.is_string(column.type) and _pack_digits(*text_buffers(column), packed) else None


def positions(values: pa.ChunkedArray | pa.Array, keys: pa.ChunkedArray | pa.Array) -> np.ndarray:
    """Where each value is among distinct keys, or -1."""
    known = stand_ins(keys) if pa.types.is_string(values.type) == pa.types.is_string(keys.type) else None
    wanted = None if known is None else stand_ins(values)
    if known is None or wanted is None:
        return np.array(pc.index_in(values, value_set=keys).fill_null(-1), np.int32)
    return Index(known)(wanted)
