"""Ranking and rating metrics, each a ratio of sums over users, so that one bootstrap serves all."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cliquetrust.execution.index import positions
from cliquetrust.model.grouping import numbers
from cliquetrust.model.rec import PAIR

RESAMPLES = 500
RANKING_MEASURES = ("ndcg", "precision", "recall", "hit_rate", "catalogue_coverage")
MEASURES = (*RANKING_MEASURES, "rmse", "mae", "prediction_coverage")


@dataclass(frozen=True)
class Ratio:
    """(Σ amount / Σ weight) ** power, with an amount and a weight for each user."""

    amount: np.ndarray
    weight: np.ndarray
    power: float = 1.0

    @property
    def value(self) -> float:
        return float((self.amount.sum() / self.weight.sum()) ** self.power) if self.weight.any() else 0.0

    def estimate(self, among: np.ndarray, seed: int) -> dict[str, Any]:
        """The value for these users, with a 95% interval from resampling them."""
        amount, weight = (values[among & (self.weight > 0)] for values in (self.amount, self.weight))
        if not len(weight):
            return {"value": None, "low": None, "high": None}
        random = np.random.default_rng(seed)
        draws = (random.integers(len(weight), size=len(weight)) for _ in range(RESAMPLES))
        low, high = (
            np.quantile([amount[draw].sum() / weight[draw].sum() for draw in draws], [0.025, 0.975])
            ** self.power
        )
        return {"value": Ratio(amount, weight, self.power).value, "low": float(low), "high": float(high)}


def ranking(lists: pa.Table, held: pa.Table, users: pa.ChunkedArray, k: int) -> dict[str, Ratio]:
    """Over the users with a relevant held-out item. One who has no list scores 0.

    In: lists (user_id, item_id, rank), held (user_id, item_id, relevant).
    """
    relevant = held.filter(held["relevant"]).select(PAIR)
    wanted = np.bincount(positions(relevant["user_id"], users), minlength=len(users))
    found = lists.select([*PAIR, "rank"]).join(relevant, PAIR, join_type="left semi")
    user, discount = positions(found["user_id"], users), 1 / np.log2(np.arange(k) + 2)
    hits = np.bincount(user, minlength=len(users))
    gain = np.bincount(user, discount[numbers(found, "rank").astype(int) - 1], len(users))
    counted, ideal = (wanted > 0).astype(float), np.cumsum(discount)[np.clip(wanted, 1, k) - 1]
    per_user = {
        "ndcg": gain / ideal,
        "precision": hits / k,
        "recall": hits / np.maximum(wanted, 1),
        "hit_rate": 1.0 * (hits > 0),
    }
    return {name: Ratio(values, counted) for name, values in per_user.items()}


def errors(predictions: pa.Table, held: pa.Table, users: pa.ChunkedArray) -> dict[str, Ratio]:
    """Over the held-out ratings that have a prediction. In: predictions (user_id, item_id, prediction)."""
    rows = held.join(predictions, PAIR, join_type="left outer")
    user = positions(rows["user_id"], users)
    error = numbers(rows, "prediction", np.nan) - numbers(rows, "rating")
    squares, distances, made, asked = (
        np.bincount(user, values, len(users))
        for values in (
            np.nan_to_num(error) ** 2,
            np.abs(np.nan_to_num(error)),
            ~np.isnan(error),
            np.ones(len(error)),
        )
    )
    return {
        "rmse": Ratio(squares, made, 0.5),
        "mae": Ratio(distances, made),
        "prediction_coverage": Ratio(made, asked),
    }
