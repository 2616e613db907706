"""Each user's items as lists, and the sparse matrices that such lists stand for."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix

from cliquetrust.model.grouping import Groups, flat, list_starts, numbers, places
from cliquetrust.model.ranker.kernels.sparse import Rows

LIKED = ("user", "size", "items", "strengths")


def baskets(likes: pa.Table, ages: np.ndarray) -> pa.Table:
    """In: all of a user's likes, with the item's number.

    Out: user, size, voice, draw, and the lists items, strengths, ratings and ages: newest first, then by
    number.
    """
    users, moments, items = Groups(likes["user"]), likes["moment"].to_numpy(), likes["number"].to_numpy()
    lists = users.lists(
        np.argsort(items - (moments.astype(np.int64) << 32)),
        items=items,
        strengths=likes["strength"].to_numpy(),
        ratings=likes["rating"].to_numpy(),
        ages=ages[moments].astype(np.float32),
    )
    own = {name: likes[name].take(users.any_row()) for name in ("voice", "draw")}
    return pa.table({"user": users.keys, "size": users.count(), **own, **lists})


def matrix(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, width: int) -> csr_matrix:
    """Rows of entries in the order given, less those with no value or no such column."""
    kept = (columns >= 0) & (columns < width) & (values != 0)
    starts = np.append(0, np.cumsum(kept))[starts]
    parts = values[kept].astype(np.float32), columns[kept].astype(np.int32), starts.astype(np.int32)
    return csr_matrix(parts, shape=(len(starts) - 1, width))


def as_rows(matrix: csr_matrix) -> Rows:
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data)


def liked_items(
    baskets: pa.Table, items: np.ndarray, by_user: np.ndarray, by_item: np.ndarray, longest: int | None = None
) -> csr_matrix:
    """Users × the first items: strengths, times a factor for each side. `items` numbers their entries."""
    starts = list_starts(baskets["items"])
    values = (
        flat(baskets["strengths"])
        * np.repeat(by_user, np.diff(starts))
        * np.append(by_item, 0).take(items, mode="clip")
    )
    if longest:
        values *= places(starts) < longest
    return matrix(starts, items, values, len(by_item))


def sizes(baskets: pa.Table) -> np.ndarray:
    return numbers(baskets, "size")
