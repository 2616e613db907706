"""The `people` table on hidden links, beside Adamic–Adar and beside itself without cliques."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F
from scipy.sparse import csr_array

from cliquetrust.errors import InputError
from cliquetrust.evaluation import metrics
from cliquetrust.execution.blocks import Fetch, Tables
from cliquetrust.execution.index import positions
from cliquetrust.ids import uniform_hash
from cliquetrust.model.expressions import either_way
from cliquetrust.model.grouping import Groups, list_starts, owners, places
from cliquetrust.model.rec import PAIR
from cliquetrust.pipeline import Pipeline


def _adamic_adar(circles: pa.Table, users: pa.Table, top_n: int) -> pa.Table:
    """Σ 1 / log(degree) over shared neighbours, in either direction and with no bound on their number."""
    lists = [
        table[name].combine_chunks().flatten()
        for table, name in ((circles, "neighbours"), (users, "neighbours"), (users, "known"))
    ]
    others, starts = Groups(pa.chunked_array([lists[0]])), list_starts(circles["neighbours"])
    weights = np.repeat(1 / np.log(np.maximum(np.diff(starts), 2)), np.diff(starts))
    onward = csr_array((weights, others.of_row, starts), shape=(len(circles), len(others)))
    own = np.ones(len(lists[1])), positions(lists[1], circles["user_id"]), list_starts(users["neighbours"])
    found = (csr_array(own, shape=(len(users), len(circles))) @ onward).tocoo()
    known = owners(list_starts(users["known"])) << 32 | positions(lists[2], others.keys).view(np.uint32)
    new = ~np.isin(found.row.astype(np.int64) << 32 | found.col, known)
    user, other = found.row[new], found.col[new]
    order = np.lexsort((other, -found.data[new], user))
    rank = 1 + places(np.searchsorted(user[order], np.arange(len(users) + 1)))
    best = order[rank <= top_n]
    return pa.table(
        {
            "user_id": users["user_id"].take(user[best]),
            "trustee": others.keys.take(other[best]),
            "rank": rank[rank <= top_n],
        }
    )


def by_shared_neighbours(pipeline: Pipeline) -> pa.Table:
    write, placement, users = pipeline.workspace.write, pipeline.context.placement, pipeline.inputs["users"]
    ends = either_way(pipeline.data.links().frame, "truster", "trustee").toDF("user_id", "other")
    circles = write(ends.groupBy("user_id").agg(F.collect_set("other").alias("neighbours")))
    stated = pipeline.data.stated_links().frame.selectExpr("truster as user_id", "trustee")
    known = (
        stated.union(users.frame.select("user_id", "user_id"))
        .groupBy("user_id")
        .agg(F.collect_list("trustee").alias("known"))
    )
    top_n = pipeline.settings.recommend.top_n

    def prepare(fetched: Tables) -> "partial[pa.Table]":
        return partial(_adamic_adar, fetched["circles"], top_n=top_n)

    return placement.gather(
        placement.by_block(prepare, {"circles": Fetch(circles, "neighbours")}, users, circles, write(known))
    )


def on_hidden_links(whole: Pipeline) -> dict[str, Any]:
    """Every review is known, and `evaluate.test_share` of the links are hidden."""
    settings, write, links = whole.settings, whole.workspace.write, whole.data.links().frame
    rules, ends = settings.evaluate, ("truster", "trustee")
    draw = uniform_hash(*ends, seed=rules.seed)
    if whole.people.hides_both_ways():
        draw = F.when(F.col("truster") < F.col("trustee"), draw).otherwise(
            uniform_hash(*ends[::-1], seed=rules.seed)
        )
    hidden = links.where(draw < rules.test_share).selectExpr(
        "truster as user_id", "trustee as item_id", "true as relevant"
    )
    drawn = hidden.select("user_id").distinct().orderBy(uniform_hash("user_id", seed=rules.seed), "user_id")
    users = write(drawn.limit(rules.max_users))
    if not users.rows:
        raise InputError("There are too few links to hide some. Take `people` out of output.extra.")
    visible = write(whole.inputs["trust"].frame.where(draw >= rules.test_share))
    pipeline = Pipeline({**whole.inputs, "trust": visible, "users": users}, settings, whole.workspace)
    held = whole.workspace.collect(hidden.join(users.frame, "user_id", "left_semi"))
    ids = users.collect()["user_id"]
    methods = {
        "cliquetrust": pipeline.people.people().collect(),
        "no_cliques": pipeline.context.placement.gather(pipeline.people.listed(without="clique")),
        "adamic_adar": by_shared_neighbours(pipeline),
    }
    found = {}
    for name, lists in methods.items():
        listed = lists.select(["user_id", "trustee", "rank"]).rename_columns([*PAIR, "rank"])
        ratios = metrics.ranking(listed, held, ids, settings.recommend.top_n)
        found[name] = {
            measure: ratio.estimate(np.ones(len(ids), bool), rules.seed) for measure, ratio in ratios.items()
        }
    return {"users": len(ids), "methods": found}
