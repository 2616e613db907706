"""The published splits, dense EASE, a separate market, and how steady lists are."""

from dataclasses import replace
from math import ceil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F
from scipy.linalg import inv
from scipy.sparse import csr_array

from benchmarks.common import show
from benchmarks.trials import FILES, PUBLISHED, loaded, measured
from cliquetrust.evaluation import baselines, nearest
from cliquetrust.evaluation.evaluate import lists_of
from cliquetrust.evaluation.people import on_hidden_links
from cliquetrust.evaluation.splits import Trial, validation_split
from cliquetrust.execution.index import positions
from cliquetrust.ids import uniform_hash
from cliquetrust.model.grouping import Groups
from cliquetrust.model.ranker import constants
from cliquetrust.model.rec import PAIR
from cliquetrust.pipeline import Pipeline

EASE_USERS = 10_000
EASE_PENALTIES = (30, 150, 750)
# Added to one data set's ids, so that it has none in common with another.
APART = 10**7
LOW_RANK = ("FACTOR_ITEMS", "FACTOR_USERS", "PROPOSED_ITEMS")
# Each bound shrinks by this power of the reviews' ratio. At 1, users and items grow in step with reviews.
CAPS = {
    "none": {},
    "the catalogue's head": {"CATALOGUE_ITEMS": 1},
    "the low-rank model": dict.fromkeys(LOW_RANK, 1),
    "both": dict.fromkeys(("CATALOGUE_ITEMS", *LOW_RANK), 1),
    "both, where items grow as the root of reviews": dict.fromkeys(("CATALOGUE_ITEMS", *LOW_RANK), 0.5),
    "the users that weights are learned from": {"FIT_USERS": 1},
    "an item's raters": {"MOST_RATERS": 0.5},
}


def published(work: Path) -> None:
    rows = []
    for name in PUBLISHED:
        with loaded(name, work) as data:
            trial = data.trial()
            methods = {
                "popular": baselines.popular,
                "user-kNN": nearest.user_knn,
                "item-kNN": nearest.item_knn,
            }
            ours = lists_of(trial.pipeline)
            row = {
                "": name,
                "cliquetrust": measured(ours, trial),
                "its Recall@20": measured(ours, trial, "recall"),
            }
            rows.append(row | {method: measured(run(trial).lists, trial) for method, run in methods.items()})
    show("NDCG@20 on the published splits", rows)


def _ease(trial: Trial, penalty: float) -> float:
    """Steck's EASE (WWW 2019), through the users' Gram matrix, which is the smaller one here."""
    rows = trial.pipeline.data.ratings().collect(*PAIR)
    users, items = Groups(rows["user_id"]), Groups(rows["item_id"])
    seen = csr_array((np.ones(len(rows), np.float32), (users.of_row, items.of_row)))
    inverse = inv((seen @ seen.T).toarray() + penalty * np.eye(len(users), dtype=np.float32))
    by_item, steps = seen.T.tocsr(), range(0, len(items), 5000)
    leverage = np.concatenate(
        [by_item[at : at + 5000].multiply(by_item[at : at + 5000] @ inverse).sum(1) for at in steps]
    )
    asked, k, found = positions(trial.users, users.keys), trial.pipeline.settings.recommend.top_n, []
    for some in np.array_split(asked[asked >= 0], 20):
        scores = -(inverse[some] @ seen) / (1 - leverage) - 1e6 * seen[some].toarray()
        best, user = np.argpartition(-scores, k)[:, :k].ravel(), np.repeat(np.arange(len(some)), k)
        found.append(
            pa.table(
                {
                    "user_id": users.keys.take(some[user]),
                    "item_id": items.keys.take(best),
                    "score": scores[user, best],
                }
            )
        )
    return measured(baselines.best_first(pa.concat_tables(found), trial), trial)


def ease(work: Path) -> None:
    rows = []
    for name in FILES:
        with loaded(name, work) as data:
            if len(data.tables["reviews"].collect("user_id")[0].unique()) <= EASE_USERS:
                inner = data.trial(validation_split(data.split, data.settings, data.workspace), 5000)
                penalty = max(EASE_PENALTIES, key=lambda each: _ease(inner, each))
                trial = data.trial(users=5000)
                ours = measured(lists_of(trial.pipeline), trial)
                rows.append({"": name, "cliquetrust": ours, "EASE": _ease(trial, penalty), "λ": penalty})
    show("NDCG@10 against dense EASE, on the first random split", rows)


