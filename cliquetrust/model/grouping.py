"""Aggregates by key over an Arrow table, as NumPy arrays."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.execution.index import Index, distinct_numbers, stand_ins


def _writable(values: pa.ChunkedArray, kind: type | None = None) -> np.ndarray:
    """Numba would compile a kernel again for an array that is read-only."""
    return np.require(np.asarray(values), kind, "W")


def numbers(table: pa.Table, column: str, missing: float = 0.0) -> np.ndarray:
    values = table[column]
    if values.null_count or pa.types.is_decimal(values.type):
        values = values.cast(pa.float64()).fill_null(missing)
    return _writable(values, np.float64)


def nullable(values: np.ndarray) -> pa.Array:
    """NaN becomes null."""
    return pa.array(values, from_pandas=True)


class Groups:
    """`keys` are a column's distinct values in ascending order, and `of_row` says which each row has."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        values = column.combine_chunks()
        before, after = values[:-1], values[1:]
        if not values.null_count and pc.all(pc.less_equal(before, after)).as_py():  # so nothing is hashed
            is_first = np.append(True, pc.less(before, after))
            self.keys: pa.Array = values.filter(is_first)
            self.of_row: np.ndarray = np.cumsum(is_first) - 1
            return
        if (codes := stand_ins(values)) is not None:
            self.of_row = Index(distinct_numbers(codes))(codes).astype(np.int64)
            self.keys = values.take(self.any_row())
            return
        coded = values.dictionary_encode(null_encoding="encode")
        order = pc.sort_indices(coded.dictionary).to_numpy()
        place = np.empty(len(order), np.int64)
        place[order] = np.arange(len(order))
        self.keys, self.of_row = coded.dictionary.take(order), place[coded.indices.to_numpy()]

    @classmethod
    def of_pairs(cls, one: pa.ChunkedArray, other: pa.ChunkedArray) -> "Groups":
        """Its keys only number the pairs, in their order."""
        first, second = cls(one), cls(other)
        return cls(pa.chunked_array([first.of_row * len(second) + second.of_row]))

    def __len__(self) -> int:
        return len(self.keys)

    def count(self) -> np.ndarray:
        return np.bincount(self.of_row, minlength=len(self))

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.of_row, values, len(self)).astype(np.float64)

    def min(self, values: np.ndarray, start: float) -> np.ndarray:
        lowest = np.full(len(self), start, values.dtype)
        np.minimum.at(lowest, self.of_row, values)
        return lowest

    def starts(self, kept: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Where each key's rows start, and the last one's stop, once they are sorted by key."""
        return np.append(0, np.cumsum(np.bincount(self.of_row[kept], minlength=len(self))))

    def order(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """What sorts these rows by key, and keeps each key's in order. A plain sort is the fastest."""
        keys = self.of_row[rows]
        return np.sort(keys << 32 | np.arange(len(keys))) & 0xFFFFFFFF

    def first_rows(self, most: int, *order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each key's first rows by these values, and their ranks. The earlier row wins a tie."""
        rows, ranks = np.lexsort((*order[::-1], self.of_row)), 1 + places(self.starts()).astype(np.int32)
        return rows[ranks <= most], ranks[ranks <= most]

    def any_row(self) -> np.ndarray:
        """One row of each key."""
        rows = np.empty(self.of_row.max(initial=-1) + 1, np.int64)
        rows[self.of_row] = np.arange(len(self.of_row))
        return rows

    def lists(self, rows: np.ndarray, **columns: np.ndarray | pa.Array) -> dict[str, pa.Array]:
        """Each column as a list for each key, of these rows in this order."""
        rows = rows[self.order(rows)]
        starts = self.starts(rows).astype(np.int32)
        return {name: pa.ListArray.from_arrays(starts, values.take(rows)) for name, values in columns.items()}


def list_starts(lists: pa.ChunkedArray) -> np.ndarray:
    """Where each list starts in `flat(lists)`, and the last one stops. Null is an empty list."""
    return np.append(0, np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy(), dtype=np.int64))


def flat(lists: pa.ChunkedArray) -> np.ndarray:
    return _writable(pc.list_flatten(lists))


def owners(starts: np.ndarray) -> np.ndarray:
    """The list that each flat entry is in."""
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def places(starts: np.ndarray) -> np.ndarray:
    """Each flat entry's place in its list."""
    return np.asarray(np.arange(starts[-1]) - np.repeat(starts[:-1], np.diff(starts)))


def packed(rows: np.ndarray) -> pa.Array:
    """Each row as bytes, which Spark moves far faster than a list."""
    rows = np.ascontiguousarray(rows, np.float32)
    kind = pa.binary(4 * int(np.prod(rows.shape[1:])))
    return pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(rows.ravel())]).cast(pa.binary())


def unpacked(cells: pa.ChunkedArray, *shape: int) -> np.ndarray:
    """Null is a row of zeros."""
    kind = pa.binary(4 * int(np.prod(shape)))
    rows = cells.fill_null(bytes(kind.byte_width)).combine_chunks().cast(kind)
    values = np.frombuffer(rows.buffers()[1] or b"", np.float32)[
        : (rows.offset + len(rows)) * kind.byte_width // 4
    ]
    return values.reshape(-1, *shape)[rows.offset :].copy()
