"""Rows that Python holds on executors. Steps are chained there, so that no row crosses to the JVM between."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

GATHERED_ROWS, GATHERED_BYTES = 500_000, 64 << 20


def gathered(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Small batches, joined into tables of bounded size."""
    held, rows, size = [], 0, 0
    for batch in batches:
        held.append(batch)
        rows, size = rows + len(batch), size + batch.nbytes
        if rows >= GATHERED_ROWS or size >= GATHERED_BYTES:
            yield pa.Table.from_batches(held).combine_chunks()
            held, rows, size = [], 0, 0
    if rows:
        yield pa.Table.from_batches(held).combine_chunks()


def cell(content: pa.Buffer, kind: pa.DataType) -> pa.Array:
    """One value of a binary or string column, with no copy and no check."""
    ends = pa.array([0, content.size], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(kind, 1, [None, ends, content])


@dataclass(frozen=True)
class Stream:
    """The tables that `read` makes of each partition of `source`. Nothing runs until it is written."""

    source: DataFrame
    read: Callable[[Iterable[pa.RecordBatch]], Iterable[pa.Table]]
    schema: pa.Schema

    @classmethod
    def of(cls, frame: DataFrame) -> "Stream":
        return cls(frame, gathered, to_arrow_schema(frame.schema))

    def by_task(
        self, work: Callable[[Iterable[pa.Table]], Iterable[pa.Table]], schema: pa.Schema
    ) -> "Stream":
        read = self.read  # which can be sent to executors, as the source cannot
        return Stream(self.source, lambda batches: work(read(batches)), schema)

    def flat_map(self, work: Callable[[pa.Table], Iterable[pa.Table]], schema: pa.Schema) -> "Stream":
        return self.by_task(lambda tables: chain.from_iterable(map(work, tables)), schema)

    def map(self, work: Callable[[pa.Table], pa.Table], schema: pa.Schema) -> "Stream":
        return self.by_task(lambda tables: map(work, tables), schema)

    @property
    def frame(self) -> DataFrame:
        read, schema = self.read, self.schema

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for table in read(batches):
                yield from table.cast(schema).to_batches()

        return self.source.mapInArrow(run, from_arrow_schema(schema))
