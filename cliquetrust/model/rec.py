"""REC of given (user, item) pairs, exactly, over all raters and without users × users.

TRUST is a base, (1−α)·REP(y), plus a boost that is zero unless x links to y or is y's mate. So

    REC(x,p) = ((1−α)·N(p) + Σ boost·rating) / ((1−α)·D(p) + Σ boost)

with N and D summed once for each item, less x's own review. Guarded REC and the expected rating are
means of the same form, under other weights.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from cliquetrust.model.cleaning import distinct
from cliquetrust.model.expressions import Preferences, clamped, rounded
from cliquetrust.model.grouping import numbers
from cliquetrust.model.guard import influence
from cliquetrust.model.keys import item_keys
from cliquetrust.model.statistics import Statistics
from cliquetrust.model.trust import boost

PAIR = ["user_id", "item_id"]
KEYED_PAIR = ["user_id", "item"]
# Where the pairs' users have no more contacts than this on average, it is quickest to ask them all.
FEW_CONTACTS = 100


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


def distinct_pairs(pairs: pa.Table) -> pa.Table:
    """In: all of a user's pairs, in which an id may be null. Out: user_id, item_id, item."""
    once = distinct(pairs.select(PAIR))
    return once.append_column("item", pa.array(item_keys(once["item_id"].cast(pa.string()).fill_null(""))))


def contacts_asked(pairs: pa.Table) -> np.ndarray:
    """In: pairs, with the user's trustees."""
    return np.array([numbers(pairs, "trustees").sum()])


def _terms(
    weight: Column, guarded_weight: Column, rating: Column, statistics: Statistics
) -> dict[str, Column]:
    """What one rater adds to each sum, at these weights. Reads the rater's public_voice and bias."""
    centred, vouched = rating - statistics.mean_rating - F.col("bias"), weight * F.col("public_voice")
    return {
        "weight": weight,
        "weighted_sum": weight * rating,
        "guarded_weight": guarded_weight,
        "guarded_sum": guarded_weight * rating,
        "centred_sum": weight * centred,
        "vouched_weight": vouched,
        "vouched_centred_sum": vouched * centred,
    }


def _by_reputation(rating: str, statistics: Statistics) -> dict[str, Column]:
    return _terms(F.col("reputation"), F.col("reputation") * F.col("standing"), F.col(rating), statistics)


def _raters(users: DataFrame) -> DataFrame:
    return users.selectExpr("user_id as rater", "reputation", "standing", "public_voice", "bias")


def item_sums(ratings: DataFrame, users: DataFrame, statistics: Statistics) -> DataFrame:
    """Out: item_id, item (its key), top_rating, weighers (raters with REP > 0), and each term's sum.

    `weight` is D and `weighted_sum` is N.
    """
    rows = ratings.withColumnRenamed("user_id", "rater").join(_raters(users), "rater", "inner")
    return rows.groupBy("item_id").agg(
        F.max("item").alias("item"),
        F.max("rating").alias("top_rating"),
        F.count_if(F.col("reputation") > 0).alias("weighers"),
        *(F.sum(term).alias(name) for name, term in _by_reputation("rating", statistics).items()),
    )


def _rating_of_item() -> Column:
    """Reads item, and a user's lists. The filter spares nearly every search that would find nothing."""
    word = "get(filter, int(pmod(shiftright(item, 1), size(filter))))"
    may_be_there = F.expr(f"getbit({word}, int(shiftrightunsigned(item, 58))) = 1")
    return F.when(may_be_there, F.expr("get(ratings, int(array_position(items, item)) - 1)"))


def _contacts_reviews(pairs: DataFrame, evidence: Evidence, few_per_user: bool) -> DataFrame:
    """In: user_id, item_id, item. Out: the reviews of each pair's item by the user's contacts.

    A pair reaches them through the user's contacts or through the item's raters, whichever are fewer.
    With few pairs for each user the first way is linear in the links, and the second is not planned.
    """
    contacts = evidence.trust.selectExpr("truster as user_id", "trustee as rater", "reliability", "in_clique")
    columns = [*KEYED_PAIR, "rater", "reliability", "in_clique", "rating"]

    def through_contacts(some: DataFrame) -> DataFrame:
        """Each link carries the user's items to the contact's, and only what they share goes on."""
        asked = some.groupBy("user_id").agg(F.collect_list("item").alias("asked"))
        met = contacts.join(asked, "user_id", "inner").join(
            evidence.reviewed.withColumnRenamed("user_id", "rater"), "rater", "inner"
        )
        found = met.withColumn("item", F.explode("asked")).withColumn("rating", _rating_of_item())
        return found.where("rating is not null").select(columns)

    if few_per_user:
        return through_contacts(pairs)
    sized = pairs.join(evidence.users.select("user_id", "trustees"), "user_id", "inner").join(
        evidence.items.select("item_id", "raters"), "item_id", "inner"
    )
    reviews = evidence.ratings.selectExpr("user_id as rater", "item", "rating")
    through_raters = sized.where("trustees > raters").join(reviews, "item", "inner")
    return through_contacts(sized.where("trustees <= raters")).union(
        through_raters.join(contacts, ["user_id", "rater"], "inner").select(columns)
    )


