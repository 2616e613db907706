"""The pipeline over a caller's DataFrames."""

import atexit
from collections.abc import Mapping
from typing import Any, Literal

from pyspark import SparkContext
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import NullType, StructField, StructType

from cliquetrust.execution import sizing
from cliquetrust.execution.memo import Memo
from cliquetrust.execution.session import scratch_folder
from cliquetrust.execution.versions import require_supported
from cliquetrust.execution.workspace import Table, Workspace
from cliquetrust.inputs.read import Inputs, read_inputs
from cliquetrust.pipeline import Pipeline
from cliquetrust.settings import Settings
from cliquetrust.settings.loading import load_settings


def edges_of(graph: Any) -> DataFrame:
    """A DataFrame as it is, or a GraphFrame's edges."""
    edges: DataFrame = graph if hasattr(graph, "sparkSession") else graph.edges
    return edges


def scratch_for(spark: SparkSession, settings: Settings) -> Workspace:
    """It lives until the process ends, since the DataFrames that callers get read from it."""
    require_supported(spark)
    workspace = Workspace(scratch_folder(settings.output.scratch, False, lambda: spark), lambda: spark)
    atexit.register(workspace.root.remove)
    return workspace


def snapshot(frame: DataFrame, keys: Mapping[str, Column], workspace: Workspace) -> tuple[DataFrame, Table]:
    """The frame with these columns before its own, and those alone.

    It is evaluated once, since a random or changing source would differ a second time.
    """
    frame = frame.select(*keys.values(), "*")
    names = [*keys, *(f"_{place}" for place in range(len(keys), len(frame.columns)))]
    stored = zip(names, frame.schema, strict=True)
    # Parquet has no type for a column of bare nulls.
    typed = StructType(
        [
            StructField(name, own.dataType, True, own.metadata)
            for name, own in stored
            if own.dataType != NullType()
        ]
    )
    table = workspace.write(frame.toDF(*names).select(typed.names))
    rows = workspace.spark.read.schema(typed).parquet(table.folder.for_spark_reader)
    whole = rows.select([name if name in typed.names else F.lit(None) for name in names])
    return whole.toDF(*frame.columns), table.only(*keys)


def pipeline_in(
    workspace: Workspace, tables: Mapping[str, Table], settings: Settings, memo: Memo | None = None
) -> Pipeline:
    has_jvm = SparkContext._active_spark_context is not None  # a Connect client has none
    if has_jvm and sizing.is_local_master(workspace.spark.conf.get("spark.master", None)):
        settings = sizing.on_one_machine(settings, sizing.heap())
    return Pipeline(tables, settings, workspace, memo=memo)


def pipeline_over(frames: Mapping[str, DataFrame], settings: Settings) -> tuple[Inputs, Pipeline]:
    workspace = scratch_for(next(iter(frames.values())).sparkSession, settings)
    inputs = read_inputs(settings, workspace, frames, frames)
    inputs.check()
    return inputs, pipeline_in(workspace, inputs.tables, inputs.settings)


def maximal_cliques(
    edges: Any,
    min_size: int = 2,
    links: Literal["either", "mutual"] = "either",
    settings: Mapping[str, Any] | None = None,
) -> DataFrame:
    """The maximal cliques of a graph, as clique_id, members, size and administrator (the lowest id).

    `edges` is a GraphFrame, or a DataFrame of (src, dst), (truster, trustee) or any two columns.
    Self-loops and repeats are ignored. `settings` takes dotted keys, such as "cliques.max_count".
    """
    edges = edges_of(edges)
    given = {"cliques.min_size": min_size, "cliques.links": links, **(settings or {})}
    # A weight on any scale is still an edge.
    given.setdefault(
        "input.trust.columns", ["truster", "trustee"] if len(edges.columns) == 2 else {"reliability": ""}
    )
    return pipeline_over({"trust": edges}, load_settings(given=given))[1].network.listed_cliques().frame
