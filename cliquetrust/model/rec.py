"""REC of given (user, item) pairs, exactly, over all raters and without users × users.

TRUST is a base, (1−α)·REP(y), plus a boost that is zero unless x links to y or is y's mate. So

    REC(x,p) = ((1−α)·N(p) + Σ boost·rating) / ((1−α)·D(p) + Σ boost)

with N and D summed once for each item, less x's own review. Guarded REC and the expected rating are
means of the same form, under other weights.

Most expressions are SQL, since each operator on a Column is several calls to the JVM.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.model.cleaning import distinct
from cliquetrust.model.expressions import Preferences, clamped, double, rounded
from cliquetrust.model.grouping import numbers
from cliquetrust.model.guard import influence
from cliquetrust.model.keys import item_keys
from cliquetrust.model.statistics import Statistics
from cliquetrust.model.trust import boost

PAIR = ["user_id", "item_id"]
KEYED_PAIR = ["user_id", "item"]
# Where the pairs' users have no more contacts than this on average, it is quickest to ask them all.
FEW_CONTACTS = 100
# Reads item, and a user's lists. The filter spares nearly every search that would find nothing.
RATING_OF_ITEM = """case
    when getbit(get(filter, int(pmod(shiftright(item, 1), size(filter)))),
        int(shiftrightunsigned(item, 58))) = 1
    then get(ratings, int(array_position(items, item)) - 1)
end"""


@dataclass(frozen=True)
class Evidence:
    """Everything that REC is computed from. `items` has each item's sums and its signals."""

    ratings: DataFrame
    reviewed: DataFrame  # the same, as lists for each user
    trust: DataFrame
    users: DataFrame
    items: DataFrame
    preferences: Preferences
    statistics: Statistics
    hidden: DataFrame | None  # pairs that are never listed
    mates_agreed: bool  # false where one user's link is enough to make mates of both

    def about(self, items: DataFrame) -> "Evidence":
        """In: item_id, maybe repeated. Few items are often left, which Spark can then broadcast."""
        return replace(
            self, items=self.items.join(items.select("item_id").distinct(), "item_id", "left_semi")
        )


def distinct_pairs(pairs: pa.Table) -> pa.Table:
    """In: all of a user's pairs, in which an id may be null. Out: user_id, item_id, item."""
    once = distinct(pairs.select(PAIR))
    return once.append_column("item", pa.array(item_keys(once["item_id"].cast(pa.string()).fill_null(""))))


def contacts_asked(pairs: pa.Table) -> np.ndarray:
    """In: pairs, with the user's trustees."""
    return np.array([numbers(pairs, "trustees").sum()])


def _terms(weight: str, guarded_weight: str, rating: str, statistics: Statistics) -> dict[str, str]:
    """What one rater adds to each sum, at these weights. Reads the rater's public_voice and bias."""
    centred = f"({rating} - {double(statistics.mean_rating)} - bias)"
    return {
        "weight": weight,
        "weighted_sum": f"{weight} * {rating}",
        "guarded_weight": guarded_weight,
        "guarded_sum": f"{guarded_weight} * {rating}",
        "centred_sum": f"{weight} * {centred}",
        "vouched_weight": f"{weight} * public_voice",
        "vouched_centred_sum": f"{weight} * public_voice * {centred}",
    }


def _by_reputation(rating: str, statistics: Statistics) -> dict[str, str]:
    return _terms("reputation", "reputation * standing", rating, statistics)


def _aggregated(rows: DataFrame, keys: list[str], **aggregates: str) -> DataFrame:
    return rows.groupBy(keys).agg(*(F.expr(f"{sql} as {name}") for name, sql in aggregates.items()))


def _raters(users: DataFrame) -> DataFrame:
    return users.selectExpr("user_id as rater", "reputation", "standing", "public_voice", "bias")


def _reviewed(evidence: Evidence) -> DataFrame:
    """Filtered as Spark does for an inner join, so that a left join can share its broadcast."""
    return evidence.reviewed.where("user_id is not null").withColumnRenamed("user_id", "rater")


def item_sums(ratings: DataFrame, users: DataFrame, statistics: Statistics) -> DataFrame:
    """Out: item_id, item (its key), top_rating, weighers (raters with REP > 0), and each term's sum.

    `weight` is D and `weighted_sum` is N.
    """
    rows = ratings.withColumnRenamed("user_id", "rater").join(_raters(users), "rater", "inner")
    sums = {name: f"sum({term})" for name, term in _by_reputation("rating", statistics).items()}
    return _aggregated(
        rows,
        ["item_id"],
        item="max(item)",
        top_rating="max(rating)",
        weighers="count_if(reputation > 0)",
        **sums,
    )


def _contacts_reviews(pairs: DataFrame, evidence: Evidence, few_per_user: bool) -> DataFrame:
    """In: user_id, item_id, item. Out: the reviews of each pair's item by the user's contacts.

    A pair reaches them through the user's contacts or through the item's raters, whichever are fewer.
    With few pairs for each user the first way is linear in the links, and the second is not planned.
    """
    contacts = evidence.trust.selectExpr("truster as user_id", "trustee as rater", "reliability", "in_clique")
    columns = [*KEYED_PAIR, "rater", "reliability", "in_clique"]

    def through_contacts(some: DataFrame) -> DataFrame:
        """Each link carries the user's items to the contact's, and only what they share goes on."""
        asked = _aggregated(some, ["user_id"], asked="collect_list(item)")
        met = contacts.join(asked, "user_id", "inner").join(_reviewed(evidence), "rater", "inner")
        found = met.selectExpr("*", "explode(asked) as item").selectExpr(
            *columns, f"{RATING_OF_ITEM} as rating"
        )
        return found.where("rating is not null")

    if few_per_user:
        return through_contacts(pairs)
    sized = pairs.join(evidence.users.select("user_id", "trustees"), "user_id", "inner").join(
        evidence.items.select("item_id", "raters"), "item_id", "inner"
    )
    reviews = evidence.ratings.selectExpr("user_id as rater", "item", "rating")
    through_raters = sized.where("trustees > raters").join(reviews, "item", "inner")
    return through_contacts(sized.where("trustees <= raters")).union(
        through_raters.join(contacts, ["user_id", "rater"], "inner").selectExpr(*columns, "rating")
    )


