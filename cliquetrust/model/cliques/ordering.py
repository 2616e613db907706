"""A near-degeneracy order for a graph that does not fit the driver."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.execution.frames import Checkpoint, stacked
from cliquetrust.model.expressions import either_way

# Each round removes at least ε/(1+ε) of the vertices, and no vertex keeps more than 2(1+ε) times the
# degeneracy as later neighbours (Besta and others, 2020).
EPSILON = 0.5


def degrees_of(edges: DataFrame) -> DataFrame:
    return either_way(edges, "first", "second").groupBy("first").count()


def with_degrees(edges: DataFrame, degrees: DataFrame) -> DataFrame:
    """Adds first_degree and second_degree."""
    return edges.join(degrees.toDF("first", "first_degree"), "first", "inner").join(
        degrees.toDF("second", "second_degree"), "second", "inner"
    )


def lower_degree_first(edges: DataFrame) -> DataFrame:
    """In: what `with_degrees` gives. Out: first, second. A tie keeps the edge's own order, which is by id."""
    forward = F.col("first_degree") <= F.col("second_degree")
    return edges.select(
        F.when(forward, F.col("first")).otherwise(F.col("second")).alias("first"),
        F.when(forward, F.col("second")).otherwise(F.col("first")).alias("second"),
    )


def oriented(edges: DataFrame, checkpoint: Checkpoint) -> DataFrame:
    """Peel in rounds that each remove every vertex of degree at most (1+ε) times the mean.

    In: first, second. Out: the same edges, with first the earlier by (round, degree then, id).
    """
    (left, count), done = checkpoint(edges), [edges.limit(0)]
    while count:
        degrees, vertices = checkpoint(degrees_of(left))
        limit = (1 + EPSILON) * 2 * count / vertices
        both = with_degrees(left, degrees)
        leaves = F.least("first_degree", "second_degree") <= limit
        done.append(lower_degree_first(both.where(leaves)))
        left, count = checkpoint(both.where(~leaves).select("first", "second"))
    return stacked(done)
