"""Item to item: for each item, those that its raters like most unusually often."""

import numpy as np
import pyarrow as pa

from cliquetrust.execution.index import Index, distinct_numbers
from cliquetrust.model.grouping import Groups, flat, list_starts, numbers, owners
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.baskets import as_rows, liked_items, matrix, sizes
from cliquetrust.model.ranker.catalogue import has_neighbours
from cliquetrust.model.ranker.kernels.products import best_of_product
from cliquetrust.model.ranker.kernels.sparse import Rows
from cliquetrust.model.ranker.numbering import Local, Numbering


def drawn_raters(baskets: pa.Table, numbering: Numbering, only: Index | None) -> pa.Table:
    """Out: number, raters, user, weight; for a bounded sample of the raters of each item, or of only some."""
    item, user = flat(baskets["items"]), owners(list_starts(baskets["items"]))
    count = numbering.raters[numbering.rows(item)]
    chance = constants.MOST_RATERS / np.maximum(count, constants.MOST_RATERS)
    weight = (
        numbers(baskets, "voice")[user]
        * flat(baskets["strengths"])
        * constants.SOURCE.of(np.maximum(count, 1))
    )
    drawn = {
        "number": item,
        "raters": count,
        "user": baskets["user"].take(user),
        "weight": (weight / chance).astype(np.float32),
    }
    is_drawn = (numbers(baskets, "draw")[user] < chance) & has_neighbours(count)
    return pa.table(drawn).filter(is_drawn & (only(item) >= 0) if only else is_drawn)


def needed_by(baskets: pa.Table) -> Index:
    """The items whose neighbours are read to score these users."""
    return Index(distinct_numbers(np.append(flat(baskets["items"]), np.arange(constants.FACTOR_ITEMS))))


def samples(drawn: pa.Table) -> pa.Table:
    """In: all of an item's drawn raters. Out: number, raters, and the lists sample and sample_weights."""
    items, users = Groups(drawn["number"]), drawn["user"].to_numpy()
    lists = items.lists(np.argsort(users), sample=users, sample_weights=drawn["weight"].to_numpy())
    return pa.table({"number": items.keys, "raters": drawn["raters"].take(items.any_row()), **lists})


def sampled(items: pa.Table) -> np.ndarray:
    """About how many raters their samples hold."""
    return np.array([np.minimum(numbers(items, "raters"), constants.MOST_RATERS).sum()])


def of_first_items(found: pa.Table, count: int) -> pa.Table:
    return found.filter(found["number"].to_numpy() < count)


def by_number(found: pa.Table) -> Rows:
    """With a row for each number up to the highest."""
    found = found.sort_by("number")
    numbered = found["number"].to_numpy()
    rows = np.searchsorted(numbered, np.arange(numbered.max(initial=0) + 2))
    return Rows(
        list_starts(found["neighbours"])[rows], flat(found["neighbours"]), flat(found["similarities"])
    )


class NeighbourSearch:
    """Holds the baskets of some items' raters, and finds those items' neighbours."""

    def __init__(self, fetched: dict[str, pa.Table], numbering: Numbering) -> None:
        baskets, items = fetched["baskets"], flat(fetched["baskets"]["items"])
        self.local = Local(numbering, items)
        raters = numbering.raters[self.local.rows]
        by_item = np.where(has_neighbours(raters), constants.TARGET.of(np.maximum(raters, 1)), 0)
        # The product's cost grows with its width, and the last items may all have too few raters.
        by_item = by_item[: np.flatnonzero(by_item).max(initial=0) + 1]
        self.row_of = Index(baskets["user"].to_numpy())
        liked = liked_items(
            baskets, self.local(items), constants.RATER.of(sizes(baskets)), by_item, constants.RATER_ITEMS
        )
        self.liked, self.shape = as_rows(liked), liked.shape

    def __call__(self, items: pa.Table) -> pa.Table:
        """In: samples, with item_id. Out: number, item_id, and the lists neighbours and similarities."""
        rows = self.row_of(flat(items["sample"]))
        raters = as_rows(
            matrix(list_starts(items["sample"]), rows, flat(items["sample_weights"]), self.shape[0])
        )
        lengths = np.minimum(constants.NEIGHBOURS_PER_RATER * numbers(items, "raters"), constants.NEIGHBOURS)
        best = best_of_product(
            raters, self.liked, self.shape[1], self.local(np.array(items["number"])), lengths.astype(int)
        )
        lists = {"neighbours": self.local.numbers[best.columns], "similarities": best.values}
        found = {
            name: pa.ListArray.from_arrays(best.starts.astype(np.int32), values)
            for name, values in lists.items()
        }
        return pa.table({"number": items["number"], "item_id": items["item_id"], **found})
