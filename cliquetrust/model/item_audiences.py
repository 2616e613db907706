"""The users who would most like an item, as ALS's `recommendForAllItems` gives them."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_matrix, hstack, vstack

from cliquetrust.execution.blocks import Tables
from cliquetrust.execution.index import Index, distinct_numbers
from cliquetrust.model import lists
from cliquetrust.model.grouping import Groups, flat, list_starts, numbers, owners
from cliquetrust.model.keys import draws, item_keys, keys_of
from cliquetrust.model.ranker.baskets import as_rows, matrix
from cliquetrust.model.ranker.kernels.products import best_in_order

SIMILAR_ITEMS = 5
# For each place: the users who are scored, and as many raters of one item; and the busiest users.
SCORED, BUSIEST = 3, 2
# A rater of a similar item votes with that similarity. These votes only fill what is left.
TRUSTERS_VOTE, BUSIEST_VOTE = 1e-9, 1e-15


def raters(ratings: pa.Table, top_n: int) -> pa.Table:
    """In: all of an item's ratings. Out: item_id, item, and the keys of its raters and of its warmest."""
    items, users, keys = Groups(ratings["item_id"]), keys_of(ratings["user_id"]), ratings["item"].to_numpy()
    warmest, _ = items.first_rows(SCORED * top_n, -numbers(ratings, "rating"), draws(users, keys))
    named = items.lists(np.arange(len(users)), raters=users) | items.lists(warmest, warmest=users)
    return pa.table({"item_id": items.keys, "item": keys[items.any_row()], **named})


def trusters(links: pa.Table, top_n: int) -> pa.Table:
    """In: all links to a user. Out: their key, and those of some of their trusters."""
    sources, targets = keys_of(links["truster"]), keys_of(links["trustee"])
    users = Groups(pa.chunked_array([targets]))
    some, _ = users.first_rows(top_n, draws(sources, targets))
    return pa.table({"user": users.keys, **users.lists(some, trusters=sources)})


def most_similar(places: pa.Table) -> pa.Table:
    """In: all of an item's similar items. Out: item_id, and the keys and scores of the first."""
    items = Groups(places["item_id"])
    best, _ = items.first_rows(SIMILAR_ITEMS, numbers(places, "rank"))
    named = items.lists(best, similar=item_keys(places["similar_id"]), scores=numbers(places, "score"))
    return pa.table({"item_id": items.keys, **named})


def _linked(cells: pa.ChunkedArray, number: Index, width: int, votes: np.ndarray | float = 1) -> csr_matrix:
    columns = number(flat(cells))
    return matrix(list_starts(cells), columns, np.broadcast_to(votes, len(columns)), width)


class Candidates:
    """Raters of similar items, then trusters of the item's raters, then the busiest users."""

    def __init__(self, tables: Tables, busiest: np.ndarray, top_n: int) -> None:
        self._similar, self._trusted, self._most = tables["raters"], tables["trusters"], SCORED * top_n
        self._similar_row = Index(self._similar["item"].to_numpy())
        self._trusted_row = Index(self._trusted["user"].to_numpy())
        proposed = (
            self._similar["warmest"],
            self._trusted["trusters"],
            pa.chunked_array([[busiest]], pa.list_(pa.int64())),
        )
        self._users = distinct_numbers(np.concatenate([flat(each) for each in proposed]))
        self._number = Index(self._users)
        self._proposed = vstack([_linked(each, self._number, len(self._users)) for each in proposed], "csr")

    def __call__(self, items: pa.Table) -> pa.Table:
        """In: items, with their `raters` and `most_similar`. Out: user (a key), item_id."""
        voters = (
            _linked(items["similar"], self._similar_row, len(self._similar), flat(items["scores"])),
            _linked(items["warmest"], self._trusted_row, len(self._trusted), TRUSTERS_VOTE),
            csr_matrix(np.full((len(items), 1), BUSIEST_VOTE, np.float32)),
        )
        votes = hstack(voters, "csr") @ self._proposed
        new = as_rows(votes - votes.multiply(_linked(items["raters"], self._number, len(self._users))))
        best = best_in_order(new, np.minimum(np.diff(new.starts), self._most))
        return pa.table(
            {"user": self._users[best.columns], "item_id": items["item_id"].take(owners(best.starts))}
        )


def ranked(scored: pa.Table) -> pa.Table:
    """In: all of an item's pairs. Adds rank."""
    return lists.ranked(scored, "item_id", "user_id", len(scored), ["score"])


def first(pairs: pa.Table, top_n: int) -> pa.Table:
    """In: `ranked` pairs."""
    return pairs.filter(numbers(pairs, "rank") <= top_n)


def listed(eligible: pa.Table) -> pa.Table:
    """In: all of an item's eligible pairs. Out: item_id, and how many are listed."""
    items = Groups(eligible["item_id"])
    return pa.table({"item_id": items.keys, "listed": items.count()})


def reserves(pairs: pa.Table, top_n: int) -> pa.Table:
    """In: `ranked` pairs, with how many of the item's first are `listed`."""
    return pairs.filter((numbers(pairs, "rank") > top_n) & (numbers(pairs, "listed") < top_n))
