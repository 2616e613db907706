"""The catalogue's tail, in a bounded number of strata. Each stratum's items are alike in every fact."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.execution.index import Index, positions
from cliquetrust.model.grouping import Groups, list_starts, numbers
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.catalogue import MEASURES, TRENDS, trend
from cliquetrust.model.statistics import Statistics

STEPS = {
    "is_apart": 2,
    "is_twinned": 2,
    "listable": 2,
    "category": constants.TAIL_CATEGORIES + 1,
    **{name: stop - first for name, (_, first, stop) in constants.TAIL_STEPS.items()},
}
AVERAGED = (*MEASURES, "guarded_weight")


@dataclass(frozen=True)
class Strata:
    """Its functions take the catalogue's columns, for any items."""

    head: Index
    categories: pa.Array  # those that have strata of their own
    statistics: Statistics

    @classmethod
    def below(cls, head: pa.Table, statistics: Statistics) -> "Strata":
        labels = Groups(pc.list_flatten(head["categories"]))
        largest = np.argsort(-labels.count(), kind="stable")[: constants.TAIL_CATEGORIES]
        return cls(Index(head["item"].to_numpy()), labels.keys.take(largest), statistics)

    def _guarded_mean(self, items: pa.Table) -> np.ndarray:
        weight = numbers(items, "guarded_weight")
        lowest = np.full(len(items), self.statistics.scale[0], float)
        return np.round(np.divide(numbers(items, "guarded_sum"), weight, lowest, where=weight > 0), 9)

    def _codes(self, items: pa.Table) -> np.ndarray:
        starts, labels = list_starts(items["categories"]), pc.list_flatten(items["categories"])
        first = labels.take(pa.array(starts[:-1], mask=np.diff(starts) == 0))
        measures = {
            "raters": np.log2(np.maximum(numbers(items, "raters"), 1e-9) / constants.FEWEST_RATERS),
            "mean": self.statistics.share_of_scale(self._guarded_mean(items)),
            "trend": trend(numbers(items, TRENDS[0]), numbers(items, "support"), constants.TREND_RATES[0]),
            "activity": numbers(items, "activity"),
        }
        steps = {
            "is_apart": items["item"].to_numpy() & 1,
            "is_twinned": numbers(items, "is_twinned"),
            "listable": numbers(items, "listable"),
            "category": 1 + positions(first, self.categories),
        }
        for name, (width, first, stop) in constants.TAIL_STEPS.items():
            steps[name] = np.clip(np.ceil(np.round(measures[name] / width, 9)), first, stop - 1) - first
        return np.ravel_multi_index([steps[name].astype(int) for name in STEPS], tuple(STEPS.values()))

    def ordering(self, items: pa.Table) -> pa.Table:
        """Out: item, item_id, and a stratum that sorts them into the order of their numbers."""
        number = self.head(items["item"].to_numpy())
        stratum, in_tail = number.astype(np.int64) - constants.CATALOGUE_ITEMS, number < 0
        stratum[in_tail] = self._codes(items.filter(in_tail))
        return items.select(["item", "item_id"]).append_column("stratum", pa.array(stratum))

    def sums(self, items: pa.Table) -> pa.Table:
        items = items.filter(self.head(items["item"].to_numpy()) < 0)
        strata = Groups(pa.chunked_array([self._codes(items)]))
        sums = {name: strata.sum(numbers(items, name)) for name in AVERAGED}
        least = strata.min(self._guarded_mean(items), np.inf)
        return pa.table({"stratum": strata.keys, "items": strata.count(), "least": least, **sums})

    def catalogue(self, head: pa.Table, sums: pa.Table) -> pa.Table:
        """The head's rows, and then a typical item of each stratum. Adds `items`, which a row stands for."""
        sums = sums.sort_by("stratum")
        steps = dict(
            zip(STEPS, np.unravel_index(sums["stratum"].to_numpy(), tuple(STEPS.values())), strict=True)
        )
        means = {name: np.round(numbers(sums, name) / numbers(sums, "items"), 6) for name in AVERAGED}
        is_named = steps["category"] > 0
        typical = means | {
            "item": steps["is_apart"],
            "item_id": pa.nulls(len(sums)),
            "is_twinned": steps["is_twinned"] > 0,
            "listable": steps["listable"] > 0,
            "categories": pa.ListArray.from_arrays(
                np.append(0, np.cumsum(is_named)).astype(np.int32),
                self.categories.take(steps["category"][is_named] - 1),
            ),
            # The lowest mean, so that an item that seems to pass ξ does.
            "guarded_sum": means["guarded_weight"] * numbers(sums, "least"),
            "items": sums["items"],
        }
        head = head.append_column("items", pa.repeat(1, len(head)))
        return pa.concat_tables([head, pa.table(typical).select(head.column_names).cast(head.schema)])
