"""What is known of each user and each item, whoever is asking."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.ids import label_key
from cliquetrust.model.grouping import Groups, list_starts, nullable, numbers, owners
from cliquetrust.model.guard import rating_benefit
from cliquetrust.model.statistics import Statistics

# Each is the number of reviews at which an estimate is believed half.
LEANING_DAMPING = 25.0
SPREAD_DAMPING = 10.0
SLOPE_DAMPING = 150.0  # in squared logarithms of popularity
PRIOR_PAIRS = 100
BIASES = ("user_id", "bias", "spread", "slope", "intercept", "leanings")
REVIEWED = ("user_id", "items", "ratings", "filter")


class Damping(NamedTuple):
    """The same for the bias of an item and of a user: the variance of noise, over that of the biases."""

    item: float
    user: float

    @classmethod
    def of(cls, by_item: np.ndarray, by_user: np.ndarray) -> "Damping":
        """From the two `agreement`s. With little data, a sixth of all variance is taken to be each bias's."""
        item, user = (
            np.clip((products + PRIOR_PAIRS / 6) / (pairs + PRIOR_PAIRS), 0.02, 0.4)
            for products, pairs in (by_item, by_user)
        )
        return cls(*(round(float((1 - item - user) / share), 3) for share in (item, user)))


def deviations(ratings: pa.Table, key: str, statistics: Statistics) -> pa.Table:
    """Sums for each key of how far ratings are above the mean. With raters' voices, also weighed by those."""
    groups, above = Groups(ratings[key]), numbers(ratings, "rating") - statistics.mean_rating
    terms = {"above": above, "squares": above**2}
    if "voice" in ratings.column_names:
        terms |= {"heard": _public_voice(ratings), "heard_above": _public_voice(ratings) * above}
    sums = {name: groups.sum(values) for name, values in terms.items()}
    return pa.table({key: groups.keys, "count": groups.count(), **sums})


def agreement(sums: pa.Table, statistics: Statistics) -> np.ndarray:
    """Two totals whose ratio is the correlation of two ratings with one key. Each review has equal weight."""
    count, above, squares = (numbers(sums, name) for name in ("count", "above", "squares"))
    products = ((above**2 - squares) / count).sum() / max(statistics.rating_variance, 1e-9)
    return np.array([products, (count - 1).sum()])


def _rounded(columns: dict[str, np.ndarray]) -> dict[str, pa.Array]:
    """So that the order in which rows were summed decides no tie."""
    return {name: nullable(np.round(values, 9)) for name, values in columns.items()}


def item_biases(items: pa.Table, damping: float) -> pa.Table:
    """In: their `deviations`. `offset` is how far the item is above the mean."""
    count, above, heard, heard_above = (
        numbers(items, name) for name in ("count", "above", "heard", "heard_above")
    )
    benefit = rating_benefit(count - heard)
    voices = heard + benefit * (count - heard)
    found = {
        "offset": (heard_above + benefit * (above - heard_above)) / (voices + damping),
        "voices": voices,
        "rating_benefit": benefit,
        "damping": np.full(len(items), damping),
    }
    return pa.table({"item_id": items["item_id"], "raters": items["count"], **_rounded(found)})


def _public_voice(rows: pa.Table) -> np.ndarray:
    return numbers(rows, "voice") * (numbers(rows, "market") == 0)


def items(rows: pa.Table, categories: list[str]) -> pa.Table:
    """In: items, with their categories and maybe is_blocked and is_available.

    Adds those two, category_id (the first) and listable.
    """
    starts, labels = list_starts(rows["categories"]), pc.list_flatten(rows["categories"])
    names, allowed = Groups(labels), set(map(label_key, categories))
    is_allowed = np.array([label_key(name) in allowed for name in names.keys.to_pylist()], bool)
    in_categories = np.bincount(owners(starts), is_allowed[names.of_row], len(rows)) > 0
    columns = dict(zip(rows.column_names, rows.columns, strict=True))
    is_blocked = numbers(rows, "is_blocked") > 0 if "is_blocked" in columns else np.zeros(len(rows), bool)
    is_available = (
        numbers(rows, "is_available", 1) > 0 if "is_available" in columns else np.ones(len(rows), bool)
    )
    added = {
        "category_id": labels.take(pa.array(starts[:-1], mask=np.diff(starts) == 0)),
        "is_blocked": is_blocked,
        "is_available": is_available,
        "listable": (in_categories | (not allowed)) & ~is_blocked & is_available,
    }
    return pa.table(columns | added).sort_by("item_id")


