"""Convert an opened source into a table in the workspace, on the driver or on the executors."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa
from pyspark.sql import functions as F

from cliquetrust.execution.frames import stacked
from cliquetrust.execution.streams import Stream
from cliquetrust.execution.workspace import Parts, Table, Workspace
from cliquetrust.inputs import frames
from cliquetrust.inputs.account import MAX_REJECTED, Account
from cliquetrust.inputs.convert import Converter
from cliquetrust.inputs.failures import reading
from cliquetrust.inputs.file_sets import Opened
from cliquetrust.inputs.parts import Part
from cliquetrust.inputs.text import OpenQuoteError

ENTRY = pa.schema([("_counter", pa.string()), ("_key", pa.string()), ("_count", pa.int64())])


def snapshot(opened: Opened, converter: Converter, workspace: Workspace) -> tuple[Table, Account]:
    account = Account()
    if not opened.scans:
        rows = converter.rows(_read_here(opened, converter.name), account)
        return workspace.write(Parts(converter.schema, [rows])), account

    # Each task adds rows that hold its account. Unlike with an accumulator, no retry counts twice.
    schema = pa.unify_schemas([converter.schema, ENTRY])
    converted = []
    for scan in opened.scans:
        is_whole = converter.notation.cells_span_lines and scan.form == "text"
        task = partial(_convert_task, converter, scan.parts, scan.form, is_whole, schema)
        raw = frames.unsplit(scan.frame) if is_whole else scan.frame
        with reading(converter.name, opened.where):
            converted.append(workspace.write(Stream(raw, task, schema)))
    both = stacked(table.frame for table in converted)
    entries = both.where("_counter is not null").groupBy("_counter", "_key").agg(F.sum("_count"))
    is_row = F.col("_counter") == "rejected"
    for entry in entries.orderBy(is_row, "_key").limit(2 * MAX_REJECTED + len(opened.parts)).collect():
        account.add(*entry)
    written = replace(converted[0].stream, source=stacked(table.stream.source for table in converted))
    return workspace.write(written.map(_without_entries, converter.schema)), account


def _without_entries(rows: pa.Table) -> pa.Table:
    return rows.filter(rows["_counter"].is_null()).drop_columns(ENTRY.names)


def _read_here(opened: Opened, name: str) -> Iterator[tuple[Part, pa.Table]]:
    for part, read in opened.readers:
        with reading(name, part.where):
            yield from ((part, raw) for raw in read())


def _convert_task(
    converter: Converter,
    parts: dict[str, Part],
    form: str | None,
    is_whole: bool,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
) -> Iterator[pa.Table]:
    account = Account()
    raw = frames.raw_batches(batches, parts, form, converter.source.encoding, is_whole)
    try:
        for table in converter.rows(raw, account):
            nulls = [pa.nulls(len(table), kind) for kind in ENTRY.types]
            yield pa.table([*table.columns, *nulls], schema=schema)
    except OpenQuoteError:
        account.seen["open quote"] += 1
    entries = [dict(zip(ENTRY.names, entry, strict=True)) for entry in account.entries()]
    yield pa.Table.from_pylist(entries, schema)
