"""Putting together what several tasks found."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

PIECES = pa.schema([("start", pa.int64()), ("piece", pa.binary())])
PIECE_LENGTH = 1 << 17
EXTREMES = {"least": "min", "most": "max"}
# Spark's increasing ids have a row's place in its partition in these bits, and the partition above them.
PLACE_BITS = 33


def by_keys(partials: pa.Table, keys: list[str]) -> pa.Table:
    rules = {name: EXTREMES.get(name, "sum") for name in partials.column_names if name not in keys}
    totals = partials.group_by(keys).aggregate(list(rules.items()))
    return pa.table(
        {name: totals[name if name in keys else f"{name}_{rules[name]}"] for name in partials.column_names}
    )


def _piece(start: int, values: np.ndarray) -> pa.Table:
    return pa.table([[start], [values.tobytes()]], schema=PIECES)


def summed_in_pieces(
    work: Callable[[pa.Table], np.ndarray], tables: Iterable[pa.Table]
) -> Iterator[pa.Table]:
    total = sum(np.asarray(work(table), np.float64).ravel() for table in tables)
    if isinstance(total, np.ndarray):
        for start in range(0, len(total), PIECE_LENGTH):
            yield _piece(start, total[start : start + PIECE_LENGTH])


def merged(tables: Mapping[str, pa.Table]) -> Iterator[pa.Table]:
    """One piece for each start."""
    totals: dict[int, np.ndarray] = {}
    for start, piece in zip(*tables["pieces"].to_pydict().values(), strict=True):
        totals[start] = totals.get(start, 0) + np.frombuffer(piece)
    return (_piece(start, total) for start, total in totals.items())


def add_pieces(total: np.ndarray, batches: Iterable[pa.RecordBatch]) -> None:
    for batch in batches:
        for start, piece in zip(*batch.to_pydict().values(), strict=True):
            total.reshape(-1)[start : start + PIECE_LENGTH] += np.frombuffer(piece)


def at_least(last: Mapping[str, Any]) -> pc.Expression:
    """Whether a row does not come before this one, in the order of its columns."""
    kept = pc.scalar(True)
    for column, value in reversed(list(last.items())):
        kept = (pc.field(column) > value) | ((pc.field(column) == value) & kept)
    return kept


def without_gaps(sizes: Mapping[int, int], rows: pa.Table) -> pa.Table:
    """In: rows whose last column is `number`, an increasing id. `sizes` has each partition's rows."""
    starts = np.cumsum([0, *(sizes.get(partition, 0) for partition in range(max(sizes, default=0)))])
    partition, place = np.divmod(rows["number"].to_numpy(), 1 << PLACE_BITS)
    return rows.set_column(
        rows.num_columns - 1, "number", pa.array((starts[partition] + place).astype(np.int32))
    )
