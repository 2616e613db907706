"""One row for each review, link, vote and preference."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.model.grouping import Groups, nullable, numbers
from cliquetrust.model.keys import item_keys
from cliquetrust.model.statistics import Statistics


def latest(
    rows: pa.Table, key: list[str], averaged: tuple[str, ...] = (), label: str | None = None
) -> pa.Table:
    """Of a key's rows the latest counts, and those still tied are averaged. Out: sorted by key.

    A row with no time is older than any with one. Of tied labels the first is taken.
    """
    code = np.zeros(len(rows), np.int64)
    for position, column in enumerate(key):
        if position > 1:  # renumbered, so that the product cannot overflow
            code = np.unique(code, return_inverse=True)[1]
        groups = Groups(rows[column])
        code = code * len(groups) + groups.of_row
    times = numbers(rows, "timestamp", -np.inf) if "timestamp" in rows.column_names else np.zeros(len(rows))
    order = np.argsort(code, kind="stable")
    code = code[order]
    is_first = np.diff(code, prepend=-1) != 0
    # Only the few repeated keys need ordering by time.
    repeats = np.flatnonzero(~(is_first & np.append(is_first[1:], True)))
    labels = Groups(rows[label].take(order[repeats])).of_row if label else repeats
    order[repeats] = order[repeats][np.lexsort((labels, -times[order[repeats]], code[repeats]))]

    group, firsts = np.cumsum(is_first) - 1, order[is_first]
    tied = times[order] == times[firsts][group]
    kept = rows.take(firsts)
    for column in averaged:
        values = numbers(rows, column, np.nan)[order]
        counted = tied & ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            means = np.bincount(group, np.where(counted, values, 0)) / np.bincount(group, counted)
        kept = kept.set_column(kept.column_names.index(column), column, nullable(means))
    return kept


def recency(times: np.ndarray, knots: tuple[float, ...]) -> np.ndarray:
    """About the share of reviews that are older, so that no unit of time is assumed."""
    if not knots:
        return np.full(len(times), np.nan)
    distinct, of_row = np.unique(times, return_inverse=True)
    steps = (
        np.clip((distinct - low) / (high - low), 0, 1) if high > low else (np.sign(distinct - low) + 1) / 2
        for low, high in pairwise(knots)
    )
    return np.asarray(sum(steps) / (len(knots) - 1))[of_row]


def ratings(reviews: pa.Table, statistics: Statistics) -> pa.Table:
    """Out: user_id, item_id, rating, helpfulness, category_id, recency, count, item; sorted by item_id."""
    given = numbers(reviews, "rating", 1.0)
    rating = np.clip(given, *statistics.scale) if statistics.kind == "ratings" else np.ones(len(given))
    reviews = reviews.set_column(reviews.column_names.index("rating"), "rating", pa.array(rating))
    kept = latest(reviews, ["item_id", "user_id"], ("rating", "helpfulness"), "category_id")
    count = np.ones(len(kept))
    if statistics.kind != "ratings":
        count = _counts(reviews, given.clip(min=0) if statistics.kind == "counts" else rating)
    recent = nullable(recency(numbers(kept, "timestamp", np.nan), statistics.time_knots))
    shown = kept.select(["user_id", "item_id", "rating", "helpfulness", "category_id"])
    shown = shown.append_column("recency", recent).append_column("count", pa.array(count))
    return shown.append_column("item", pa.array(item_keys(kept["item_id"])))


def _counts(events: pa.Table, amounts: np.ndarray) -> np.ndarray:
    """The total for each item and user, in that order. An event has a row for each of its categories."""
    items, users, categories = (Groups(events[name]) for name in ("item_id", "user_id", "category_id"))
    pairs, pair = np.unique(items.of_row * len(users) + users.of_row, return_inverse=True)
    cells, cell = np.unique(pair * len(categories) + categories.of_row, return_inverse=True)
    totals = np.zeros(len(pairs))
    np.maximum.at(totals, cells // max(len(categories), 1), np.bincount(cell, amounts))
    return totals


def labelled(rows: pa.Table) -> pa.Table:
    """In and out: item_id, category_id; each pair once."""
    rows = rows.drop_null()
    return rows.take(Groups.of_pairs(*rows.columns).any_row())


def item_categories(pairs: pa.Table) -> pa.Table:
    """In: all of an item's `labelled` rows. Out: item_id, categories."""
    pairs = labelled(pairs).sort_by("category_id")
    items = Groups(pairs["item_id"])
    named = items.lists(np.arange(len(pairs)), categories=pairs["category_id"].combine_chunks())
    return pa.table({"item_id": items.keys, **named})


def item_details(rows: pa.Table) -> pa.Table:
    """In: all of an item's rows of the item table. Out: item_id, name, is_available."""
    items = Groups(rows["item_id"])
    named = latest(rows.select(["item_id", "name"]), ["item_id"], label="name")
    return named.append_column("is_available", pa.array(items.sum(numbers(rows, "available", 1) <= 0) == 0))


def stated_links(trust: pa.Table) -> pa.Table:
    """Out: truster, trustee, reliability. Distrust is still here: it cancels an earlier link."""
    return latest(trust, ["truster", "trustee"], ("reliability",)).drop_columns("timestamp")


def preferences(rows: pa.Table) -> pa.Table:
    return latest(rows, ["user_id"], ("alpha", "delta", "threshold"))


def distinct(rows: pa.Table) -> pa.Table:
    return latest(rows, rows.column_names)


def blocked(rows: pa.Table) -> pa.Table:
    """Out: item_id, is_blocked; from the rows that name no user."""
    once = distinct(rows.filter(rows["user_id"].is_null()).select(["item_id"]))
    return once.append_column("is_blocked", pa.repeat(True, len(once)))


def hidden(rows: pa.Table) -> pa.Table:
    """Out: user_id, item_id; from the rows of `blocked` that name a user."""
    return distinct(rows.select(["user_id", "item_id"]).drop_null())


def counted_votes(votes: DataFrame, reviews: DataFrame, key: list[str]) -> DataFrame:
    """The votes on a review by someone else. Out: the key, helpfulness."""
    authors = reviews.select(*dict.fromkeys([*key, "user_id"])).distinct()
    joined = votes.select(*key, "voter", "helpfulness").join(authors, key, "inner")
    return joined.where("voter != user_id").select(*key, "helpfulness")


def with_votes(reviews: DataFrame, votes: DataFrame, key: list[str]) -> DataFrame:
    """Reviews whose helpfulness is the mean of their votes."""
    means = votes.groupBy(*key).agg(F.avg("helpfulness").alias("helpfulness"))
    return reviews.drop("helpfulness").join(means, key, "left").select(*reviews.columns)