def _boosts(known: DataFrame, evidence: Evidence, name_people: bool) -> DataFrame:
    """Out: user_id, item, and each term's sum as boost_<term>."""
    rows = evidence.preferences.onto(known.join(_raters(evidence.users), "rater", "inner"))
    reputation = F.col("reputation")
    # A fake must not become a user's guarded mate just by linking to them.
    is_chosen = F.lit(evidence.mates_agreed) | (F.col("reliability") > 0)
    guarded = F.when(is_chosen, boost(reputation * F.col("standing"))).otherwise(0.0)
    terms = _terms(boost(reputation), guarded, F.col("rating"), evidence.statistics)
    return rows.groupBy(KEYED_PAIR).agg(
        F.count_if(evidence.statistics.is_liking(F.col("rating")) & (terms["guarded_weight"] > 0)).alias(
            "contacts_liking"
        ),
        *(F.sum(term).alias(f"boost_{name}") for name, term in terms.items()),
        *([F.sort_array(F.collect_list("rater")).alias("rated_by")] if name_people else []),
    )


def _or_zero(value: Column | str) -> Column:
    return F.coalesce(value, F.lit(0.0))


def score_pairs(
    pairs: DataFrame,
    evidence: Evidence,
    *,
    few_per_user: bool = False,
    unseen: bool = False,
    name_people: bool = False,
) -> DataFrame:
    """In: distinct user_id, item_id, known or not, and any others, such as item. `unseen`: none is a review.

    Out: those, and rec, guarded_rec, expected_rating, trust_sum, seen, contacts_rating and
    contacts_liking (null where no contact rated it), listable, alpha, threshold, and rated_by if asked for.
    """
    statistics = evidence.statistics
    items = evidence.items.join(pairs.select("item_id").distinct(), "item_id", "left_semi")
    keyed = (
        pairs if "item" in pairs.columns else pairs.join(items.select("item_id", "item"), "item_id", "left")
    )
    known = _contacts_reviews(keyed.select(*PAIR, "item"), evidence, few_per_user)
    rows = evidence.preferences.onto(
        keyed.join(_boosts(known, evidence, name_people), KEYED_PAIR, "left")
        .join(evidence.users, "user_id", "left")
        .join(items.drop("item"), "item_id", "left")
    )
    if unseen:
        rows = rows.withColumn("own_rating", F.lit(None).cast("double"))
    else:
        rows = rows.join(evidence.reviewed, "user_id", "left").withColumn("own_rating", _rating_of_item())
    if evidence.hidden is not None:
        rows = rows.join(evidence.hidden.withColumn("is_hidden", F.lit(True)), PAIR, "left")
        rows = rows.withColumn("listable", F.col("listable") & F.col("is_hidden").isNull())
    kept = [
        *pairs.columns,
        "contacts_liking",
        "listable",
        "alpha",
        "threshold",
        *(["rated_by"] if name_people else []),
    ]

    seen, benefit = F.col("own_rating").isNotNull(), F.col("rating_benefit")
    # Counting tells a sum that is 0 from one that subtraction left at 1e-17.
    others_weigh = F.col("weighers") > (seen & (F.col("reputation") > 0)).cast("int")
    base = F.when(others_weigh, 1 - F.col("alpha")).otherwise(0.0)
    sums = (
        (
            _or_zero(base * (F.col(name) - F.when(seen, term).otherwise(0.0))) + _or_zero(f"boost_{name}")
        ).alias(name)
        for name, term in _by_reputation("own_rating", statistics).items()
    )
    voices = F.col("voices") - F.when(seen, influence(F.col("public_voice"), benefit)).otherwise(0.0)
    by_popularity = _or_zero(F.col("slope") * F.log1p("voices") + F.col("intercept"))
    totals = rows.select(
        *kept,
        *sums,
        "rating_benefit",
        (_or_zero("bias") + _or_zero(F.try_element_at("leanings", "category_id")) + by_popularity).alias(
            "habit"
        ),
        (F.coalesce("spread", F.lit(1.0)) * voices / (voices + F.col("damping"))).alias("belief"),
        F.try_divide("boost_weighted_sum", "boost_weight").alias("contacts_rating"),
        seen.alias("seen"),
    )

    def pooled(everyone: str, vouched: str) -> Column:
        return benefit * F.col(everyone) + (1 - benefit) * F.col(vouched)

    deviation = F.try_divide(pooled("centred_sum", "vouched_centred_sum"), pooled("weight", "vouched_weight"))
    means = {
        "rec": F.try_divide("weighted_sum", "weight"),
        "guarded_rec": F.try_divide("guarded_sum", "guarded_weight"),
        "expected_rating": statistics.mean_rating + F.col("habit") + _or_zero(F.col("belief") * deviation),
    }
    return totals.select(
        *kept,
        "contacts_rating",
        "seen",
        F.col("weight").alias("trust_sum"),
        *(rounded(mean, 12).alias(name) for name, mean in means.items()),
    ).withColumns({name: clamped(F.col(name), statistics.scale) for name in means})
