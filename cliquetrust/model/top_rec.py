"""Candidates that are sure to hold each user's exact top N by REC.

An item that none of a user's contacts rated scores N/D, so those come from the head of one global
list. What the head gives a user is a floor, and a contact's item is a candidate only where an upper
bound on its REC reaches that floor.
"""

from dataclasses import replace

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from cliquetrust.execution.frames import Checkpoint, stacked
from cliquetrust.ids import id_order
from cliquetrust.model.expressions import rounded
from cliquetrust.model.lists import is_eligible, rec_order
from cliquetrust.model.rec import PAIR, Evidence, score_pairs
from cliquetrust.settings.model import Recommend

HEAD_GROWTH = 8
NOISE = 2e-9
TRUSTERS_PER_SALT = 500
# Under recommend.max_per_category, a list is chosen from a top that is this many times as long.
CAPPED_DEPTH = 3


def _for_strangers(items: DataFrame) -> DataFrame:
    """Adds head_rec, an item's REC for a user none of whose contacts rated it."""
    rec = rounded("weighted_sum / weight")
    return items.where("listable and weighers > 0").withColumn("head_rec", rec)


def _head_order() -> list[Column]:
    return [F.desc("head_rec"), rounded("weight").desc(), *id_order("item_id")]


def _head(items: DataFrame, length: int) -> DataFrame:
    return _for_strangers(items).select("item_id", "head_rec", "weight").orderBy(*_head_order()).limit(length)


def _varied_head(items: DataFrame, cap: int, top_n: int) -> DataFrame:
    """The best few items of enough categories to fill a list twice over. Out: item_id."""
    order = _head_order()
    place = F.row_number().over(Window.partitionBy("category_id").orderBy(*order))
    placed = _for_strangers(items).withColumn("place", place)
    depth = F.when(F.col("category_id").isNull(), 2 * top_n).otherwise(2 * cap + 2)
    return placed.where(F.col("place") <= depth).orderBy(*order).limit(6 * top_n).select("item_id")


def _best_of_head(
    users: DataFrame, head: DataFrame, is_whole: bool, evidence: Evidence, settings: Recommend
) -> DataFrame:
    """Each user's best N of the head, and whether no item further down could be better."""
    last = head.agg(F.min(F.struct("head_rec", "weight")).alias("last"))
    scored = score_pairs(users.crossJoin(head.select("item_id")), evidence.about(head)).crossJoin(last)
    eligible, user = is_eligible(settings), Window.partitionBy("user_id")
    ahead = (rounded("rec") > F.col("last.head_rec")) | (
        (rounded("rec") == F.col("last.head_rec"))
        & (F.col("trust_sum") > (1 - F.col("alpha")) * F.col("last.weight") + NOISE)
    )
    untouched = F.col("contacts_rating").isNull() & ~F.col("seen")
    settled = (
        (F.count_if(eligible & (ahead | untouched)).over(user) >= settings.top_n)
        | (F.col("last.head_rec") <= rounded("threshold"))
        | (F.col("alpha") == 1)
        | F.lit(is_whole)
    )
    place = F.row_number().over(user.orderBy(eligible.desc(), *rec_order()))
    return scored.select(
        *PAIR, "rec", "trust_sum", eligible.alias("eligible"), settled.alias("settled"), place.alias("place")
    ).where(F.col("place") <= settings.top_n)


def _on_rater(contacts: DataFrame, reviews: DataFrame) -> DataFrame:
    """Their join, salted, since each link to a hub meets all of the hub's reviews."""
    counted = contacts.groupBy("rater").count()
    salts = counted.selectExpr("rater", f"1 + count div {TRUSTERS_PER_SALT} as salts")
    salted = contacts.join(salts, "rater", "inner").withColumn("salt", F.expr("pmod(hash(user_id), salts)"))
    copies = reviews.join(salts, "rater", "inner").withColumn(
        "salt", F.expr("explode(sequence(0, salts - 1))")
    )
    # Both sides are dealt out, since Spark may broadcast either.
    keys = ["rater", "salt"]
    return salted.repartition(*keys).join(copies.repartition(*keys), keys, "inner")


def _contacts_items(audience: DataFrame, floors: DataFrame, evidence: Evidence) -> DataFrame:
    users = evidence.preferences.onto(audience.join(floors, "user_id", "left"))
    links = evidence.trust.selectExpr("truster as user_id", "trustee as rater")
    contacts = links.join(users, "user_id", "inner")
    items = evidence.items.where("listable").select(
        "item_id", "raters", "top_rating", "weight", "weighted_sum"
    )
    reviews = evidence.ratings.selectExpr("user_id as rater", "item_id").join(items, "item_id", "inner")
    # No boost is above 1, and no rating above the item's highest.
    bound = F.expr("((1 - alpha) * weighted_sum + raters * top_rating) / ((1 - alpha) * weight + raters)")
    can_enter = (
        F.col("floor_rec").isNull()
        | (bound > F.col("floor_rec") + NOISE / 8)
        | ((bound > F.col("floor_rec") - NOISE) & (F.col("raters") > F.col("floor_trust") - NOISE))
    )
    pairs = _on_rater(contacts, reviews)
    return pairs.where(can_enter & (bound > F.col("threshold"))).select(PAIR).distinct()


def _guarded(evidence: Evidence) -> Evidence:
    """Evidence whose REC is the guarded REC of this."""
    sums = {"weight": F.col("guarded_weight"), "weighted_sum": F.col("guarded_sum")}
    return replace(
        evidence,
        trust=evidence.trust if evidence.mates_agreed else evidence.trust.where("reliability > 0"),
        users=evidence.users.withColumn("reputation", F.col("reputation") * F.col("standing")),
        items=evidence.items.withColumns(sums),
    )


def exact_candidates(
    audience: DataFrame, evidence: Evidence, settings: Recommend, checkpoint: Checkpoint
) -> DataFrame:
    """In: user_id. Out: distinct user_id, item_id. For the blend, the top N is by guarded REC."""
    if settings.order == "blend":
        evidence, settings = _guarded(evidence), settings.model_copy(update={"order": "rec"})
    if cap := settings.max_per_category:
        longer = settings.model_copy(
            update={"top_n": CAPPED_DEPTH * settings.top_n, "max_per_category": None}
        )
        varied, _ = checkpoint(_varied_head(evidence.items, cap, settings.top_n))
        return (
            exact_candidates(audience, evidence, longer, checkpoint)
            .union(audience.crossJoin(varied))
            .distinct()
        )
    rounds, pending, waiting, length = [], audience, 1, 2 * settings.top_n + 10
    while waiting:
        head, found = checkpoint(_head(evidence.items, length))
        best, _ = checkpoint(_best_of_head(pending, head, found < length, evidence, settings))
        rounds.append(best.where("settled and eligible"))
        pending, waiting = checkpoint(best.where("not settled and place = 1").select("user_id"))
        length *= HEAD_GROWTH
    best = stacked(rounds)
    floors = best.where(F.col("place") == settings.top_n).select(
        "user_id", rounded("rec").alias("floor_rec"), F.col("trust_sum").alias("floor_trust")
    )
    pairs = best.select(PAIR).union(_contacts_items(audience, floors, evidence))
    if not settings.exclude_seen:
        pairs = pairs.union(evidence.ratings.join(audience, "user_id", "left_semi").select(PAIR))
    return pairs.distinct()
