"""A truncated SVD of users × [items, links], by subspace iteration (Halko, Martinsson and Tropp, 2011).

Only the right factors are kept, for a bounded number of items and users. A pass is a sum over users.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, hstack

from cliquetrust.model.grouping import flat, list_starts, numbers, packed, unpacked
from cliquetrust.model.keys import scrambled
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.baskets import as_rows, liked_items, matrix, sizes
from cliquetrust.model.ranker.catalogue import Catalogue, has_neighbours
from cliquetrust.model.ranker.kernels.products import times_dense
from cliquetrust.model.ranker.kernels.sparse import Rows

Pass = Callable[[Callable[[tuple[Rows, Rows]], np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class Columns:
    """The matrix's columns: the first items of the catalogue, then the hubs."""

    item_weights: np.ndarray
    keys: np.ndarray

    @classmethod
    def of(cls, catalogue: Catalogue, hubs: np.ndarray) -> "Columns":
        raters = catalogue.column("raters")[: min(catalogue.head, constants.FACTOR_ITEMS)]
        weights = has_neighbours(raters) * constants.COLUMN.of(raters)
        return cls(weights, np.concatenate([catalogue.keys[: len(raters)], ~hubs]))

    def rows(self, users: pa.Table) -> tuple[csr_matrix, csr_matrix]:
        """In: users' baskets and contacts. Out: their items, and their links."""
        starts = list_starts(users["hubs"])
        by_user = constants.LINK_WEIGHT * constants.LINK_ROW.of(numbers(users, "links"))
        weights = flat(users["hub_weights"]) * np.repeat(by_user, np.diff(starts))
        return (
            liked_items(users, flat(users["items"]), constants.ROW.of(sizes(users)), self.item_weights),
            matrix(starts, flat(users["hubs"]), weights, len(self.keys) - len(self.item_weights)),
        )

    def voiced_rows(self, users: pa.Table) -> tuple[Rows, Rows]:
        """The matrix, and its transpose."""
        rows = hstack(self.rows(users), format="csr")
        rows.data *= np.repeat(np.sqrt(numbers(users, "voice")), np.diff(rows.indptr)).astype(np.float32)
        return as_rows(rows), as_rows(rows.T.tocsr())


@dataclass(frozen=True)
class Factors:
    columns: Columns
    items: np.ndarray  # strongest component first
    hubs: np.ndarray

    @classmethod
    def of(cls, columns: Columns, vectors: pa.Table) -> "Factors":
        rank = len(vectors["vector"][0].as_py()) // 4 if len(vectors) else 1
        return cls(columns, *np.split(unpacked(vectors["vector"], rank), [len(columns.item_weights)]))

    def tastes(self, users: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Users projected by their items, and by their links."""
        items, links = self.columns.rows(users)
        return _times(as_rows(items), self.items), _times(as_rows(links), self.hubs)


def _start(keys: np.ndarray, rank: int) -> np.ndarray:
    """Random signs that belong to the key, so that a little more data gives nearly the same factors."""
    words = np.column_stack([scrambled(keys, word) for word in range(rank // 64 + 1)])
    bits = np.unpackbits(words.view(np.uint8), axis=1, count=rank).view(np.int8)
    return np.asarray(2 * bits - 1, np.float32)


def _times(rows: Rows, dense: np.ndarray, precision: type = np.float32) -> np.ndarray:
    return np.asarray(times_dense(rows, dense, np.zeros((len(rows.starts) - 1, dense.shape[1]), precision)))


def _multiplied(matrix: tuple[Rows, Rows], basis: np.ndarray) -> np.ndarray:
    # Added up in double precision, so that no partitioning of the rows shows in single precision.
    return _times(matrix[1], _times(matrix[0], basis), np.float64)


def factorise(columns: Columns, users: int, one_pass: Pass) -> pa.Table:
    """Out: a vector for each column."""
    rank = int(np.clip(min(users, len(columns.keys)) // constants.ROWS_PER_RANK, 1, constants.RANK))
    basis, shift = _start(columns.keys, rank), 0.0
    for done in range(constants.PASSES):
        grown = one_pass(partial(_multiplied, basis=basis)).astype(np.float32)
        basis *= shift
        grown -= basis
        # The eigenvectors of its Gram matrix make it orthonormal, and turn it towards the singular vectors.
        sizes, axes = np.linalg.eigh((grown.T @ grown).astype(np.float64))
        scales = (sizes > 1e-7 * sizes[-1]) / np.sqrt(np.maximum(sizes, 1e-30))
        np.matmul(grown, (axes * scales)[:, ::-1].astype(np.float32), basis)
        if done:  # less half of the smallest eigenvalue that is kept, those below it fade twice as fast
            shift = max(shift, float(np.sqrt(abs(sizes[0])) + shift) / 2)
    return pa.table({"vector": packed(basis)})
