"""One list for a group: items that are eligible for every member and new to all, by their mean score."""

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from cliquetrust.ids import id_order
from cliquetrust.model import lists
from cliquetrust.model.expressions import first_of_each, rounded
from cliquetrust.model.rec import PAIR
from cliquetrust.settings.model import Recommend

OFFER = ["group_id", "item_id"]
# For each place in a list: the items that a member proposes, and those of them that all members score.
PROPOSED, SCORED = 3, 3


def largest_cliques(cliques: DataFrame) -> DataFrame:
    """Out: group_id, user_id; for each clique that is some user's largest. The lower id wins a tie."""
    best = cliques.select(
        F.explode("members").alias("user_id"), F.struct(-F.col("size"), "clique_id").alias("order")
    )
    chosen = best.groupBy("user_id").agg(F.min("order")["clique_id"].alias("clique_id"))
    return cliques.join(chosen, "clique_id", "left_semi").select(
        F.col("clique_id").cast("string").alias("group_id"), F.explode("members").alias("user_id")
    )


def offers(
    members: DataFrame, proposed: DataFrame, fallback: DataFrame, ratings: DataFrame, top_n: int
) -> DataFrame:
    """The new items that members propose most warmly, and then the fallback's. Out: group_id, item_id."""
    place = F.row_number().over(Window.partitionBy("user_id").orderBy(*lists.blend_order()))
    votes = proposed.select(*PAIR, (1 / F.sqrt(place)).alias("vote")).join(members, "user_id", "inner")
    for_anyone = fallback.where("category_id is null").select("item_id", (1e-3 / F.col("rank")).alias("vote"))
    filling = members.select("group_id").distinct().crossJoin(for_anyone)
    tallies = (
        votes.select(*OFFER, "vote").union(filling).groupBy(OFFER).agg(rounded("sum(vote)").alias("votes"))
    )
    new = tallies.join(ratings.join(members, "user_id", "inner"), OFFER, "left_anti")
    return first_of_each(new, "group_id", SCORED * top_n, F.desc("votes"), *id_order("item_id")).select(OFFER)


def ranked(asked: DataFrame, judged: DataFrame, settings: Recommend) -> DataFrame:
    """In: group_id, user_id, item_id; and those pairs, judged.

    Out: group_id, rank, item_id, score, lowest_rec.
    """
    verdicts = (
        asked.join(judged, PAIR, "inner")
        .groupBy(OFFER)
        .agg(
            F.bool_and("eligible").alias("eligible"),
            rounded("avg(score)").alias("score"),
            F.min("rec").alias("lowest_rec"),
        )
    )
    listed = first_of_each(
        verdicts.where("eligible"), "group_id", lists.depth(settings), *lists.blend_order()
    )
    return listed.select("group_id", "rank", "item_id", "score", "lowest_rec")
