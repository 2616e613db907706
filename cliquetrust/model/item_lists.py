"""Lists for a visitor of whom nothing is known: an item's similar items, and the fallback."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.model.grouping import Groups, flat, list_starts, numbers, owners, places
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.baskets import as_rows, matrix
from cliquetrust.model.ranker.catalogue import TRENDS, Catalogue
from cliquetrust.model.ranker.kernels.candidates import Shelf
from cliquetrust.model.ranker.kernels.products import best_in_order
from cliquetrust.model.ranker.numbering import Numbering
from cliquetrust.model.variety import capped
from cliquetrust.settings.model import Recommend


def eligible(shelf: Shelf, threshold: float) -> np.ndarray:
    """Market × item, for someone with no contacts, whose guarded REC is N/D."""
    weight, total = shelf.sums[:-1].T
    return np.asarray(shelf.offered & (total > (threshold + 1e-6 * abs(threshold)) * weight))


@dataclass(frozen=True)
class SimilarItems:
    numbering: Numbering
    has_page: np.ndarray  # for each row of the catalogue
    allowed: np.ndarray
    top_n: int

    @classmethod
    def of(cls, catalogue: Catalogue, eligible: np.ndarray, top_n: int) -> "SimilarItems":
        """The separate market speaks only for the items that nobody else has reviewed."""
        is_apart = catalogue.keys & 1
        has_page = (is_apart == 0) | (numbers(catalogue.facts, "is_twinned") == 0)
        return cls(catalogue.numbering, has_page, eligible[is_apart, np.arange(catalogue.size)], top_n)

    def __call__(self, items: pa.Table) -> pa.Table:
        """In: their neighbours. Out: page (the item's id), rank, number (of the similar item), score."""
        starts, others = list_starts(items["neighbours"]), flat(items["neighbours"])
        has_page = self.has_page[self.numbering.rows(items["number"].to_numpy())]
        is_shown = self.allowed[self.numbering.rows(others)] & np.repeat(has_page, np.diff(starts))
        rows = as_rows(matrix(starts, others, flat(items["similarities"]) * is_shown, 2**31 - 1))
        best = best_in_order(rows, np.minimum(np.diff(rows.starts), self.top_n))
        item, place = owners(best.starts), places(best.starts)
        kept = best.values >= constants.LEAST_SIMILAR * best.values[best.starts[item]]
        return pa.table(
            {
                "page": items["item_id"].take(item[kept]),
                "rank": (place[kept] + 1).astype(np.int32),
                "number": best.columns[kept],
                "score": np.round(best.values[kept].astype(float), 7),
            }
        )


def with_similar_ids(places: pa.Table) -> pa.Table:
    """In: what SimilarItems gives, with the number's item_id."""
    named = places.select(["page", "rank", "item_id", "score"])
    return named.rename_columns(["item_id", "rank", "similar_id", "score"])


def _in_lists(categories: pa.ChunkedArray) -> tuple[np.ndarray, pa.ChunkedArray]:
    """Each item once for the whole catalogue, as null, and once for each of its categories."""
    rows = np.concatenate([np.arange(len(categories)), owners(list_starts(categories))])
    return rows, pa.chunked_array(
        [pa.nulls(len(categories), pa.string()), *pc.list_flatten(categories).chunks]
    )


def fallback_candidates(catalogue: Catalogue, eligible: np.ndarray, top_n: int) -> pa.Table:
    """The most prominent and the most trending, overall and in each category."""
    # A small category lists all that it has, and must not list what only accounts without standing like.
    is_liked = eligible[0] & (numbers(catalogue.facts, "fans") >= constants.LEAST_FANS)
    is_liked[catalogue.head :] = False
    items = catalogue.facts.select(["item_id", "categories", "prominence", TRENDS[0]]).filter(is_liked)
    rows, labels = _in_lists(items["categories"])
    lists, most = Groups(labels), top_n + 2 * constants.RESERVED
    best = [lists.first_rows(most, -numbers(items, by)[rows])[0] for by in ("prominence", TRENDS[0])]
    return items.take(np.unique(rows[np.concatenate(best)]))


def fallback(items: pa.Table, scores: np.ndarray, rules: Recommend) -> pa.Table:
    """In: item_id, categories. Out: category_id, rank, item_id, score."""
    rows, labels = _in_lists(items["categories"])
    best, ranks = Groups(labels).first_rows(len(items), -scores[rows])
    listed = {"category_id": labels.take(best), "rank": ranks, "item_id": items["item_id"].take(rows[best])}
    # A category's own list is not capped.
    counted = items["categories"].take(pa.array(rows[best], mask=best >= len(items)))
    table = pa.table({**listed, "score": scores[rows[best]], "categories": counted})
    return capped(table, "category_id", rules.max_per_category or rules.top_n, rules.top_n)
