"""Simple recommenders to compare with, on the same split and with no ξ."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from cliquetrust.evaluation.splits import Trial
from cliquetrust.execution.index import positions
from cliquetrust.execution.workspace import Table
from cliquetrust.ids import id_order
from cliquetrust.model.expressions import clamped, double
from cliquetrust.model.grouping import Groups, numbers
from cliquetrust.model.rec import PAIR

BIAS_DAMPING = 5.0
BIAS_ROUNDS = 3
# Trending counts the newest tenth of the training reviews.
TRENDING_RECENCY = 0.9


@dataclass(frozen=True)
class Outcome:
    lists: pa.Table | None = None  # user_id, item_id, rank
    predictions: pa.Table | None = None  # user_id, item_id, prediction


def best_first(scored: pa.Table, trial: Trial) -> pa.Table:
    """From (user_id, item_id, score) to each user's top k. Earlier rows win ties."""
    user = trial.number(scored)
    order = np.lexsort((-numbers(scored, "score"), user))
    rank = np.arange(len(order)) - np.searchsorted(user[order], user[order]) + 1
    kept = rank <= trial.pipeline.settings.recommend.top_n
    return scored.select(PAIR).take(order[kept]).append_column("rank", pa.array(rank[kept]))


def _same_for_all(trial: Trial, items: Table, *order: Column) -> pa.Table:
    """One global order, less what each user has reviewed."""
    k = trial.pipeline.settings.recommend.top_n
    head = items.frame.orderBy(*order, *id_order("item_id")).limit(k + int(trial.reviews.max()))
    ranked = pa.chunked_array(
        [[row[0] for row in head.select("item_id").collect()]], items.schema.field("item_id").type
    )
    lengths = np.minimum(trial.reviews + k, len(ranked))
    user = np.repeat(np.arange(len(lengths)), lengths)
    place = np.arange(len(user)) - (np.cumsum(lengths) - lengths)[user]
    seen_place = positions(trial.seen["item_id"], ranked)
    seen = (trial.number(trial.seen).astype(np.int64) * len(ranked) + seen_place)[seen_place >= 0]
    new = ~np.isin(user * len(ranked) + place, seen)
    return best_first(
        pa.table(
            {"user_id": trial.users.take(user[new]), "item_id": ranked.take(place[new]), "score": -place[new]}
        ),
        trial,
    )


def _by_key(trial: Trial, key: str, work: "partial[pa.Table]", *lookups: Table) -> Table:
    pipeline = trial.pipeline
    ratings = pipeline.data.ratings().only(*PAIR, "rating", "recency")
    return pipeline.workspace.write(pipeline.context.placement.by_key(key, work, ratings, *lookups))


def popular(trial: Trial) -> Outcome:
    return Outcome(_same_for_all(trial, trial.pipeline.profiles.item_biases(), F.desc("raters")))


def _recent_counts(ratings: pa.Table, since: float) -> pa.Table:
    items = Groups(ratings["item_id"])
    return pa.table(
        {
            "item_id": items.keys,
            "recent": items.sum(numbers(ratings, "recency") >= since),
            "raters": items.count(),
        }
    )


def trending(trial: Trial) -> Outcome:
    counts = _by_key(trial, "item_id", partial(_recent_counts, since=TRENDING_RECENCY))
    return Outcome(_same_for_all(trial, counts, F.desc("recent"), F.desc("raters")))


def _damped_bias(ratings: pa.Table, key: str, mean: float) -> pa.Table:
    """The mean of what the global mean, and the other side's bias if it is there, leave over."""
    groups = Groups(ratings[key])
    left = (
        numbers(ratings, "rating")
        - mean
        - sum(numbers(ratings, name) for name in ratings.column_names if name.endswith("_bias"))
    )
    return pa.table({key: groups.keys, f"{key}_bias": groups.sum(left) / (groups.count() + BIAS_DAMPING)})


def biases(trial: Trial) -> Outcome:
    """The mean plus an item's and a user's bias, fitted in turn."""
    statistics, fitted = trial.pipeline.data.statistics(), list[Table]()
    for key in ("item_id", "user_id") * BIAS_ROUNDS:
        fitted.append(
            _by_key(trial, key, partial(_damped_bias, key=key, mean=statistics.mean_rating), *fitted[-1:])
        )
    items, users = fitted[-2:]
    rows = (
        trial.pipeline.inputs["pairs"]
        .frame.join(items.frame, "item_id", "left")
        .join(users.frame, "user_id", "left")
    )
    biased = f"{double(statistics.mean_rating)} + (coalesce(item_id_bias, 0) + coalesce(user_id_bias, 0))"
    prediction = clamped(biased, statistics.scale)
    predictions = trial.pipeline.workspace.collect(rows.select(*PAIR, prediction.alias("prediction")))
    return Outcome(_same_for_all(trial, items, F.round("item_id_bias", 9).desc()), predictions)
