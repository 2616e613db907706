"""Spark's ALS for implicit feedback, tuned on validation data."""

import logging

import numpy as np
import pyarrow as pa
from pyspark.ml.recommendation import ALS
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.evaluation import metrics
from cliquetrust.evaluation.baselines import Outcome, best_first
from cliquetrust.evaluation.splits import Trial
from cliquetrust.execution.index import positions
from cliquetrust.execution.workspace import Table

START = {"rank": 32, "regParam": 0.1, "alpha": 1.0}
# Searched one at a time, in this order.
ALTERNATIVES = {"alpha": (5.0, 20.0), "regParam": (0.01, 1.0), "rank": (8, 64)}
ITEMS_AT_ONCE = 4096
log = logging.getLogger(__name__)


def _numbered(table: Table, column: str) -> DataFrame:
    numbers = (
        table.frame.select(column)
        .orderBy(column)
        .coalesce(1)
        .withColumn("id", F.monotonically_increasing_id().cast("int"))
    )
    return table.workspace.write(numbers).frame


def _matrix(features: pa.Array, rank: int) -> np.ndarray:
    return np.asarray(features.flatten()).reshape(-1, rank)


def als(trial: Trial, parameters: dict[str, float]) -> Outcome:
    pipeline, workspace = trial.pipeline, trial.pipeline.workspace
    users = _numbered(pipeline.network.reputation(), "user_id")
    items = _numbered(pipeline.profiles.item_biases(), "item_id")
    statistics, strength = pipeline.data.statistics(), F.log1p("count")
    if statistics.kind == "ratings":  # the lowest rating of any scale is still an interaction
        strength = 1 + 4 * statistics.share_of_scale(F.col("rating"))
    rows = (
        pipeline.data.ratings()
        .only("user_id", "item_id", "rating", "count")
        .frame.join(users.toDF("user_id", "user"), "user_id", "inner")
        .join(items.toDF("item_id", "item"), "item_id", "inner")
    )
    blocks = max(workspace.parallelism, pipeline.data.ratings().rows // 1_000_000)
    model = ALS(
        implicitPrefs=True,
        maxIter=10,
        seed=pipeline.settings.evaluate.seed,
        numUserBlocks=blocks,
        numItemBlocks=blocks,
        **parameters,  # type: ignore[arg-type]
    ).fit(rows.select("user", "item", strength.alias("rating")).repartition(blocks))
    asking = workspace.collect(
        model.userFactors.join(
            users.join(pipeline.ranking.audience().frame, "user_id", "left_semi"), "id", "inner"
        )
    )
    catalogue = workspace.write(model.itemFactors.join(items, "id", "inner"))
    return Outcome(_top_items(trial, asking, catalogue, model.rank))


def _top_items(trial: Trial, asking: pa.Table, catalogue: Table, rank: int) -> pa.Table:
    """The sampled users' best unseen items, with the catalogue streamed past them."""
    k, tastes = trial.pipeline.settings.recommend.top_n, _matrix(asking["features"].combine_chunks(), rank)
    seen_by = positions(trial.seen["user_id"], asking["user_id"])
    floor = np.full(len(asking), -np.inf, np.float32)
    kept = [trial.seen.slice(0, 0).append_column("score", pa.array([], pa.float32()))]
    for batch in catalogue.batches("item_id", "features"):
        seen_item = positions(trial.seen["item_id"], batch["item_id"])
        factors = _matrix(batch["features"], rank)
        # Long vectors score highest, so taking them first raises the floor early.
        order = np.argsort(-np.linalg.norm(factors, axis=1))
        seen_place = np.where(seen_item >= 0, np.argsort(order)[seen_item], -1)
        for first in range(0, len(order), ITEMS_AT_ONCE):
            chunk = order[first : first + ITEMS_AT_ONCE]
            scores = tastes @ factors[chunk].T
            here = (seen_place >= first) & (seen_place < first + len(chunk))
            scores[seen_by[here], seen_place[here] - first] = -np.inf
            if first == 0 and len(chunk) > k:
                floor = np.maximum(floor, np.partition(scores, -k - 1)[:, -k - 1])
            user, item = np.nonzero(scores > floor[:, None])
            kept.append(
                pa.table(
                    [asking["user_id"].take(user), batch["item_id"].take(chunk[item]), scores[user, item]],
                    schema=kept[0].schema,
                )
            )
    return best_first(pa.concat_tables(kept), trial)


def tuned_parameters(validation: Trial) -> dict[str, float]:
    def ndcg(parameters: dict[str, float]) -> float:
        k = validation.pipeline.settings.recommend.top_n
        value = metrics.ranking(als(validation, parameters).lists, validation.held, validation.users, k)[
            "ndcg"
        ].value
        log.info("ALS %s: validation NDCG %.4f", parameters, value)
        return value

    best, best_ndcg = START, ndcg(START)
    for name, values in ALTERNATIVES.items():
        for parameters in [best | {name: value} for value in values]:
            if (value := ndcg(parameters)) > best_ndcg:
                best, best_ndcg = parameters, value
    return best
