"""Seeded fake accounts: top helpfulness, the newest dates, and links among themselves."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F

from cliquetrust.evaluation.splits import Trial
from cliquetrust.execution.workspace import Table
from cliquetrust.ids import id_order, uniform_hash
from cliquetrust.model.rec import PAIR
from cliquetrust.pipeline import Pipeline

TARGETS = 5
OBSCURE_RATERS = 3
BESTSELLERS = 100
# Pushers also review bestsellers, to look like everyone's neighbour.
COVER_ITEMS = 20
RING_LINKS = 10
HEAVY_USE = 10  # times the median count
MOST_ACCOUNTS = 100_000


@dataclass(frozen=True)
class Attack:
    trial: Trial  # the same users and held-out reviews, with the fake accounts in the training data
    accounts: int
    targets: pa.ChunkedArray

    def effect(self, clean: pa.Table, attacked: pa.Table) -> dict[str, float]:
        """From one method's lists before and after: who sees a target, and how many places targets hold."""
        before, after = (
            lists.filter(pc.is_in(lists["item_id"], self.targets)) for lists in (clean, attacked)
        )
        users = len(self.trial.users)
        effect = {
            "reach_before": len(before["user_id"].unique()) / users,
            "reach": len(after["user_id"].unique()) / users,
        }
        if self.trial.pipeline.settings.evaluate.attack == "nuke":
            effect["places_kept"] = len(after) / len(before) if len(before) else 1.0
        return effect


def _first(table: Table, count: int, *order: Column) -> pa.Table:
    return table.workspace.collect(table.frame.orderBy(*order, *id_order(table.schema.names[0])).limit(count))


def _new_ids(pipeline: Pipeline, count: int) -> pa.Array:
    kind = pipeline.network.reputation().schema.field("user_id").type
    if pa.types.is_string(kind):
        return pa.array([f"fake account {number}" for number in range(count)])
    highest = pipeline.network.reputation().frame.agg(F.max("user_id")).collect()[0][0]
    return pa.array([highest + 1 + number for number in range(count)], kind)


def inject(trial: Trial, seed: int) -> Attack:
    pipeline, workspace = trial.pipeline, trial.pipeline.workspace
    rules, statistics = pipeline.settings.evaluate, pipeline.data.statistics()
    random = np.random.default_rng(seed)
    items = pipeline.profiles.items().only("item_id", "category_id", "raters")
    count = min(max(2, round(rules.attack_share * pipeline.network.reputation().rows)), MOST_ACCOUNTS)
    fakes, targets = _new_ids(pipeline, count), _first(items, BESTSELLERS, F.desc("raters"))
    reviewed, picks = targets, np.tile(np.arange(len(targets)), (count, 1))
    if rules.attack == "push":
        targets = _first(
            items, TARGETS, F.greatest("raters", F.lit(OBSCURE_RATERS)), uniform_hash("item_id", seed=seed)
        )
        cover = random.permuted(picks, axis=1)[:, :COVER_ITEMS]
        picks = np.hstack([cover, np.tile(len(reviewed) + np.arange(len(targets)), (count, 1))])
        reviewed = pa.concat_tables([reviewed, targets])

    newest = statistics.time_knots[-1] if statistics.time_knots else None
    lowest, highest = statistics.scale
    if statistics.kind == "counts":
        highest = HEAVY_USE * statistics.usual_count
    same = {
        "rating": highest if rules.attack == "push" else lowest,
        "helpfulness": statistics.max_helpfulness,
        "timestamp": newest,
    }
    reviews = reviewed.take(picks.ravel()).append_column(
        "user_id", fakes.take(np.repeat(np.arange(count), picks.shape[1]))
    )

    truster = np.repeat(np.arange(count), RING_LINKS)
    trustee = (truster + random.integers(1, count, len(truster))) % count
    fooled = _first(
        pipeline.network.reputation().only("user_id"),
        round(rules.attack_linked * count),
        uniform_hash("user_id", seed=seed + 1),
    )
    links = pa.table(
        {
            "truster": pa.chunked_array([fakes.take(truster), *fooled["user_id"].chunks]),
            "trustee": pa.chunked_array([fakes.take(trustee), fakes[: len(fooled)]]),
        }
    )
    added = {"reviews": (reviews, same), "trust": (links, {"reliability": 1.0, "timestamp": newest})}
    if "votes" in pipeline.inputs:
        voters = fakes.take((np.repeat(np.arange(count), picks.shape[1]) + 1) % count)
        review_ids = pa.array([f"fake review {number}" for number in range(len(reviews))])
        added["reviews"] = reviews.append_column("review_id", review_ids), same
        added["votes"] = added["reviews"][0].select([*PAIR, "review_id"]).append_column("voter", voters), same

    inputs = dict(pipeline.inputs)
    for name, (rows, constants) in added.items():
        columns = [
            rows[field.name]
            if field.name in rows.column_names
            else pa.repeat(pa.scalar(constants.get(field.name), field.type), len(rows))
            for field in inputs[name].schema
        ]
        inputs[name] = workspace.write(
            inputs[name].frame.union(workspace.write(pa.table(columns, schema=inputs[name].schema)).frame)
        )
    return Attack(
        replace(
            trial,
            pipeline=Pipeline(
                inputs, pipeline.settings.changed(ratings={"kind": statistics.kind}), workspace
            ),
        ),
        count,
        targets["item_id"],
    )
