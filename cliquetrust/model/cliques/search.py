"""Maximal cliques and mates, on one partition's share of the roots."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.execution.blocks import Blocks, Tables
from cliquetrust.execution.index import positions
from cliquetrust.execution.masks import addressed, passed_on, to_addresses, wanted_by
from cliquetrust.execution.streams import Stream
from cliquetrust.ids import digests, in_id_order
from cliquetrust.model.cliques.kernels.bron_kerbosch import count_cliques, list_cliques
from cliquetrust.model.cliques.kernels.degeneracy import Graph, degeneracy_graph, oriented_graph
from cliquetrust.model.cliques.kernels.mates import edges_in_cliques
from cliquetrust.model.cliques.kernels.members import describe_cliques
from cliquetrust.model.cliques.kernels.packing import pack
from cliquetrust.model.expressions import either_way

COUNT = pa.schema([("cliques", pa.int64())])


def clique_schema(ids: pa.DataType, coded: bool) -> pa.Schema:
    """Coded members spare Parquet's writer hashing each one. They are read back as plain ids."""
    members = pa.list_(pa.field("element", pa.dictionary(pa.int32(), ids) if coded else ids, nullable=False))
    return pa.schema(
        [("clique_id", pa.int64()), ("members", members), ("size", pa.int32()), ("administrator", ids)]
    )


@dataclass(frozen=True)
class Subgraph:
    """Vertices numbered in id order, so that sorted numbers are sorted ids."""

    ids: pa.Array
    reputation: np.ndarray
    hashes: np.ndarray
    graph: Graph

    @classmethod
    def of(cls, users: pa.Table, edges: pa.Table, is_oriented: bool) -> "Subgraph":
        users = in_id_order(users, "user_id")
        ends = [positions(edges[end], users["user_id"]) for end in ("first", "second")]
        graph = (oriented_graph if is_oriented else degeneracy_graph)(*ends, len(users))
        reputation = np.round(users["reputation"].to_numpy(), 9)
        return cls(users["user_id"].combine_chunks(), reputation, digests(users["user_id"]), graph)

    def partitions(self, count: int, split: bool) -> list[np.ndarray]:
        tasks, owners = pack(np.diff(self.graph.later_starts), count, split)
        return [tasks[owners == partition] for partition in range(count)]

    def count(self, tasks: np.ndarray, min_size: int, most: int) -> Iterator[pa.Table]:
        yield pa.table([[count_cliques(self.graph, tasks, min_size, most)]], schema=COUNT)

    def cliques(self, tasks: np.ndarray, min_size: int, coded: bool) -> Iterator[pa.Table]:
        schema = clique_schema(self.ids.type, coded)
        for starts, members in list_cliques(self.graph, tasks, min_size):
            clique_ids, administrators = describe_cliques(starts, members, self.hashes, self.reputation)
            ids = (
                pa.DictionaryArray.from_arrays(members, self.ids, safe=False)
                if coded
                else self.ids.take(members)
            )
            listed = pa.ListArray.from_arrays(starts, ids, schema.field("members").type)
            columns = [clique_ids, listed, np.diff(starts), self.ids.take(administrators)]
            yield pa.table(columns, schema=schema)

    def mates(self, tasks: np.ndarray, min_size: int) -> Iterator[pa.Table]:
        """The edges that lie in a clique of `min_size` with one of these roots."""
        marked = np.flatnonzero(edges_in_cliques(self.graph, tasks[:, 0].copy(), min_size))
        sources = np.searchsorted(self.graph.later_starts, marked, "right") - 1
        yield pa.table({"first": self.ids.take(sources), "second": self.ids.take(self.graph.later[marked])})


Search = Callable[[Subgraph, np.ndarray], Iterable[pa.Table]]


def search_whole(
    numbers: DataFrame, subgraph: Subgraph, partitions: list[np.ndarray], search: Search, schema: pa.Schema
) -> Stream:
    """Search a graph that is small enough to send whole. Row i of `numbers` stands for partition i."""

    def work(rows: pa.Table) -> Iterator[pa.Table]:
        for number in rows["id"].to_pylist():
            yield from search(subgraph, partitions[number])

    return Stream.of(numbers).flat_map(work, schema)


def packed_tasks(oriented: DataFrame, blocks: int, split: bool, ids: pa.DataType) -> Stream:
    """Out: user_id (the root), share, shares, block. Balanced packings of parts add up to a balanced one."""
    schema = pa.schema(
        [("user_id", ids), ("share", pa.int64()), ("shares", pa.int64()), ("block", pa.int32())]
    )

    def deal(roots: pa.Table) -> Iterator[pa.Table]:
        tasks, owners = pack(roots["count"].to_numpy(), blocks, split)
        turned = (owners + int(digests(roots["first"][:1])[0]) % blocks) % blocks
        yield pa.table(
            [roots["first"].take(tasks[:, 0]), tasks[:, 1], tasks[:, 2], turned], names=schema.names
        )

    return Stream.of(oriented.groupBy("first").count()).flat_map(deal, schema)


def needed_lists(oriented: DataFrame, tasks: DataFrame) -> DataFrame:
    """A block needs the later-neighbour lists of its roots and of their neighbours.

    Out: user_id and an address.
    """
    roots = wanted_by("user_id", passed_on(addressed(tasks, F.col("block")), "user_id"))
    around = (
        either_way(oriented, "first", "second").toDF("user_id", "neighbour").join(roots, "user_id", "inner")
    )
    return wanted_by("user_id", roots, passed_on(around, "neighbour"))


def search_in_blocks(
    oriented: DataFrame,
    users: DataFrame,
    tasks: DataFrame,
    needs: DataFrame,
    blocks: Blocks,
    search: Search,
    schema: pa.Schema,
) -> Stream:
    def work(tables: Tables) -> Iterable[pa.Table]:
        # An edge to a vertex that is in none of this block's neighbourhoods is of no use here.
        inside = positions(tables["edges"]["second"], tables["users"]["user_id"]) >= 0
        subgraph = Subgraph.of(tables["users"], tables["edges"].filter(inside), is_oriented=True)
        own = tables["tasks"]
        return search(
            subgraph, np.column_stack([positions(own["user_id"], subgraph.ids), own["share"], own["shares"]])
        )

    rows = {
        "tasks": addressed(tasks, F.col("block")).drop("block"),
        "edges": oriented.join(needs.withColumnRenamed("user_id", "first"), "first", "inner"),
        "users": users.select("user_id", "reputation").join(needs, "user_id", "inner"),
    }
    return blocks.run({name: to_addresses(frame) for name, frame in rows.items()}, work, schema)
