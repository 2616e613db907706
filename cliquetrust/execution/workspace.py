"""Where stages leave their tables.

Each that Spark touches is written as Parquet and read back. That cuts Spark's lineage, fixes what later
stages see, survives a lost executor, and lets a retry pick up after a crash. Nothing is cached in Spark.
"""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil
from typing import TypeAlias

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from cliquetrust.errors import CliqueTrustError, explaining_missing_packages
from cliquetrust.execution import parquet
from cliquetrust.execution.memo import current_stage
from cliquetrust.execution.sizing import ONE_TASK_ROWS
from cliquetrust.execution.streams import Stream
from cliquetrust.execution.threads import together
from cliquetrust.location import Location

# Hadoop's own _SUCCESS can be turned off, and not every committer writes it last.
FINISHED = "_FINISHED"
TEMPORARY = "temporary"
# So many bytes of lists weigh as much as a row.
ROW_BYTES = 64
# A large table is thousands of files, and an object store is slow to open each.
FOOTERS_AT_ONCE = 16
DRIVER_COPY_ROWS = 20_000_000


@dataclass(frozen=True)
class Parts:
    """Rows made on the driver. Each part is written in a thread of its own."""

    schema: pa.Schema
    parts: Sequence[Iterable[pa.Table]]

    @classmethod
    def of(cls, rows: pa.Table) -> "Parts":
        """A part for each core, which Spark too will then read in a task of its own."""
        count = max(1, min(pa.cpu_count(), len(rows) // parquet.ROW_GROUP_ROWS))
        step = ceil(len(rows) / count)
        return cls(rows.schema, [[rows.slice(part * step, step)] for part in range(count)])


Content: TypeAlias = DataFrame | Stream | pa.Table | Parts


class Unwritten:
    """Rows that the driver has made. They are written only if Spark comes to need them."""

    def __init__(self, rows: pa.Table, save: Callable[[pa.Table], object]) -> None:
        self.rows, self._save, self._lock, self._is_written = rows, save, threading.Lock(), False

    def write(self) -> None:
        with self._lock:
            if not self._is_written:
                self._save(self.rows)
                self._is_written = True


def _files(folder: Location) -> list[str]:
    return [file.path for file in folder.entries() if file.size and file.base_name[0] not in "._"]


@dataclass(frozen=True)
class Table:
    """A finished folder of Parquet files, or some of its columns."""

    workspace: "Workspace"
    folder: Location
    files: list[str]
    rows: int
    schema: pa.Schema
    sizes: Mapping[str, int]  # of each column, in bytes
    unwritten: Unwritten | None = None

    @classmethod
    def at(cls, folder: Location, workspace: "Workspace") -> "Table":
        files = _files(folder)
        if not files:
            raise CliqueTrustError(
                f"{folder}: Spark wrote a table that the driver cannot see. "
                "Use a folder that the driver and the executors share, such as one on HDFS or S3."
            )
        reads = (partial(pq.read_metadata, file, filesystem=folder.filesystem) for file in files)
        footers = together(*reads, at_once=FOOTERS_AT_ONCE)
        schema = pa.schema((field.name, field.type) for field in footers[0].schema.to_arrow_schema())
        # Older pyarrow cannot stream a file that has no rows, but an empty table needs one for its schema.
        files = [file for file, footer in zip(files, footers, strict=True) if footer.num_rows] or files[:1]
        sizes = Counter[str]()
        for group in (footer.row_group(at) for footer in footers for at in range(footer.num_row_groups)):
            for column in map(group.column, range(group.num_columns)):
                sizes[column.path_in_schema.partition(".")[0]] += column.total_uncompressed_size
        return cls(workspace, folder, files, sum(footer.num_rows for footer in footers), schema, sizes)

    @property
    def weight(self) -> int:
        """Its rows, or more where they hold long lists."""
        bulk = sum(self.sizes[field.name] for field in self.schema if parquet.is_bulky(field.type))
        return max(self.rows, bulk // ROW_BYTES)

    def only(self, *columns: str) -> "Table":
        return replace(self, schema=pa.schema(map(self.schema.field, columns)))

    @cached_property
    def frame(self) -> DataFrame:
        if self.unwritten:
            self.unwritten.write()
        reader = self.workspace.spark.read.schema(from_arrow_schema(self.schema))
        frame = reader.parquet(self.folder.for_spark_reader)
        return frame.coalesce(1) if self.workspace.one_task and self.rows <= ONE_TASK_ROWS else frame

    @property
    def stream(self) -> Stream:
        if self.unwritten:
            self.unwritten.write()
        return parquet.read_stream(self.workspace.spark, self.folder, self.schema)

    def collect(self, *columns: str) -> pa.Table:
        """The rows, on the driver. The caller has checked `rows`."""
        names = list(columns) or self.schema.names
        if self.unwritten:
            return self.unwritten.rows.select(names)
        if not self.rows:
            return self.schema.empty_table().select(names)
        return pq.read_table(self.files, columns=names, filesystem=self.folder.filesystem, partitioning=None)

    def batches(self, *columns: str) -> Iterator[pa.RecordBatch]:
        """The rows, streamed through the driver in bounded memory."""
        if self.unwritten:
            yield from filter(len, self.collect(*columns).to_batches())
        for file in self.files if self.rows else ():
            with pq.ParquetFile(file, filesystem=self.folder.filesystem) as reader:
                yield from reader.iter_batches(1 << 19, columns=list(columns) or self.schema.names)


class Workspace:
    def __init__(self, root: Location, spark: Callable[[], SparkSession]) -> None:
        self.root, self._spark = root, spark
        self.one_task = False
        self.adopted: dict[str, Table] = {}
        self._temporaries = 0
        self._lock = threading.Lock()

    @property
    def spark(self) -> SparkSession:
        return self._spark()

    def finished_in(self, root: Location) -> dict[str, Table]:
        """The named tables that another workspace has finished."""
        marks = (file.path for file in root.entries(recursive=True) if file.base_name == FINISHED)
        names = (path.removeprefix(f"{root.path}/").removesuffix(f"/{FINISHED}") for path in marks)
        return {name: Table.at(root / name, self) for name in names if not name.startswith(f"{TEMPORARY}/")}

    def adopt(self, roots: Sequence[Location]) -> None:
        for root in roots:
            self.adopted |= self.finished_in(root)

    def copy(self, name: str, table: Table) -> Table:
        """Its rows stay in order, unless they are so many that executors copy them."""
        if table.unwritten:
            return self._save(self.root / name, table.collect())
        if table.weight > DRIVER_COPY_ROWS:
            return self._save(self.root / name, table.stream)
        folder = self.root / name
        folder.make_folder()
        for number, file in enumerate(table.files):
            (folder / f"part-{number:05}.parquet").write_bytes(table.folder.at(file).read_bytes() or b"")
        return self._finish(folder)

    def copies(self, tables: Mapping[str, Table]) -> dict[str, Table]:
        steps = (partial(self.copy, name, table) for name, table in tables.items())
        return dict(zip(tables, together(*steps, at_once=pa.cpu_count()), strict=True))

    def keep(self, name: str, make: Callable[[], Content]) -> Table:
        """The table of this name: the adopted one, or else what `make` gives."""
        return self.adopted.get(name) or self._save(self.root / name, make())

    def write(self, content: Content) -> Table:
        """A table that no retry looks for. Its name tells Spark's UI which stage is at work."""
        with self._lock:
            self._temporaries += 1
            folder = self.root / f"{TEMPORARY}/{self._temporaries}-{current_stage.get()}"
        if isinstance(content, pa.Table):
            sizes = {name: content[name].nbytes for name in content.column_names}
            unwritten = Unwritten(content, partial(self._save, folder))
            return Table(self, folder, [], len(content), content.schema, sizes, unwritten)
        return self._save(folder, content)

    def checkpoint(self, frame: DataFrame) -> tuple[DataFrame, int]:
        table = self.write(frame)
        return table.frame, table.rows

    def collect(self, content: Content) -> pa.Table:
        """A bounded result as Arrow, by a route that Spark 3.5 has too."""
        return self.write(content).collect()

    @cached_property
    def threads(self) -> int:
        """For kernels on the driver: as many as a local master was given, or else the machine's cores."""
        given = re.match(r"local(?:\[(\d+)|$)", self.spark.conf.get("spark.master", "") or "")
        return int(given[1] or 1) if given else int(pa.cpu_count())

    @cached_property
    def parallelism(self) -> int:
        """How many tasks the cluster runs at once, asked in a way that Spark Connect allows."""
        return self.spark.range(1 << 16).selectExpr("spark_partition_id()").distinct().count()

    def _save(self, folder: Location, content: Content) -> Table:
        folder.remove()
        if isinstance(content, pa.Table):
            content = Parts.of(content)
        if isinstance(content, Parts):
            folder.make_folder()
            parts = enumerate(content.parts)
            writes = (partial(parquet.write_here, folder, part, content.schema, rows) for part, rows in parts)
            together(*writes, at_once=pa.cpu_count())
        else:
            with explaining_missing_packages():
                if isinstance(content, Stream):
                    parquet.write_stream(folder, content)
                    # A source with no partition leaves one file of no bytes.
                    if not _files(folder) and folder.entries():
                        parquet.write_here(folder, 0, content.schema, [])
                else:
                    parquet.write_frame(folder, content)
        return self._finish(folder)

    def _finish(self, folder: Location) -> Table:
        table = Table.at(folder, self)
        (folder / FINISHED).write_bytes(b"")
        return table
