"""Parquet that pyarrow encodes and decodes, which is several times faster than passing rows through the JVM.

On executors Spark only carries each file's bytes, so its connectors, credentials and committers still serve.
"""

from collections.abc import Iterable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import DoubleType

from cliquetrust.execution.streams import Stream, cell, gathered
from cliquetrust.location import Location

ROW_GROUP_ROWS, ROW_GROUP_BYTES = 1 << 16, 8 << 20
# A file is held whole on its way to or from Python.
FILE_ROWS, FILE_BYTES = 1_000_000, 16 << 20
# Scores and hashes repeat too seldom for a dictionary to pay.
CODED_ENDINGS = ("_id", "members", "rating", "helpfulness")
LAST_BYTES = "PAR1"  # of every Parquet file
LINES = pa.schema([("line", pa.string())])


def encoded(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[pa.Buffer]:
    """Files of bounded size, and at least one."""
    entries = {field.name: getattr(field.type, "value_type", field.type) for field in schema}
    coded = [
        name for name, kind in entries.items() if pa.types.is_string(kind) or name.endswith(CODED_ENDINGS)
    ]
    options = {
        "use_dictionary": [*coded, *(f"{name}.list.element" for name in coded)],
        "write_statistics": [field.name for field in schema if not is_bulky(field.type)],
        "store_schema": False,
    }
    groups = (
        table[at : at + ROW_GROUP_ROWS] for table in tables for at in range(0, len(table), ROW_GROUP_ROWS)
    )
    group = next(groups, None)
    while True:
        file = pa.BufferOutputStream()
        with pq.ParquetWriter(file, schema, **options) as writer:
            while group is not None and file.tell() < FILE_BYTES:
                writer.write_table(group.cast(schema))
                group = next(groups, None)
        yield file.getvalue()
        if group is None:
            return


def is_bulky(kind: pa.DataType) -> bool:
    """Whether one cell may hold any amount."""
    return bool(pa.types.is_nested(kind) or pa.types.is_binary(kind))


def write_here(folder: Location, part: int, schema: pa.Schema, tables: Iterable[pa.Table]) -> None:
    for number, content in enumerate(encoded(schema, tables)):
        path = (folder / f"part-{part:05}-{number:05}.parquet").path
        with folder.filesystem.open_output_stream(path) as file:
            file.write(content)


def write_stream(folder: Location, rows: Stream) -> None:
    """Spark has no writer of whole files. Its text writer is one, with one line a file and this line end."""
    lines = rows.by_task(partial(_as_lines, rows.schema), LINES).frame
    options = {"lineSep": LAST_BYTES, "maxRecordsPerFile": "1", "compression": "none"}
    lines.write.format("text").options(**options).save(folder.for_spark)


def _as_lines(schema: pa.Schema, tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    for content in encoded(schema, tables):
        yield pa.table([cell(content[: -len(LAST_BYTES)], pa.string())], schema=LINES)


def write_frame(folder: Location, rows: DataFrame) -> None:
    writer = rows.write.option("parquet.block.size", ROW_GROUP_BYTES).option("maxRecordsPerFile", FILE_ROWS)
    for field in rows.schema:
        if isinstance(field.dataType, DoubleType) and not field.name.endswith(CODED_ENDINGS):
            writer.option(f"parquet.enable.dictionary#{field.name}", False)
    writer.parquet(folder.for_spark)


def read_stream(spark: SparkSession, folder: Location, schema: pa.Schema) -> Stream:
    files = spark.read.format("binaryFile").load(folder.for_spark_reader).select("content")
    return Stream(files, lambda batches: gathered(_decoded(schema, batches)), schema)


def _decoded(schema: pa.Schema, files: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for content in (each.as_buffer() for batch in files for each in batch[0]):
        file = pq.ParquetFile(pa.BufferReader(content))
        for group in range(file.num_row_groups):
            yield from file.read_row_group(group, schema.names).select(schema.names).cast(schema).to_batches()
