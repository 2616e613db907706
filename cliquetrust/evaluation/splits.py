"""Hold reviews out, and run the production pipeline on the rest."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from cliquetrust.errors import InputError
from cliquetrust.execution.index import positions
from cliquetrust.execution.placement import Placement
from cliquetrust.execution.threads import together
from cliquetrust.execution.workspace import Table, Workspace
from cliquetrust.ids import in_id_order, uniform_hash
from cliquetrust.model import cleaning
from cliquetrust.model.grouping import numbers
from cliquetrust.model.rec import PAIR
from cliquetrust.pipeline import Pipeline
from cliquetrust.pipeline.data import histograms
from cliquetrust.settings import Settings

COLD_REVIEWS = 5
RELEVANT_SHARE = 0.7
# Added to a seed, so that an inner split is independent of the outer one.
INNER_SEED = 1_000_003


@dataclass(frozen=True)
class Split:
    training: dict[str, Table]  # every input, as the pipeline may see it
    held_out: Table
    notes: tuple[str, ...] = ()


def splits(inputs: Mapping[str, Table], settings: Settings, workspace: Workspace) -> Iterator[Split]:
    rules = settings.evaluate
    if rules.split == "time":
        yield _by_time(inputs, rules.test_share, Placement(settings.limits, workspace))
    elif rules.split == "kfold":
        for fold in range(rules.folds):
            yield _by_hash(inputs, fold / rules.folds, (fold + 1) / rules.folds, rules.seed, workspace)
    else:
        for seed in range(rules.seed, rules.seed + rules.repeats):
            yield _by_hash(inputs, 0, rules.test_share, seed, workspace)


def validation_split(outer: Split, settings: Settings, workspace: Workspace) -> Split:
    """A split of the training part alone, made the same way."""
    rules = settings.evaluate
    if rules.split == "time":
        return _by_time(outer.training, rules.test_share, Placement(settings.limits, workspace))
    return _by_hash(outer.training, 0, rules.test_share, rules.seed + INNER_SEED, workspace)


def _by_hash(inputs: Mapping[str, Table], low: float, high: float, seed: int, workspace: Workspace) -> Split:
    """Repeats of one (user, item) fall on the same side."""
    reviews, draw = inputs["reviews"].frame, uniform_hash(*PAIR, seed=seed)
    is_held = (draw >= low) & (draw < high)
    kept, held = together(
        lambda: workspace.write(reviews.where(~is_held)), lambda: workspace.write(reviews.where(is_held))
    )
    return Split({**inputs, "reviews": kept}, held)


def _by_time(inputs: Mapping[str, Table], share: float, placement: Placement) -> Split:
    (times,), workspace = histograms(placement, inputs["reviews"].only("timestamp")), placement.workspace
    if len(times.values) < 2:
        raise InputError('The reviews have no timestamps to split by. Set evaluate.split = "random".')
    reviews = inputs["reviews"].frame  # which waits for the session that columns need
    is_later = F.col("timestamp") > min(times.quantile(1 - share), times.values[-2])
    training, notes = dict(inputs), []
    for name in ("reviews", "trust", "votes"):
        if name not in inputs:
            continue
        undated = placement.count(pc.field("timestamp").is_null(), inputs[name].only("timestamp"))
        if undated:
            notes.append(
                f"{undated:,} of {inputs[name].rows:,} rows of {name} have no timestamp "
                "and could not be cut, so some may be from after the split."
            )
        if undated < inputs[name].rows:
            training[name] = workspace.write(inputs[name].frame.where(~F.coalesce(is_later, F.lit(False))))
    # Reviewing an item again is nothing to predict.
    held = reviews.where(is_later).join(training["reviews"].frame, PAIR, "left_anti")
    return Split(training, workspace.write(held), tuple(notes))


@dataclass(frozen=True)
class Trial:
    """A pipeline on the training part, and what a bounded sample of users went on to review."""

    pipeline: Pipeline
    users: pa.ChunkedArray
    held: pa.Table  # user_id, item_id, rating, relevant
    seen: pa.Table  # those users' training pairs

    @classmethod
    def of(cls, split: Split, settings: Settings, workspace: Workspace, max_users: int) -> "Trial":
        if not split.held_out.rows or not split.training["reviews"].rows:
            raise InputError("There are too few reviews to hold some out. Change evaluate.test_share.")
        drawn = (
            split.held_out.frame.select("user_id")
            .distinct()
            .orderBy(uniform_hash("user_id", seed=settings.evaluate.seed), F.col("user_id").cast("string"))
        )
        users = workspace.write(drawn.limit(max_users))

        def theirs(reviews: Table) -> pa.Table:
            return workspace.collect(
                reviews.frame.join(users.frame, "user_id", "left_semi").select(*PAIR, "rating", "timestamp")
            )

        held, seen = (
            cleaning.latest(rows, PAIR, ("rating",))
            for rows in together(lambda: theirs(split.held_out), lambda: theirs(split.training["reviews"]))
        )
        # The blend learns to predict what the split holds out.
        holdout = "newest" if settings.evaluate.split == "time" else "random"
        pipeline = Pipeline(
            split.training | {"users": users, "pairs": workspace.write(held.select(PAIR))},
            settings.changed(recommend={"holdout": holdout}),
            workspace,
        )
        statistics, least = pipeline.data.statistics(), settings.evaluate.relevant
        least = (
            statistics.scale[0] + RELEVANT_SHARE * (statistics.scale[1] - statistics.scale[0])
            if least is None
            else least
        )
        relevant = (numbers(held, "rating") >= least - 1e-9) | (statistics.kind != "ratings")
        held = held.append_column("relevant", pa.array(relevant))
        return cls(pipeline, in_id_order(users.collect(), "user_id")["user_id"], held, seen.select(PAIR))

    def number(self, rows: pa.Table) -> np.ndarray:
        """Each row's user, as a position in `users`."""
        return positions(rows["user_id"], self.users)

    @property
    def reviews(self) -> np.ndarray:
        return np.bincount(self.number(self.seen), minlength=len(self.users))

    @property
    def is_cold(self) -> np.ndarray:
        return self.reviews < COLD_REVIEWS
