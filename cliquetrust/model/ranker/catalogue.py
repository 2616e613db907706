"""What is known of each item, whoever is asking."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.execution.index import Index
from cliquetrust.model.grouping import Groups, flat, list_starts, numbers, owners, places
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.kernels.candidates import Shelf
from cliquetrust.model.ranker.kernels.sparse import Rows
from cliquetrust.model.ranker.numbering import Numbering
from cliquetrust.model.statistics import Statistics

TRENDS = tuple(f"trend_{rate:g}" for rate in constants.TREND_RATES)
MEASURES = ("raters", "support", "fans", "prominence", "offset", "activity", *TRENDS)
SHELF_COLUMNS = ("listable", "guarded_weight", "guarded_sum")


def era_of(ages: np.ndarray) -> np.ndarray:
    return np.minimum(ages * constants.ERAS, constants.ERAS - 1).astype(np.int8)


def trend(recent: np.ndarray, support: np.ndarray, rate: float) -> np.ndarray:
    """The log of recent likes over those expected."""
    return np.asarray(np.log((recent + constants.TREND_SHIFT) / (support / rate + constants.TREND_SHIFT)))


def item_sums(likes: pa.Table, ages: np.ndarray, statistics: Statistics) -> pa.Table:
    """Out: item, item_id, and the sums that its facts come from."""
    items, voice = Groups(likes["item"]), numbers(likes, "voice")
    weight, is_apart = voice * numbers(likes, "strength"), likes["item"].to_numpy() & 1
    # A few accounts are enough to move a mean, so an unvouched one counts for less even with a voice.
    say = np.where(is_apart, 1, voice * (0.25 + 0.75 * numbers(likes, "standing")))
    terms = {
        "raters": voice,
        "support": weight,
        "fans": voice * likes["liked"].to_numpy(),
        "say": say,
        "offset": say * (numbers(likes, "rating") - statistics.mean_rating) / statistics.width,
        "activity": voice * numbers(likes, "activity"),
    }
    for name, rate in zip(TRENDS, constants.TREND_RATES, strict=True):
        terms[name] = weight * np.nan_to_num(np.exp(-rate * ages), nan=1 / rate)[likes["moment"].to_numpy()]
    sums = {name: items.sum(values) for name, values in terms.items()}
    return pa.table({"item": items.keys, "item_id": likes["item_id"].take(items.any_row()), **sums})


def item_facts(items: pa.Table) -> pa.Table:
    """In: their sums, in both markets. Out: item, item_id, is_twinned (it is in both) and MEASURES."""
    sums = {name: numbers(items, name) for name in items.column_names[2:]}
    sums["prominence"] = sums["support"] + constants.TREND_RATES[0] * sums[TRENDS[0]]
    sums["offset"] /= sums["say"] + constants.RATING_DAMPING
    sums["activity"] /= sums["raters"] + 1
    # Rounded, so that the order in which rows were summed decides no tie.
    facts = {name: np.round(sums[name], 6).astype(np.float32) for name in MEASURES}
    keys = items["item"].to_numpy()
    is_twinned = Index(keys)(keys ^ 1) >= 0
    return pa.table({"item": keys, "item_id": items["item_id"], "is_twinned": is_twinned, **facts})


def all_listable(items: pa.Table, statistics: Statistics) -> pa.Table:
    """Adds SHELF_COLUMNS for a model that is only learned from, and so knows no filter and no REC."""
    means = statistics.mean_rating + statistics.width * numbers(items, "offset")
    for name, values in zip(
        SHELF_COLUMNS, (np.ones(len(items), bool), np.ones(len(items)), means), strict=True
    ):
        items = items.append_column(name, pa.array(values))
    return items


def era_cells(baskets: pa.Table, head: int) -> pa.Table:
    """Out: cell, which is a head item's number · ERAS + an era, and its voices."""
    item, age = flat(baskets["items"]), flat(baskets["ages"])
    kept = (item < head) & ~np.isnan(age)
    cells, cell = np.unique(item[kept] * constants.ERAS + era_of(age[kept]), return_inverse=True)
    voice = numbers(baskets, "voice")[owners(list_starts(baskets["items"]))]
    voices = np.bincount(cell, voice[kept]).astype(float)
    return pa.table({"cell": cells.astype(np.int32), "voices": voices})


