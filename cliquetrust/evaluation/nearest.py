"""The user-kNN and item-kNN baselines: cosine similarity on the driver, with no guard and no other signal."""

import numpy as np
import pyarrow as pa
from pyspark.sql import functions as F
from scipy.sparse import csr_matrix, diags
from sparse_dot_topn import sp_matmul_topn

from cliquetrust.evaluation.baselines import Outcome, best_first
from cliquetrust.evaluation.splits import Trial
from cliquetrust.execution.index import positions
from cliquetrust.ids import uniform_hash
from cliquetrust.model.grouping import Groups
from cliquetrust.model.rec import PAIR

NEIGHBOURS = 100
# Past this many reviews, neighbours are found in those of a sample of users.
MOST_REVIEWS = 3_000_000
# Added to an item's raters, so that two items with one rater each are not a perfect match.
ITEM_SHRINKAGE = 10
USERS_AT_ONCE = 500


def _matrices(trial: Trial) -> tuple[csr_matrix, csr_matrix, np.ndarray, pa.Array]:
    """Users × items for everyone and for the trial's users, those users' rows in the first, and the items."""
    ratings, workspace = trial.pipeline.data.ratings().only(*PAIR), trial.pipeline.workspace
    if ratings.rows > MOST_REVIEWS:
        ratings = workspace.write(
            ratings.frame.where(uniform_hash("user_id") < F.lit(MOST_REVIEWS / ratings.rows))
        )
    rows = ratings.collect()
    users, items = Groups(rows["user_id"]), Groups(rows["item_id"])
    everyone = csr_matrix((np.ones(len(rows)), (users.of_row, items.of_row)))
    seen = positions(trial.seen["item_id"], items.keys)
    entries = trial.number(trial.seen)[seen >= 0], seen[seen >= 0]
    own = csr_matrix((np.ones(len(entries[0])), entries), shape=(len(trial.users), len(items)))
    return everyone, own, positions(trial.users, users.keys), items.keys


def _best_unseen(
    trial: Trial, weights: csr_matrix, rows: csr_matrix, own: csr_matrix, items: pa.Array
) -> Outcome:
    found, k = [], trial.pipeline.settings.recommend.top_n
    for first in range(0, own.shape[0], USERS_AT_ONCE):
        seen = own[first : first + USERS_AT_ONCE]
        best = sp_matmul_topn(
            weights[first : first + USERS_AT_ONCE], rows, k + int(np.diff(seen.indptr).max())
        )
        best = best.sorted_indices()
        new = (best - best.multiply(seen)).tocoo()
        scored = {
            "user_id": trial.users.take(first + new.row),
            "item_id": items.take(new.col),
            "score": new.data,
        }
        found.append(best_first(pa.table(scored), trial))
    return Outcome(pa.concat_tables(found))


def _others(best: csr_matrix, itself: np.ndarray) -> csr_matrix:
    best.data *= best.indices != np.repeat(itself, np.diff(best.indptr))
    return best


def user_knn(trial: Trial) -> Outcome:
    """What the nearest users reviewed."""
    everyone, own, itself, items = _matrices(trial)
    scaled = (diags(everyone.getnnz(1) ** -0.5) @ everyone).T.tocsr()
    nearest = _others(sp_matmul_topn(own, scaled, NEIGHBOURS + 1), itself)
    return _best_unseen(trial, nearest, everyone, own, items)


def item_knn(trial: Trial) -> Outcome:
    """The nearest items to each of the user's own."""
    everyone, own, _, items = _matrices(trial)
    scaled = (everyone @ diags((everyone.getnnz(0) + ITEM_SHRINKAGE) ** -0.5)).tocsr()
    owned = np.unique(own.indices)
    nearest = _others(sp_matmul_topn(scaled.T.tocsr()[owned], scaled, NEIGHBOURS + 1), owned)
    return _best_unseen(trial, own[:, owned], nearest, own, items)