def popularity_totals(items: pa.Table) -> np.ndarray:
    voices = numbers(items, "voices")
    return np.array([voices @ np.log1p(voices), voices.sum()])


def _reviewed(users: Groups, ratings: pa.Table) -> dict[str, pa.Array]:
    """Each user's item keys and ratings, and a Bloom filter of the keys with one word for each."""
    keys, starts = ratings["item"].to_numpy(), users.starts()
    words = np.zeros(len(keys), np.int64)
    word = starts[users.of_row] + (keys >> 1) % np.diff(starts)[users.of_row]
    np.bitwise_or.at(words, word, 1 << (keys >> 58 & 63))
    lists = users.lists(np.arange(len(keys)), items=keys, ratings=numbers(ratings, "rating"))
    return {**lists, "filter": pa.ListArray.from_arrays(starts.astype(np.int32), words)}


def user_biases(
    ratings: pa.Table, statistics: Statistics, damping: float, usual_popularity: float
) -> pa.Table:
    """How each user rates. In: ratings, with the item's offset and voices. Out: BIASES and REVIEWED.

    `bias` is how far above items' means they rate, `leanings` maps a category to how much more so there,
    and `spread` is how widely they rate, against the average user. They rate an item higher by
    `slope` · log(1 + its voices) + `intercept`, which is 0 for an item of the usual popularity.
    """
    users, category = Groups(ratings["user_id"]), Groups(ratings["category_id"])
    above_mean, count = numbers(ratings, "rating") - statistics.mean_rating, users.count()
    excess = above_mean - numbers(ratings, "offset")
    bias = users.sum(excess) / (count + damping)
    variation = users.sum(above_mean**2) - users.sum(above_mean) ** 2 / (count + damping)
    spread = (
        (variation / max(statistics.rating_variance, 1e-9) + SPREAD_DAMPING) / (count + SPREAD_DAMPING)
    ) ** 0.25

    popularity = np.log1p(numbers(ratings, "voices")) - usual_popularity
    slope = users.sum(popularity * (excess - bias[users.of_row])) / (users.sum(popularity**2) + SLOPE_DAMPING)
    found = {"bias": bias, "spread": spread, "slope": slope, "intercept": -slope * usual_popularity}

    known = pc.is_valid(ratings["category_id"]).to_numpy()
    pairs = Groups(pa.chunked_array([(users.of_row * len(category) + category.of_row)[known]]))
    leaning = pairs.sum((excess - bias[users.of_row])[known]) / (pairs.count() + LEANING_DAMPING)
    user, name = np.divmod(pairs.keys.to_numpy(), max(len(category), 1))
    starts = np.searchsorted(user, np.arange(len(users) + 1)).astype(np.int32)
    leanings = pa.MapArray.from_arrays(starts, category.keys.take(name), pa.array(np.round(leaning, 9)))
    return pa.table(
        {"user_id": users.keys, **_rounded(found), "leanings": leanings, **_reviewed(users, ratings)}
    )


def users(rows: pa.Table) -> pa.Table:
    """In: every user's standing and reputation, with the biases of those who review."""
    filled = {
        **{name: numbers(rows, name) for name in ("bias", "slope", "intercept")},
        "spread": numbers(rows, "spread", 1.0),
        "public_voice": _public_voice(rows),
    }
    kept = ("user_id", "reputation", "reviews", "trusters", "trustees", "standing", "market", "leanings")
    return pa.table({name: rows[name] for name in kept} | filled).sort_by("user_id")
