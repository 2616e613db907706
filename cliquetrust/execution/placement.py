"""Where an Arrow function runs: on the driver where its rows are few, and otherwise on executors.

A lookup is a table that is left-joined to the rows on its first column, which is unique in it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import ceil
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from cliquetrust.execution import frames, reductions
from cliquetrust.execution.blocks import Blocks, Fetch, Tables
from cliquetrust.execution.index import positions
from cliquetrust.execution.sizing import ONE_TASK_ROWS
from cliquetrust.execution.streams import Stream
from cliquetrust.execution.threads import together
from cliquetrust.execution.workspace import Content, Parts, Table, Workspace
from cliquetrust.settings.operations import Limits

ROWS_PER_TASK = 1_000_000
# A lookup that is no larger goes to every task whole.
BROADCAST_ROWS = 100_000
# A block costs a copy of the rows that it needs, so an idle core is not worth a smaller one.
FEWEST_BLOCK_USERS = 2000
# Each task unpacks the model, so blocks that are smaller than this share one.
TASK_USERS = 10_000
CHUNK_ROWS = 1024
# The large arrays of more tasks than this are added up before they reach the driver.
DRIVER_ADDENDS = 4
# A larger share of a table takes longer to copy than Spark takes to skip the rest.
WORTH_A_COPY = 0.5
Work = Callable[[pa.Table], pa.Table]
Prepared = TypeVar("Prepared")


def unchanged(rows: pa.Table) -> pa.Table:
    return rows


@dataclass(frozen=True)
class Placement:
    limits: Limits
    workspace: Workspace

    def fits_driver(self, *tables: Table) -> bool:
        return all(table.weight <= self.limits.driver_rows for table in tables)

    def map(self, work: Work, rows: Table, *lookups: Table) -> Content:
        """Apply `work` to any sets of rows. No key of the first lookup may have very many."""
        if self._is_broadcast(rows):
            lookups = tuple(self._brought_near(each, rows, each.schema.names[0]) for each in lookups)
        if self.fits_driver(rows, *lookups):
            return work(_collected(rows, *lookups))
        return self._joined(rows, lookups).map(work, work(_no_rows(rows, *lookups)).schema)

    def by_key(self, key: str, work: Work, rows: Table, *lookups: Table) -> Content:
        """Apply `work` to sets of rows that each hold all the rows of their keys."""
        if self.fits_driver(rows, *lookups):
            return work(_collected(rows, *lookups))
        return self._grouped(key, rows, lookups).map(work, work(_no_rows(rows, *lookups)).schema)

    def aggregate(
        self, keys: list[str], sums: Work, rows: Table, *lookups: Table, finish: Work = unchanged
    ) -> Content:
        """For keys with any number of rows. `sums` gives a row for each key in a set of rows.

        Those are added up, but for columns named least and most. `finish` is applied to sets of the
        totals, each of which holds all the totals of its first keys.
        """
        if self.fits_driver(rows, *lookups):
            return finish(sums(_collected(rows, *lookups)))
        nothing, blocks = sums(_no_rows(rows, *lookups)), self._shards(rows)
        partials = blocks.dealt(self._joined(rows, lookups).map(sums, nothing.schema), keys[0])
        return blocks.run(
            {"partials": partials},
            lambda tables: [finish(reductions.by_keys(tables["partials"], keys))],
            finish(nothing).schema,
        )

    def by_block(
        self,
        prepare: Callable[[Tables], Work],
        fetches: Mapping[str, Fetch],
        rows: Table,
        *lookups: Table,
        users: int | None = None,
    ) -> Content:
        """Apply `prepare(tables)` to chunks of rows. `tables` has a block's "rows", and what they name.

        `users` is how many users' worth of work that is, where the rows are not users.
        """
        nothing = {name: _no_rows(fetch.table) for name, fetch in fetches.items()}
        nothing["rows"] = _no_rows(rows, *lookups)
        schema = prepare(nothing)(nothing["rows"]).schema
        if self._is_broadcast(rows):
            rows, lookups = self.workspace.write(self.map(unchanged, rows, *lookups)), ()
            fetches = {
                name: replace(each, table=self._brought_near(each.table, rows, each.named_in))
                for name, each in fetches.items()
            }
        if self.fits_driver(rows, *lookups, *(fetch.table for fetch in fetches.values())):
            tables = {name: fetch.table.collect() for name, fetch in fetches.items()}
            tables["rows"] = _collected(rows, *lookups)
            work, chunks, threads = prepare(tables), _chunks(tables["rows"]), self.workspace.threads
            shares = [chunks[thread::threads] for thread in range(max(1, min(threads, len(chunks))))]
            return Parts(schema, [map(work, share) for share in shares])

        def run(tables: Tables) -> Iterator[pa.Table]:
            work, chunks = prepare(tables), _chunks(tables["rows"])
            tables.clear()  # `work` has taken what it needs
            return map(work, chunks)

        if any(fetch.named_in not in rows.schema.names for fetch in fetches.values()):
            rows, lookups = self.workspace.write(self._joined(rows, lookups)), ()
        blocks = self.blocks(users or rows.rows)
        return self._in_blocks(blocks, rows.schema.names[0], rows, lookups, fetches, run, schema)

    def summing(
        self, prepare: Callable[[pa.Table], Prepared], rows: Table, *lookups: Table
    ) -> Callable[[Callable[[Prepared], np.ndarray]], np.ndarray]:
        """For passes over the same rows. Each adds up an array of one shape over sets of prepared rows."""
        if self.fits_driver(rows, *lookups):
            prepared = prepare(_collected(rows, *lookups))
            return lambda work: work(prepared)
        stream = (self.workspace.write(self._joined(rows, lookups)) if lookups else rows).stream
        cores, nothing = self.workspace.parallelism, prepare(_no_rows(rows, *lookups))
        stream = replace(stream, source=stream.source.coalesce(cores))

        def one_pass(work: Callable[[Prepared], np.ndarray]) -> np.ndarray:
            total = np.asarray(work(nothing), np.float64)
            summed = partial(reductions.summed_in_pieces, lambda table: work(prepare(table)))
            pieces = stream.by_task(summed, reductions.PIECES)
            if total.size > reductions.PIECE_LENGTH and cores > DRIVER_ADDENDS:
                blocks = self._blocks(cores, cores)
                pieces = blocks.run(
                    {"pieces": blocks.dealt(pieces, "start")}, reductions.merged, pieces.schema
                )
            reductions.add_pieces(total, self.workspace.write(pieces).batches())
            return total

        return one_pass

    def total(self, work: Callable[[pa.Table], np.ndarray], rows: Table, *lookups: Table) -> np.ndarray:
        """The sum of what `work` gives for sets of rows."""
        return self.summing(lambda table: table, rows, *lookups)(work)

    def count(self, condition: pc.Expression, rows: Table) -> int:
        return int(self.total(lambda table: np.array([len(table.filter(condition))]), rows)[0])

    def largest(self, count: int, order: list[str], rows: Table) -> pa.Table:
        """The first rows in descending order of these columns, on the driver. Few rows may tie in all."""
        if rows.rows > count and not self.fits_driver(rows):
            first = rows.only(*order).frame.orderBy(*map(F.desc, order)).limit(count)
            (last,) = first.orderBy(*order).take(1)
            kept = reductions.at_least(last.asDict())
            rows = self.workspace.write(rows.stream.map(lambda table: table.filter(kept), rows.schema))
        found = rows.collect()
        places = pc.sort_indices(found, [(column, "descending") for column in order])
        return found.take(places[:count]).combine_chunks()

    def numbered(self, order: list[str], rows: Table) -> Content:
        """Adds `number`: each row's place in ascending order of these columns, from 0."""
        if self.fits_driver(rows):
            found = rows.collect().sort_by([(column, "ascending") for column in order])
            return found.append_column("number", pa.array(np.arange(len(found), dtype=np.int32)))
        placed = self.workspace.write(
            rows.frame.orderBy(*order).withColumn("number", F.monotonically_increasing_id())
        )
        sizes = placed.frame.groupBy(F.shiftright("number", reductions.PLACE_BITS)).count().collect()
        return self.map(partial(reductions.without_gaps, dict(map(tuple, sizes))), placed)

    def stacked(self, *tables: Table) -> Content:
        """The rows of tables that have the same columns."""
        if self.fits_driver(*tables):
            return pa.concat_tables((table.collect() for table in tables), promote_options="default")
        return frames.stacked(table.frame for table in tables)

    def named(self, table: Table, *names: Table) -> Table:
        """At least the rows whose first column is among `names`, each a column of keys or of lists of them.

        A table that is too large for the driver is scanned, with no shuffle.
        """
        if not self.fits_driver(*names):
            return table
        schema, columns = table.schema, (each.collect()[0] for each in names)
        flat = (pc.list_flatten(each) if pa.types.is_list(each.type) else each for each in columns)
        chunks = [chunk for each in flat for chunk in each.cast(schema.types[0]).chunks]
        keys = pc.unique(pa.chunked_array(chunks, schema.types[0]))
        if not self.fits_driver(table):
            found = table.stream.map(lambda rows: rows.filter(positions(rows[0], keys) >= 0), schema)
            return self.workspace.write(found if len(keys) else schema.empty_table())
        is_named = positions(table.collect(schema.names[0])[0], keys) >= 0
        if is_named.sum() > table.rows * WORTH_A_COPY:
            return table
        return self.workspace.write(table.collect().filter(is_named))

    def suits_broadcast(self, rows: int) -> bool:
        """In a join. Spark cannot tell that of a frame that is itself made by joins."""
        return rows <= min(ONE_TASK_ROWS, self.limits.driver_rows) and not self.workspace.one_task

    def gather(self, content: Content) -> pa.Table:
        """A bounded result, on the driver."""
        if isinstance(content, Parts):
            parts: list[list[pa.Table]] = together(*(partial(list, part) for part in content.parts))
            return pa.concat_tables(
                [content.schema.empty_table(), *(each for part in parts for each in part)]
            )
        return self.workspace.collect(content)

    def blocks(self, users: int) -> Blocks:
        """Enough blocks to bound each one's memory, in whole waves of tasks."""
        cores = max(1, min(self.workspace.parallelism, ceil(users / FEWEST_BLOCK_USERS)))
        count, tasks = (
            cores * max(1, ceil(users / (size * cores)))
            for size in (self.limits.block_users, max(self.limits.block_users, TASK_USERS))
        )
        return self._blocks(count, tasks)

    def _blocks(self, count: int, tasks: int) -> Blocks:
        return Blocks(count, _partition_keys(self.workspace, tasks))

    def _shards(self, *tables: Table) -> Blocks:
        """Whole waves of tasks, each with a bounded share of these tables."""
        cores = self.workspace.parallelism
        count = cores * (1 + max(table.weight for table in tables) // (cores * ROWS_PER_TASK))
        return self._blocks(count, count)

    def _is_broadcast(self, lookup: Table) -> bool:
        return lookup.weight <= min(BROADCAST_ROWS, self.limits.driver_rows)

    def _brought_near(self, table: Table, rows: Table, column: str) -> Table:
        """What a few rows name of a large table may fit the driver."""
        return table if self.fits_driver(table) else self.named(table, rows.only(column))

    def _joined(self, rows: Table, lookups: Sequence[Table]) -> Stream:
        if large := [lookup for lookup in lookups if not self._is_broadcast(lookup)]:
            return self._grouped(large[0].schema.names[0], rows, lookups)
        whole = [lookup.collect() for lookup in lookups]
        return rows.stream.map(lambda table: _looked_up(table, *whole), _no_rows(rows, *lookups).schema)

    def _grouped(self, key: str, rows: Table, lookups: Sequence[Table]) -> Stream:
        blocks, schema = self._shards(rows, *lookups), _no_rows(rows, *lookups).schema
        return self._in_blocks(blocks, key, rows, lookups, {}, lambda tables: [tables["rows"]], schema)

    def _in_blocks(
        self,
        blocks: Blocks,
        key: str,
        rows: Table,
        lookups: Sequence[Table],
        fetches: Mapping[str, Fetch],
        work: Callable[[Tables], Iterable[pa.Table]],
        schema: pa.Schema,
    ) -> Stream:
        """Deal the rows out by a key. `work` gets a block's "rows", with their lookups, and its fetches."""
        sent, whole, fetches = {"rows": blocks.dealt(rows.stream, key)}, {}, dict(fetches)
        names = [f"lookup {number}" for number in range(len(lookups))]
        for name, lookup in zip(names, lookups, strict=True):
            if self._is_broadcast(lookup):
                whole[name] = lookup.collect()
            elif lookup.schema.names[0] == key:
                sent[name] = blocks.dealt(lookup.stream, key)
            else:
                fetches[name] = Fetch(lookup, lookup.schema.names[0])
        for name, fetch in fetches.items():
            sent[name] = blocks.fetched(rows, key, fetch, self._shards(rows, fetch.table))

        def run(tables: Tables) -> Iterable[pa.Table]:
            tables |= whole
            tables["rows"] = _looked_up(tables["rows"], *map(tables.pop, names))
            return work(tables)

        return blocks.run(sent, run, schema)


@lru_cache(64)
def _partition_keys(workspace: Workspace, count: int) -> tuple[int, ...]:
    """A number that Spark's hash sends to each of this many partitions."""
    numbers = workspace.spark.range(0, 50 * count, 1, 1)
    found = numbers.groupBy(F.pmod(F.hash("id"), F.lit(count))).agg(F.min("id")).collect()
    return tuple(sorted(row[1] for row in found))


def _chunks(rows: pa.Table) -> list[pa.Table]:
    return [rows.slice(first, CHUNK_ROWS) for first in range(0, len(rows), CHUNK_ROWS)]


def _collected(*tables: Table) -> pa.Table:
    return _looked_up(*(table.collect() for table in tables))


def _no_rows(*tables: Table) -> pa.Table:
    return _looked_up(*(table.schema.empty_table() for table in tables))


def _looked_up(rows: pa.Table, *lookups: pa.Table) -> pa.Table:
    for lookup in lookups:
        found = positions(rows[lookup.column_names[0]], lookup[0])
        matches = pa.array(found, mask=found < 0)
        for name in lookup.column_names[1:]:
            rows = rows.append_column(name, lookup[name].take(matches))
    return rows