def market(work: Path) -> None:
    """FilmTrust, on Ciao's scale, alone and in one run beside a data set with no id in common."""
    rows = []
    with loaded("FilmTrust", work, input__id_type="long") as films:
        rescaled = {"rating": 1 + (F.col("rating") - 0.5) * 4 / 3.5}
        moved = {name: F.col(name) + APART for name in PAIR}
        reviews, held = (
            films.workspace.write(table.frame.withColumns(rescaled | moved))
            for table in (films.split.training["reviews"], films.split.held_out)
        )
        links = films.workspace.write(
            films.tables["trust"].frame.withColumns(
                {end: F.col(end) + APART for end in ("truster", "trustee")}
            )
        )
        own = replace(films.split, training={"reviews": reviews, "trust": links}, held_out=held)
        trial = films.trial(own)
        alone = measured(lists_of(trial.pipeline), trial)
        for name in ("Ciao 36k", "Ciao 284k"):
            with loaded(name, work, input__id_type="long") as host:
                both = {
                    key: host.workspace.write(host.tables[key].frame.union(table.frame))
                    for key, table in own.training.items()
                }
                trial = host.trial(replace(own, training=both))
                beside = measured(lists_of(trial.pipeline), trial)
                rows.append(
                    {"beside": name, "NDCG@10": beside, "alone": alone, "kept": f"{beside / alone:.0%}"}
                )
    show("FilmTrust as a separate market", rows)


def steadiness(work: Path) -> None:
    """Growth by 1% of the links and 1% of the reviews: any, or the newest."""
    rows = []
    for name in ("Ciao 36k", "Ciao 284k", "Last.fm"):
        with loaded(name, work, recommend__top_n=10) as data:
            reviews, links, write = data.tables["reviews"], data.tables["trust"].frame, data.workspace.write
            kept, row = {"any reviews": uniform_hash(*PAIR) >= 0.01}, {"": name}
            if len(times := reviews.collect("timestamp")[0].drop_null().to_numpy()):
                kept["the newest"] = F.col("timestamp") <= np.quantile(times, 0.99)
                row["days that those span"] = round((times.max() - np.quantile(times, 0.99)) / 86_400)
            fewer = write(links.where(uniform_hash("truster", "trustee") >= 0.01))
            after = lists_of(Pipeline(data.tables, data.settings, data.workspace))
            for growth, is_old in kept.items():
                earlier = {"reviews": write(reviews.frame.where(is_old)), "trust": fewer}
                before = lists_of(Pipeline(earlier, data.settings, data.workspace))
                known = after.join(before.group_by("user_id").aggregate([]), "user_id", join_type="left semi")
                row[growth] = f"{len(known.join(before, PAIR, join_type='left anti')) / len(known):.1%}"
            rows.append(row)
    show("The share of list places that change", rows)


def people(work: Path) -> None:
    rows = []
    for name in ("Ciao 284k", "Yelp"):
        with loaded(name, work, recommend__top_n=10) as data:
            found = on_hidden_links(Pipeline(data.tables, data.settings, data.workspace))["methods"]
        rows.append({"": name} | {method: f"{each['ndcg']['value']:.4f}" for method, each in found.items()})
    show("NDCG@10 of `people`, on hidden links", rows)


def caps(work: Path) -> None:
    """Each bound, as the share of this data set that it would be of one with a billion reviews."""
    rows = {}
    for name in PUBLISHED:
        with loaded(name, work) as data:
            shrunk, uncapped = data.tables["reviews"].rows / 1e9, None
            for label, powers in CAPS.items():
                bounds = {cap: ceil(getattr(constants, cap) * shrunk**power) for cap, power in powers.items()}
                with patch.dict(vars(constants), bounds):
                    trial = data.trial()
                    ndcg = measured(lists_of(trial.pipeline), trial)
                uncapped = uncapped or ndcg
                rows.setdefault(label, {"": label})[name] = f"{ndcg:.4f}, {ndcg / uncapped - 1:+.1%}"
    show("NDCG@20 under the bounds of a billion reviews", list(rows.values()))
