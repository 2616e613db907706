"""REP: a user's mean helpfulness, over h_max."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.model.expressions import double, rounded

NO_HELPFULNESS = 0.5


def reputation(ratings: DataFrame, users: DataFrame, most: float | None, some_missing: bool) -> DataFrame:
    """Out: user_id, reputation, reviews, trusters, trustees; for all these users."""
    share = F.least("helpfulness", F.lit(most)) / most if most else F.lit(0.0)
    means = ratings.where("helpfulness is not null").groupBy("user_id").agg(F.avg(share).alias("own"))
    rows, usual = users.join(means, "user_id", "left"), double(NO_HELPFULNESS)
    if most is not None and some_missing:
        rows = rows.crossJoin(means.agg(F.avg("own").alias("usual")))
        usual = f"coalesce(usual, {usual})"
    value = f"if(reviews = 0, 0, coalesce(own, {usual}))"
    return rows.select("user_id", rounded(value, 14).alias("reputation"), "reviews", "trusters", "trustees")


def from_pagerank(users: DataFrame, ranks: DataFrame) -> DataFrame:
    """REP as r / (r + 1), for a PageRank r whose mean is 1. It is still 0 with no reviews."""
    value = "if(reviews = 0, 0, pagerank / (pagerank + 1))"
    return (
        users.join(ranks, "user_id", "inner").withColumn("reputation", rounded(value)).select(*users.columns)
    )
