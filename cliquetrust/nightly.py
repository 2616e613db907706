"""The batch commands: score, predict, cliques, graph and check."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow.compute as pc

from cliquetrust import gates
from cliquetrust.config import Settings
from cliquetrust.diagnose import diagnose, dropped_rows
from cliquetrust.errors import InputError
from cliquetrust.inputs.read import read_inputs
from cliquetrust.pipeline import Pipeline, workload
from cliquetrust.publishing import MODEL_INPUTS, Draft, load, publish
from cliquetrust.session import Spark, scratch_folder
from cliquetrust.stages import network
from cliquetrust.storage.runs import Run
from cliquetrust.storage.workspace import Table, Workspace
from cliquetrust.threads import together

PUBLIC_TABLES = ("reputation", "cliques", "trust", "recommendations")


def score(settings: Settings, spark: Spark) -> Run:
    return publish("score", settings, spark, (*MODEL_INPUTS, "users", "blocked"), _score)


def _score(draft: Draft) -> None:
    pipeline = draft.pipeline
    together(pipeline.ratings, pipeline.edges)
    draft.diagnose()
    together(pipeline.items, pipeline.trust, pipeline.cliques)
    pipeline.audience()
    if pipeline.cliques() is None:
        draft.manifest["warnings"].append(
            f"The cliques table is left out: {_too_many(pipeline)} TRUST and REC are exact."
        )
    firsts = (pc.equal(batch[0], 1).true_count for batch in pipeline.recommendations().batches("rank"))
    counts = draft.manifest["counts"] = {
        "reviews": pipeline.ratings().rows,
        "links": pipeline.links().rows,
        "users": pipeline.reputation().rows,
        "items": pipeline.items().rows,
        "users_with_lists": sum(firsts),
    }
    draft.failures += pipeline.memo.once("gates", None, lambda: gates.table_failures(pipeline))
    draft.manifest["drift"] = None
    if earlier := draft.store.before(draft.so_far().place):
        draft.failures += gates.collapses(counts, earlier, pipeline.settings.gates.min_share)
        draft.manifest["drift"] = gates.drift(counts, draft.so_far(), earlier)


def _too_many(pipeline: Pipeline) -> str:
    return f"there are more than cliques.max_count ({pipeline.settings.cliques.max_count:,}) maximal cliques."


def listed_cliques(pipeline: Pipeline) -> Table:
    """For callers who want the cliques or nothing."""
    if table := pipeline.cliques():
        return table
    raise InputError(
        f"No clique was listed: {_too_many(pipeline)} Raise it or cliques.min_size, or use --count."
    )


def predict(settings: Settings, spark: Spark) -> Run:
    def produce(draft: Draft) -> None:
        together(draft.pipeline.ratings, draft.pipeline.edges)
        draft.diagnose()
        together(draft.pipeline.items, draft.pipeline.trust)
        draft.pipeline.predictions()

    return publish("predict", settings, spark, (*MODEL_INPUTS, "pairs"), produce)


def cliques(settings: Settings, spark: Spark) -> Run:
    def produce(draft: Draft) -> None:
        draft.diagnose()
        listed_cliques(draft.pipeline)

    return publish("cliques", settings, spark, ("reviews", "trust", "votes"), produce)


def graph(settings: Settings, spark: Spark) -> Run:
    def produce(draft: Draft) -> None:
        pipeline = draft.pipeline
        draft.diagnose()
        with network.analysis(
            pipeline.reputation().frame, pipeline.links().frame, pipeline.workspace.settle
        ) as analysed:
            pipeline.keep("graph", analysed.measures)
            pipeline.keep("rings", lambda: analysed.rings(pipeline.standing().frame))

    return publish("graph", settings, spark, ("reviews", "trust", "votes"), produce)


@contextmanager
def scratch_workspace(settings: Settings, spark: Spark) -> Iterator[Workspace]:
    folder = scratch_folder(settings.output.scratch or settings.output.path, spark.is_local, spark)
    try:
        yield Workspace(folder, spark)
    finally:
        folder.remove()


def _without_pagerank(settings: Settings, spark: Spark) -> Settings:
    """For commands that only count users and links."""
    return spark.fitted(settings).changed(reputation={"source": "helpfulness"})


def count_cliques(settings: Settings, spark: Spark) -> tuple[int, list[str]]:
    """The number of maximal cliques, and any warnings."""
    with scratch_workspace(settings, spark) as workspace:
        inputs = load(settings, workspace, spark, ["trust"])
        pipeline = Pipeline(inputs.tables, _without_pagerank(settings, spark), workspace)
        together(pipeline.reputation, pipeline.edges)
        return pipeline.clique_search().count(settings.cliques.min_size), diagnose(inputs, pipeline)


def check(settings: Settings, spark: Spark) -> dict[str, Any]:
    """A profile of the inputs, with every problem and warning."""
    with scratch_workspace(settings, spark) as workspace:
        inputs = read_inputs(settings, workspace, settings.input.sources())
        profile: dict[str, Any] = {"inputs": inputs.sources, "problems": inputs.problems, "warnings": []}
        if not {"reviews", "trust"} <= inputs.tables.keys():
            return profile
        spark.expect(workload(inputs.tables))
        unranked = _without_pagerank(settings, spark)
        pipeline = Pipeline(inputs.tables, unranked, workspace)
        try:
            pipeline.facts()
        except InputError as error:
            # The other checks can go on with any scale.
            profile["problems"] += error.problems
            pipeline = Pipeline(inputs.tables, unranked.changed(ratings={"scale": (0, 1)}), workspace)
        else:
            profile["facts"] = pipeline.facts()
        try:
            together(pipeline.reputation, pipeline.edges)
            profile["dropped"] = dropped_rows(inputs, pipeline)
            profile["counts"] = {
                "users": pipeline.reputation().rows,
                "reviews": pipeline.ratings().rows,
                "links": pipeline.links().rows,
            }
            profile["warnings"] = diagnose(inputs, pipeline)
        except InputError as error:
            profile["problems"] += error.problems
        return profile


def register_views(run: Run, database: str, spark: Spark) -> None:
    """Point a view of each public table at this run. One that the run lacks is dropped."""
    quoted = ".".join(f"`{part}`" for part in database.split("."))
    spark().sql(f"create database if not exists {quoted}")
    for table in PUBLIC_TABLES:
        path = (run.folder / table).for_spark_reader.replace("`", "``")
        view = f"{quoted}.{table}"
        spark().sql(
            f"create or replace view {view} as select * from parquet.`{path}`"
            if run.has(table)
            else f"drop view if exists {view}"
        )
