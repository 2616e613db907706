"""Run a function on blocks of rows, sending each block the rows that it needs, once.

Rows cross Spark's shuffle in parcels, as Arrow streams: far cheaper than row by row, and tables of any
shape can travel together.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F

from cliquetrust.execution.frames import stacked
from cliquetrust.execution.hashing import hashed
from cliquetrust.execution.index import positions
from cliquetrust.execution.streams import Stream, cell
from cliquetrust.execution.workspace import Table

PARCELS = pa.schema([("block", pa.int32()), ("parcel", pa.binary())])
PARCEL_BYTES = 8 << 20
Tables = dict[str, pa.Table]


class Sent(NamedTuple):
    parcels: Stream
    schema: pa.Schema  # of the rows in them


@dataclass(frozen=True)
class Fetch:
    """The rows of a table whose first column is named in a column of keys, or of lists of keys."""

    table: Table
    named_in: str
    longest: int | None = None  # nothing further into a fetched row's own lists is read


def parcels(block: int, rows: pa.Table) -> Iterator[pa.Table]:
    options = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)
    step = max(1, ceil(len(rows) / (1 + rows.nbytes // PARCEL_BYTES)))
    for first in range(0, len(rows), step):
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
            writer.write_table(rows[first : first + step])
        yield pa.table([[block], cell(sink.getvalue(), pa.binary())], schema=PARCELS)


def _block_of(keys: pa.ChunkedArray, count: int) -> np.ndarray:
    """In the smallest type, which NumPy sorts fastest."""
    return (hashed(keys) % np.uint64(count)).astype(np.min_scalar_type(count))


def _delivered(table: pa.Table, rows: np.ndarray, blocks: np.ndarray) -> Iterator[pa.Table]:
    """Each of these rows to its block. The blocks are in ascending order."""
    numbers, firsts = np.unique(blocks, return_index=True)
    for block, own in zip(numbers.tolist(), np.split(rows, firsts)[1:], strict=True):
        yield from parcels(block, table.take(own))


def _dealt(key: str, count: int, table: pa.Table) -> Iterator[pa.Table]:
    blocks = _block_of(table[key], count)
    order = np.argsort(blocks, kind="stable")
    return _delivered(table.combine_chunks(), order, blocks[order])


def _requests(key: str, named_in: str, count: int, table: pa.Table) -> pa.Table:
    """Out: distinct key, block."""
    named, blocks = table[named_in].combine_chunks(), _block_of(table[key], count).astype(np.int32)
    if pa.types.is_list(named.type):
        named, blocks = named.flatten(), np.repeat(blocks, named.value_lengths().fill_null(0))
    return pa.table({"key": named, "block": blocks}).group_by(["key", "block"]).aggregate([])


def _cut(lists: pa.ChunkedArray, longest: int) -> pa.Array:
    """As `pc.list_slice`, several times as fast."""
    joined = lists.combine_chunks()
    lengths = np.minimum(joined.value_lengths().fill_null(0), longest)
    starts = np.append(0, np.cumsum(lengths)).astype(np.int32)
    kept = np.arange(starts[-1]) + np.repeat(joined.offsets.to_numpy()[:-1] - starts[:-1], lengths)
    return pa.ListArray.from_arrays(starts, joined.values.take(kept))


def _replies(longest: int | None, tables: Tables) -> Iterator[pa.Table]:
    own, asked = tables["own"], tables["asked"]
    rows = positions(asked["key"], own[0])
    wanted = np.sort((asked["block"].to_numpy().astype(np.int64) << 32 | rows)[rows >= 0])
    wanted = wanted[np.diff(wanted, prepend=-1) > 0]
    cells = [_cut(each, longest) if longest and pa.types.is_list(each.type) else each for each in own.columns]
    return _delivered(pa.table(cells, names=own.column_names), wanted & 0xFFFFFFFF, wanted >> 32)


@dataclass(frozen=True)
class Blocks:
    """Blocks are dealt to tasks in turn. Spark's hash sends each task's key to a partition of its own."""

    count: int
    task_keys: tuple[int, ...]

    def __len__(self) -> int:
        return self.count

    def dealt(self, rows: Stream, key: str) -> Sent:
        """Each row to the block of its key."""
        return Sent(rows.flat_map(partial(_dealt, key, self.count), PARCELS), rows.schema)

    def fetched(self, rows: Table, key: str, fetch: Fetch, owners: "Blocks") -> Sent:
        """What the rows name, once they are dealt by this key. `owners` share out the answering.

        A block asks once for each row, so a row that everyone names loads no task.
        """
        asking, named = partial(_requests, key, fetch.named_in, self.count), rows.only(*{key, fetch.named_in})
        requests = named.stream.map(asking, asking(named.schema.empty_table()).schema)
        sent = {
            "asked": owners.dealt(requests, "key"),
            "own": owners.dealt(fetch.table.stream, fetch.table.schema.names[0]),
        }
        return Sent(owners.run(sent, partial(_replies, fetch.longest), PARCELS), fetch.table.schema)

    def run(
        self, sent: Mapping[str, Sent], work: Callable[[Tables], Iterable[pa.Table]], schema: pa.Schema
    ) -> Stream:
        """Call `work` for each block that is sent anything, with its rows of each table."""
        schemas = {name: each.schema for name, each in sent.items()}

        def read(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
            arrived = (row for batch in batches for row in zip(*batch.columns, strict=True))
            for _, own in groupby(arrived, lambda row: row[0].as_py()):
                yield from work(_unpacked(schemas, own))

        named = stacked(each.parcels.frame.withColumn("name", F.lit(name)) for name, each in sent.items())
        keys = ", ".join(f"{key}L" for key in self.task_keys)
        shuffled = named.repartition(
            len(self.task_keys), F.expr(f"array({keys})[block % {len(self.task_keys)}]")
        )
        is_shared = self.count > len(self.task_keys)
        return Stream(shuffled.sortWithinPartitions("block") if is_shared else shuffled, read, schema)


def _unpacked(schemas: Mapping[str, pa.Schema], arrived: Iterable[tuple[pa.Scalar, ...]]) -> Tables:
    pieces = defaultdict(list)
    for _, parcel, name in arrived:
        pieces[name.as_py()].append(pa.ipc.open_stream(parcel.as_buffer()).read_all())
    return {
        name: pa.concat_tables(pieces.pop(name, [schema.empty_table()])).combine_chunks()
        for name, schema in schemas.items()
    }
