"""Time each call of an estimator, in a session with Spark's defaults.

python -m benchmarks.api_calls (cliquetrust | als) REVIEWS TRUST OUTPUT writes OUTPUT/seconds.json.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyspark.ml.recommendation import ALS

from benchmarks.rivals import ALS_SETTINGS, session
from cliquetrust import CliqueTrust, maximal_cliques


def main(who: str, reviews_path: str, trust_path: str, output: str) -> None:
    spark, seconds = session(partitions=200), {}
    reviews, links = (
        spark.read.csv(path, header=True, inferSchema=True) for path in (reviews_path, trust_path)
    )

    def timed(name: str, call: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = call()
        if hasattr(result, "sparkSession"):
            result.write.mode("overwrite").parquet(f"{output}/result")
        seconds[name] = time.perf_counter() - start
        return result

    columns = {"userCol": reviews.columns[0], "itemCol": reviews.columns[1]}
    estimator = ALS(**ALS_SETTINGS, **columns) if who == "als" else CliqueTrust(trust=links, **columns)
    some = spark.createDataFrame(reviews.select(reviews.columns[0]).distinct().take(100))
    model = timed("fit", lambda: estimator.fit(reviews))
    timed("recommendForAllUsers", lambda: model.recommendForAllUsers(10))
    timed("recommendForUserSubset", lambda: model.recommendForUserSubset(some, 10))
    timed("recommendForAllItems", lambda: model.recommendForAllItems(10))
    timed("transform", lambda: model.transform(reviews.sample(0.2, seed=0)))
    timed("save", lambda: model.write().overwrite().save(f"{output}/model"))
    timed("load", lambda: type(model).load(f"{output}/model").recommendForUserSubset(some, 10))
    if who != "als":
        timed("maximal_cliques", lambda: maximal_cliques(links))
    Path(output, "seconds.json").write_text(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
