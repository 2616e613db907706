"""From scored candidates to each user's list."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from scipy.special import expit

from cliquetrust.ids import id_order, sort_order
from cliquetrust.model.expressions import rounded
from cliquetrust.model.grouping import Groups, numbers
from cliquetrust.model.ranker.names import SIGNALS
from cliquetrust.model.ranker.reasons import SEVERAL, as_codes, from_number
from cliquetrust.model.rec import PAIR
from cliquetrust.model.statistics import Statistics
from cliquetrust.model.variety import capped
from cliquetrust.settings.model import Recommend

BLEND_RESULTS = ("score", "reasons", "because_of")
BLEND_COLUMNS = ("user_id", "item_id", "item", *BLEND_RESULTS)
LIST_COLUMNS = (
    "user_id",
    "rank",
    "item_id",
    "rec",
    "guarded_rec",
    "score",
    "expected_rating",
    "reason",
    "reason_codes",
    "because_of",
)
REASONS = {
    "trusted": "liked by people you trust",
    "circle": "liked in your wider circle",
    "similar": "goes with an item that you liked",
    "taste": "liked by people with similar taste",
    "popular": "popular",
    "trending": "popular lately",
    "era": "from the time when you were active",
    "rating": "well rated",
    "category": "in a category that you often review",
    "rec": "rated highly by the community",
    "other": "something else to try",
}
EVENT_REASONS = REASONS | {
    "category": "in a category that you often choose",
    "rec": "chosen by the community",
}
# Scores this far apart have preferences whose odds differ by a factor of e.
PREFERENCE_SPREAD = 4.0


def is_eligible(settings: Recommend) -> Column:
    passes = rounded("rec" if settings.order == "rec" else "guarded_rec") > rounded("threshold")
    return F.coalesce(
        passes & F.col("listable") & ~(F.col("seen") & F.lit(settings.exclude_seen)), F.lit(False)
    )


def rec_order() -> list[Column]:
    return [rounded("rec").desc(), rounded("trust_sum").desc(), *id_order("item_id")]


def blend_order() -> list[Column]:
    return [F.desc("score"), *id_order("item_id")]


def preference() -> Column:
    """What stands for the expected rating where there are no ratings: the score, mapped into 0..1."""
    return F.coalesce(1 / (1 + F.exp(-F.col("score") / PREFERENCE_SPREAD)), F.lit(0.0)).alias(
        "expected_rating"
    )


def depth(settings: Recommend) -> int:
    """How far a list is ranked. Under a cap for each category it is cut later."""
    return 2**30 if settings.max_per_category else settings.top_n


def _people(settings: Recommend) -> list[str]:
    return ["rated_by"] if settings.name_people else []


def judged(scored: DataFrame, settings: Recommend) -> DataFrame:
    """What `recommendations` takes of scored pairs."""
    by_order = ["trust_sum", "contacts_rating"] if settings.order == "rec" else BLEND_RESULTS
    shown = [*PAIR, "rec", "guarded_rec", "expected_rating", *_people(settings)]
    return scored.select(*shown, *by_order, "contacts_liking", is_eligible(settings).alias("eligible"))


def _rounded(rows: pa.Table, column: str) -> np.ndarray:
    return np.asarray(np.rint(numbers(rows, column, np.nan) * 1e9) / 1e9)


def ranked(rows: pa.Table, owner: str, entry: str, length: int, scores: Sequence[str]) -> pa.Table:
    """Each owner's best rows by these columns, and then by the entry's id. Adds rank."""
    entries = Groups(rows[entry])
    by_id = np.argsort(sort_order(pa.chunked_array([entries.keys])))[entries.of_row]
    best, ranks = Groups(rows[owner]).first_rows(length, *(-_rounded(rows, name) for name in scores), by_id)
    return rows.take(best).append_column("rank", pa.array(ranks))


def _listed(rows: pa.Table, settings: Recommend) -> pa.Table:
    scores = ("rec", "trust_sum") if settings.order == "rec" else ("score",)
    rows = ranked(rows, "user_id", "item_id", depth(settings), scores)
    return capped(rows, "user_id", cap, settings.top_n) if (cap := settings.max_per_category) else rows


def _reason_codes(rows: pa.Table, settings: Recommend) -> pa.Array:
    # With fewer, the reason would tell the user what one person liked.
    people_like_it = numbers(rows, "contacts_liking") >= (1 if settings.name_people else SEVERAL)
    if settings.order == "rec":
        lifted = people_like_it & (_rounded(rows, "contacts_rating") >= _rounded(rows, "rec"))
        return as_codes(np.where(lifted, 1, 2)[:, None], ("trusted", "rec"))
    reasons = from_number(rows["reasons"].to_numpy(), len(SIGNALS))
    return as_codes(reasons * (people_like_it[:, None] | (reasons != 1 + SIGNALS.index("trusted"))), SIGNALS)


def _words(codes: pa.Array, texts: dict[str, str]) -> pa.Array:
    first = pc.list_slice(codes, 0, 2)
    words = pa.array(list(texts.values())).take(pc.index_in(first.flatten(), pa.array(list(texts))))
    return pc.binary_join(pa.ListArray.from_arrays(first.offsets, words), "; ")


def recommendations(rows: pa.Table, settings: Recommend, statistics: Statistics) -> pa.Table:
    """In: all of a user's judged pairs, with the item's categories if those are capped."""
    rows, is_rated = _listed(rows.filter(rows["eligible"]), settings), statistics.kind == "ratings"
    columns, codes = dict(zip(rows.column_names, rows.columns, strict=True)), _reason_codes(rows, settings)
    columns |= {"reason_codes": codes, "reason": _words(codes, REASONS if is_rated else EVENT_REASONS)}
    if settings.order == "rec":
        columns |= {"score": _rounded(rows, "rec"), "because_of": pa.nulls(len(rows), rows["item_id"].type)}
    elif not is_rated:
        columns["expected_rating"] = expit(numbers(rows, "score") / PREFERENCE_SPREAD)
    return pa.table({name: columns[name] for name in (*LIST_COLUMNS, *_people(settings))})


def full_lists(ranks: pa.Table, top_n: int) -> pa.Table:
    """In and out: user_id, rank."""
    return ranks.filter(pc.field("rank") == top_n)


def not_full(users: pa.Table) -> pa.Table:
    """In: users, with their row of `full_lists`."""
    return users.filter(pc.field("rank").is_null()).select(["user_id"])