def _boosts(known: DataFrame, evidence: Evidence, name_people: bool) -> DataFrame:
    """Out: user_id, item, and each term's sum as boost_<term>."""
    rows = evidence.preferences.onto(known.join(_raters(evidence.users), "rater", "inner"))
    # A fake must not become a user's guarded mate just by linking to them.
    is_chosen = f"{evidence.mates_agreed} or reliability > 0"
    rows = rows.selectExpr(
        "*",
        f"{boost('reputation')} as boost",
        f"if({is_chosen}, {boost('reputation * standing')}, 0) as guarded",
    ).withColumn("likes", evidence.statistics.is_liking(F.col("rating")))
    terms = _terms("boost", "guarded", "rating", evidence.statistics)
    return _aggregated(
        rows,
        KEYED_PAIR,
        contacts_liking="count_if(likes and guarded > 0)",
        **{f"boost_{name}": f"sum({term})" for name, term in terms.items()},
        **({"rated_by": "sort_array(collect_list(rater))"} if name_people else {}),
    )


def _over_other_raters(rows: DataFrame, statistics: Statistics) -> DataFrame:
    """Adds each term's total as all_<term>, and the item's other_voices."""
    # Counting tells a sum that is 0 from one that subtraction left at 1e-17.
    base = "if(weighers > int(seen and reputation > 0), 1 - alpha, 0)"
    totals = (
        f"coalesce({base} * ({name} - if(seen, {term}, 0)), 0) + coalesce(boost_{name}, 0) as all_{name}"
        for name, term in _by_reputation("own_rating", statistics).items()
    )
    own_voice = influence(F.col("public_voice"), F.col("rating_benefit"))
    return rows.withColumn("own_voice", own_voice).selectExpr(
        "*", *totals, "voices - if(seen, own_voice, 0) as other_voices"
    )


def _means(statistics: Statistics) -> dict[str, str]:
    def pooled(everyone: str, vouched: str) -> str:
        return f"rating_benefit * all_{everyone} + (1 - rating_benefit) * all_{vouched}"

    mean = double(statistics.mean_rating)
    habit = (
        "coalesce(bias, 0) + coalesce(try_element_at(leanings, category_id), 0)"
        " + coalesce(slope * log1p(voices) + intercept, 0)"
    )
    belief = "coalesce(spread, 1) * other_voices / (other_voices + damping)"
    deviation = (
        f"try_divide({pooled('centred_sum', 'vouched_centred_sum')}, {pooled('weight', 'vouched_weight')})"
    )
    return {
        "rec": "try_divide(all_weighted_sum, all_weight)",
        "guarded_rec": "try_divide(all_guarded_sum, all_guarded_weight)",
        "expected_rating": f"{mean} + ({habit}) + coalesce({belief} * {deviation}, 0)",
    }


def score_pairs(
    pairs: DataFrame,
    evidence: Evidence,
    *,
    few_per_user: bool = False,
    unseen: bool = False,
    name_people: bool = False,
    few_pairs: bool = False,
) -> DataFrame:
    """In: distinct user_id, item_id, known or not, and any others, such as item. `unseen`: none is a review.

    Out: those, and rec, guarded_rec, expected_rating, trust_sum, seen, contacts_rating and
    contacts_liking (null where no contact rated it), listable, alpha, threshold, and rated_by if asked for.
    """
    statistics, items = evidence.statistics, evidence.items
    keyed = (
        pairs if "item" in pairs.columns else pairs.join(items.select("item_id", "item"), "item_id", "left")
    )
    known = _contacts_reviews(keyed.select(*PAIR, "item"), evidence, few_per_user)
    boosts = _boosts(known, evidence, name_people)
    rows = evidence.preferences.onto(
        keyed.join(F.broadcast(boosts) if few_pairs else boosts, KEYED_PAIR, "left")
        .join(evidence.users, "user_id", "left")
        .join(items.drop("item"), "item_id", "left")
    )
    if not unseen:
        rows = rows.join(_reviewed(evidence), F.expr("user_id = rater"), "left")
    own_rating = "double(null)" if unseen else RATING_OF_ITEM
    rows = rows.selectExpr("*", f"{own_rating} as own_rating").selectExpr(
        "*", "own_rating is not null as seen"
    )
    if evidence.hidden is not None:
        rows = rows.join(evidence.hidden.selectExpr("*", "true as is_hidden"), PAIR, "left")
        rows = rows.withColumn("listable", F.expr("listable and is_hidden is null"))
    means = _means(statistics)
    scored = _over_other_raters(rows, statistics).select(
        *pairs.columns,
        *("contacts_liking", "listable", "alpha", "threshold", "seen"),
        *(["rated_by"] if name_people else []),
        F.expr("try_divide(boost_weighted_sum, boost_weight) as contacts_rating"),
        F.expr("all_weight as trust_sum"),
        *(rounded(mean, 12).alias(name) for name, mean in means.items()),
    )
    return scored.withColumns({name: clamped(name, statistics.scale) for name in means})
