"""What users would run instead, each as a process of its own: python rivals.py NAME INPUT OUTPUT."""

import os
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


def implicit(source: str, output: str) -> None:
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as its docs ask, since it brings its own threads
    import numpy as np
    import pandas as pd
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    reviews = pd.read_csv(source)
    (user, users), (item, items) = (pd.factorize(reviews.iloc[:, column]) for column in (0, 1))
    ratings = csr_matrix((reviews["rating"].to_numpy(np.float32), (user, item)))
    model = AlternatingLeastSquares(factors=32, iterations=10, num_threads=2)
    model.fit(ratings, show_progress=False)
    best, scores = model.recommend(np.arange(len(users)), ratings, N=10)
    lists = {"user": users.repeat(10), "item": items[best.ravel()], "score": scores.ravel()}
    pd.DataFrame(lists).to_parquet(output)


def igraph(source: str, output: str) -> None:
    import pandas as pd
    from igraph import Graph

    Graph(pd.read_csv(source).to_numpy().tolist()).simplify().maximal_cliques(min=2, file=output)


if __name__ == "__main__":
    {"bare": bare, "als": als, "implicit": implicit, "igraph": igraph}[sys.argv[1]](*sys.argv[2:])