def eras(cells: pa.Table, size: int) -> Rows:
    """With a row for each number, and one for any other item."""
    cells = cells.sort_by("cell")
    item, era = np.divmod(cells["cell"].to_numpy(), np.int32(constants.ERAS))
    return Rows(np.searchsorted(item, np.arange(size + 2)), era, numbers(cells, "voices").astype(np.float32))


def has_neighbours(raters: np.ndarray) -> np.ndarray:
    return raters > constants.FEWEST_RATERS


@dataclass(frozen=True)
class Catalogue:
    """A row for each item of the head, most prominent first, and then for each stratum. -1 is no item."""

    facts: pa.Table  # what `item_facts` gives, categories, SHELF_COLUMNS, and the row's number of items

    @property
    def size(self) -> int:
        return len(self.facts)

    @property
    def head(self) -> int:
        return int(self.size - self.facts["item_id"].null_count)

    @cached_property
    def keys(self) -> np.ndarray:
        return np.array(self.facts["item"])

    @cached_property
    def numbering(self) -> Numbering:
        starts = np.append(0, np.cumsum(self.facts["items"].to_numpy()))
        return Numbering(self.head, starts[self.head :], self.column("raters"))

    def column(self, name: str) -> np.ndarray:
        return np.append(self.facts[name].to_numpy(), np.float32(0))

    def voices(self) -> np.ndarray:
        """Of all the reviews of each row's items."""
        return np.asarray(self.column("raters") * self.column("items"), np.float64)

    @cached_property
    def categories(self) -> tuple[Rows, np.ndarray]:
        """Each item's categories, among the most reviewed ones, and each category's share of the reviews."""
        lists = self.facts["categories"]
        item, labels = owners(list_starts(lists)), Groups(pc.list_flatten(lists))
        raters = self.voices()
        shares = labels.sum(raters[item]) / max(raters.sum(), 1)
        order = np.argsort(-shares, kind="stable")
        category = np.argsort(order)[labels.of_row]
        kept = category < constants.MOST_CATEGORIES
        starts = np.searchsorted(item[kept], np.arange(self.size + 2))
        rows = Rows(starts, category[kept].astype(np.int32), np.ones(kept.sum(), np.float32))
        return rows, shares[order[: constants.MOST_CATEGORIES]].astype(np.float32)

    def _in_turns(self, order: np.ndarray, each: int) -> np.ndarray:
        """These items, so many of each first category at a time."""
        rows = self.categories[0]
        first = np.where(np.diff(rows.starts) > 0, np.append(rows.columns, 0)[rows.starts[:-1]], -1)
        groups, turn = Groups(pa.chunked_array([first[order]])), np.empty(len(order), np.int64)
        turn[groups.order()] = places(groups.starts()) // each
        return np.asarray(order[np.argsort(turn, kind="stable")])

    def shelf(self, cap: int | None = None) -> Shelf:
        """What may be offered to each market.

        With a cap for each category, the order by prominence takes the categories in turn.
        """
        listable, weight, weighted_sum = (numbers(self.facts, name) for name in SHELF_COLUMNS)
        is_apart, is_twinned = self.keys & 1 > 0, numbers(self.facts, "is_twinned") > 0
        # The separate market sees everyone's items too, but its own version of those that it has reviewed.
        offered = np.array([~is_apart, is_apart | ~is_twinned]) & (listable > 0)
        orders = np.full((2, 2, self.size), -1, np.int32)
        for market, kind in np.ndindex(2, 2):
            chosen = np.flatnonzero(offered[market, : self.head])
            by = numbers(self.facts, ("prominence", TRENDS[0])[kind])[chosen]
            chosen = chosen[np.lexsort((-by, is_apart[chosen] != market))]
            orders[market, kind, : len(chosen)] = self._in_turns(chosen, cap) if cap and not kind else chosen
        sums = np.pad(np.column_stack([weight, weighted_sum]), ((0, 1), (0, 0))).astype(np.float32)
        return Shelf(offered, sums, orders[..., : constants.MOST_SCANNED].copy())
