"""TRUST for the pairs where it is more than (1−α)·REP."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.model.expressions import Preferences, either_way


def base(reputation: str) -> str:
    """What everyone is trusted by, in SQL. Reads alpha."""
    return f"(1 - alpha) * ({reputation})"


def boost(reputation: str) -> str:
    """TRUST less its base. Reads alpha, delta, reliability and in_clique."""
    return f"least(alpha * reliability + if(in_clique, delta, 0), 1 - {base(reputation)})"


def with_group_mates(mates: DataFrame, members: DataFrame) -> DataFrame:
    """In and out: first, second; each two mates once, with first < second."""
    pairs = members.toDF("group_id", "first").join(members.toDF("group_id", "second"), "group_id", "inner")
    return pairs.where("first < second").select("first", "second").union(mates).distinct()


def trust(
    links: DataFrame,
    mates: DataFrame,
    mates_are_linked: bool,
    reputation: DataFrame,
    preferences: Preferences,
) -> DataFrame:
    """Out: truster, trustee, reliability, in_clique, trust; sorted by truster in each partition."""
    pair = ["truster", "trustee"]
    joins_mates = (F.least(*pair) == F.col("first")) & (F.greatest(*pair) == F.col("second"))
    pairs = links.join(mates, joins_mates, "left").selectExpr(
        *pair, "reliability", "first is not null as in_clique"
    )
    if not mates_are_linked:
        unlinked = either_way(mates, "first", "second").toDF(*pair).join(links, pair, "left_anti")
        pairs = pairs.union(unlinked.selectExpr(*pair, "0D", "true"))
    pairs = pairs.join(reputation.selectExpr("user_id as trustee", "reputation"), "trustee", "inner")
    value = f"least(1, {base('reputation')} + {boost('reputation')})"
    return (
        preferences.onto(pairs, "truster")
        .selectExpr(*pair, "reliability", "in_clique", f"{value} as trust")
        .sortWithinPartitions("truster")
    )
