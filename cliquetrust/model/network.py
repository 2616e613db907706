"""The trust network through GraphFrames."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.execution.frames import Checkpoint
from cliquetrust.execution.jars import missing_jar
from cliquetrust.model.cliques.ordering import degrees_of, lower_degree_first, with_degrees

PAGERANK_ROUNDS = 40
RING_SIZE = 3
# Lower than this, hardly any of the community's trust reaches an account.
RING_STANDING = 0.1


def _triangles(edges: DataFrame, checkpoint: Checkpoint) -> DataFrame:
    """In: src, dst, each edge once. Out: id, triangles.

    Each is found once, at its corner of lowest degree (Chiba and Nishizeki, 1985). GraphFrames intersects
    whole neighbourhoods, which takes several times as long.
    """
    ends = edges.selectExpr("src as first", "dst as second")
    upward = lower_degree_first(with_degrees(ends, degrees_of(ends))).toDF("low", "high")
    above, _ = checkpoint(upward.groupBy("low").agg(F.collect_list("high").alias("above")))
    steps = above.withColumn("high", F.explode("above")).join(above.toDF("high", "beyond"), "high", "inner")
    found = steps.select("low", "high", F.explode(F.array_intersect("above", "beyond")).alias("top"))
    corners = found.select(F.explode(F.array("low", "high", "top")).alias("id"))
    return corners.groupBy("id").agg(F.count("*").alias("triangles"))


@dataclass
class Network:
    """`vertices` has user_id and a numeric id; `links` has truster and trustee."""

    vertices: DataFrame
    links: DataFrame
    checkpoint: Checkpoint
    cached: list[DataFrame] = field(default_factory=list)

    def _graph(self, links: DataFrame) -> Any:
        from graphframes import GraphFrame

        edges = (
            links.select("truster", "trustee")
            .join(self.vertices.toDF("truster", "src"), "truster", "inner")
            .join(self.vertices.toDF("trustee", "dst"), "trustee", "inner")
        )
        edges, _ = self.checkpoint(edges.select("src", "dst"))
        try:
            return GraphFrame(self.vertices.select("id"), edges)
        except (Py4JError, PySparkException, TypeError):
            raise missing_jar(links.sparkSession.version) from None

    def _by_user(self, result: DataFrame, column: str, name: str) -> DataFrame:
        self.cached.append(result)
        values = result.select("id", F.col(column).alias(name))
        return self.checkpoint(
            self.vertices.join(values, "id", "left").select("user_id", F.coalesce(name, F.lit(0)).alias(name))
        )[0]

    def pagerank(self) -> DataFrame:
        """Out: user_id, pagerank, with a mean of 1."""
        ranked = self._graph(self.links).pageRank(resetProbability=0.15, maxIter=PAGERANK_ROUNDS)
        self.cached.append(ranked.edges)
        return self._by_user(ranked.vertices, "pagerank", "pagerank")

    def _components(self, graph: Any) -> DataFrame:
        return self._by_user(graph.connectedComponents(algorithm="graphx"), "component", "component")

    def measures(self, edges: DataFrame, core_numbers: Callable[[DataFrame], DataFrame]) -> DataFrame:
        """Out: user_id, component, core, triangles, pagerank. PageRank alone is of directed links."""
        graph = self._graph(edges.toDF("truster", "trustee"))
        cores = self._by_user(core_numbers(graph.edges), "core", "core")
        triangles = self._by_user(_triangles(graph.edges, self.checkpoint), "triangles", "triangles")
        joined = self._components(graph).join(cores, "user_id", "inner").join(triangles, "user_id", "inner")
        return joined.join(self.pagerank(), "user_id", "inner")

    def rings(self, standing: DataFrame) -> DataFrame:
        """Connected groups of accounts with little standing, that trust each other and that few others trust.

        Out: members, size, inside_links, outside_trusters.
        """
        low = standing.where((F.col("standing") < RING_STANDING) | (F.col("mass") == 0)).select("user_id")
        among = self.links.join(low.toDF("truster"), "truster", "left_semi").join(
            low.toDF("trustee"), "trustee", "left_semi"
        )
        groups = self._components(self._graph(among))
        ends = self.links.join(groups.toDF("truster", "from_group"), "truster", "inner").join(
            groups.toDF("trustee", "component"), "trustee", "inner"
        )
        inside = F.col("from_group") == F.col("component")
        counts = ends.groupBy("component").agg(
            F.count_if(inside).alias("inside_links"),
            F.count_distinct(F.when(~inside, F.col("truster"))).alias("outside_trusters"),
        )
        members = (
            groups.join(low, "user_id", "left_semi")
            .groupBy("component")
            .agg(F.sort_array(F.collect_list("user_id")).alias("members"))
        )
        return (
            members.join(counts, "component", "inner")
            .select("members", F.size("members").alias("size"), "inside_links", "outside_trusters")
            .where(
                f"size >= {RING_SIZE} and inside_links >= 2 * size and outside_trusters * 10 <= inside_links"
            )
        )


@contextmanager
def analysis(users: DataFrame, links: DataFrame, checkpoint: Checkpoint) -> Iterator[Network]:
    """Releases what GraphFrames leaves cached."""
    vertices, _ = checkpoint(users.select("user_id", F.monotonically_increasing_id().alias("id")))
    network = Network(vertices, links, checkpoint)
    try:
        yield network
    finally:
        for frame in network.cached:
            frame.unpersist()
