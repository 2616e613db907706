"""Where the clique kernels run, by the size of the graph and of the answer."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial

import pyarrow as pa
from pyspark.sql import DataFrame

from cliquetrust.execution.placement import Placement
from cliquetrust.execution.streams import Stream
from cliquetrust.execution.workspace import Content, Parts, Table
from cliquetrust.model.cliques import ordering
from cliquetrust.model.cliques import search as cliques
from cliquetrust.model.cliques.kernels.bron_kerbosch import NO_LIMIT, count_cliques
from cliquetrust.model.cliques.search import COUNT, Search, Subgraph

# About what the driver counts in the time that Python workers take to start.
DRIVER_COUNT = 16_000_000
TASKS_PER_CORE = 4
# Of ids. Each row group of coded cliques holds them all, in a dictionary page of at most this size.
CODED_BYTES = 1 << 20


class CliqueSearch:
    def __init__(self, edges: Table, users: Table, placement: Placement) -> None:
        self._edges, self._users = edges, users
        self._placement, self._workspace = placement, placement.workspace
        self._ids = users.schema.field("user_id").type
        self._plans: dict[bool, partial[Stream]] = {}
        self._driver_cliques = placement.limits.driver_cliques
        self._whole = None
        if placement.fits_driver(edges, users):
            self._whole = Subgraph.of(
                users.collect("user_id", "reputation"), edges.collect(), is_oriented=False
            )

    def count(self, min_size: int, most: int = NO_LIMIT) -> int:
        """The number of maximal cliques, or any number from `most` up once that many are found."""
        if self._whole and self._driver_cliques:
            threads = self._workspace.threads
            budget = max(DRIVER_COUNT, self._driver_cliques)
            each = budget // threads if most == NO_LIMIT else most
            count = partial(count_cliques, self._whole.graph, min_size=min_size, most=each)
            with ThreadPoolExecutor(threads) as pool:
                counts = list(pool.map(count, self._whole.partitions(threads, split=True)))
            if max(counts) < each or each == most:
                return sum(counts)
        counted = self._on_executors(partial(Subgraph.count, min_size=min_size, most=most), COUNT, split=True)
        return sum(row["cliques"] for row in counted.frame.collect())

    def listing(self, min_size: int, count: int) -> Content:
        coded = bool(self._whole and pa.types.is_string(self._ids) and self._whole.ids.nbytes < CODED_BYTES)
        search = partial(Subgraph.cliques, min_size=min_size, coded=coded)
        schema = cliques.clique_schema(self._ids, coded)
        if self._whole and self._driver_cliques and count <= self._driver_cliques:
            return Parts(
                schema,
                [
                    search(self._whole, tasks)
                    for tasks in self._whole.partitions(self._workspace.threads, split=True)
                ],
            )
        return self._on_executors(search, schema, split=True)

    def mates(self, min_size: int) -> Content:
        """The edges that lie in a clique of this size, three or more. One may come more than once."""
        search = partial(Subgraph.mates, min_size=min_size)
        schema = pa.schema([("first", self._ids), ("second", self._ids)])
        if self._whole and self._driver_cliques:
            return Parts(schema, [search(self._whole, *self._whole.partitions(1, split=False))])
        return self._on_executors(search, schema, split=False)

    @cached_property
    def _oriented(self) -> DataFrame:
        return self._workspace.write(ordering.oriented(self._edges.frame, self._workspace.checkpoint)).frame

    def _on_executors(self, search: Search, schema: pa.Schema, split: bool) -> Stream:
        workspace = self._workspace
        if self._whole:
            count = TASKS_PER_CORE * workspace.parallelism
            numbers = workspace.spark.range(0, count, 1, count)
            return cliques.search_whole(
                numbers, self._whole, self._whole.partitions(count, split), search, schema
            )
        return self._plan(split)(search, schema)

    def _plan(self, split: bool) -> "partial[Stream]":
        if split not in self._plans:
            workspace = self._workspace
            blocks = self._placement.blocks(self._users.rows)
            # Kept, since tasks dealt afresh after a lost executor would not match those already done.
            tasks = workspace.write(cliques.packed_tasks(self._oriented, len(blocks), split, self._ids)).frame
            needs = workspace.write(cliques.needed_lists(self._oriented, tasks)).frame
            self._plans[split] = partial(
                cliques.search_in_blocks, self._oriented, self._users.frame, tasks, needs, blocks
            )
        return self._plans[split]
