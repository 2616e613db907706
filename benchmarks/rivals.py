"""What users would run instead, each as a process of its own: python rivals.py NAME INPUT OUTPUT."""

import sys
from typing import Any

ALS_SETTINGS = {"implicitPrefs": True, "rank": 32, "maxIter": 10}


def session(partitions: int = 2) -> Any:
    """The same cores and memory as ours, with Spark's defaults but for a sane number of partitions."""
    from pyspark.sql import SparkSession

    settings = {
        "spark.master": "local[2]",
        "spark.driver.memory": "4g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": str(partitions),
    }
    return SparkSession.builder.config(map=settings).getOrCreate()


def bare(source: str, output: str) -> None:
    session().read.csv(source, header=True).write.mode("overwrite").parquet(output)


def als(source: str, output: str) -> None:
    from pyspark.ml.recommendation import ALS

    schema = "user int, item int, category int, rating float, helpfulness int, timestamp long"
    reviews = session().read.csv(source, schema, header=True)
    model = ALS(**ALS_SETTINGS).fit(reviews)
    model.recommendForAllUsers(10).write.mode("overwrite").parquet(output)


def igraph(source: str, output: str) -> None:
    import pandas as pd
    from igraph import Graph

    Graph(pd.read_csv(source).to_numpy().tolist()).simplify().maximal_cliques(min=2, file=output)


if __name__ == "__main__":
    {"bare": bare, "als": als, "igraph": igraph}[sys.argv[1]](*sys.argv[2:])
