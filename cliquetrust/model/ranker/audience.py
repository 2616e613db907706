"""A chunk of users and the lists that were fetched for them, as the arrays that the kernels read."""

import numpy as np
import pyarrow as pa

from cliquetrust.execution.index import Index
from cliquetrust.model.grouping import Groups, flat, list_starts, numbers, owners, places
from cliquetrust.model.keys import item_keys, keys_of
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.baskets import as_rows, matrix, sizes
from cliquetrust.model.ranker.kernels.candidates import Fetched, Shelf, Viewers
from cliquetrust.model.ranker.kernels.sparse import Rows
from cliquetrust.model.ranker.low_rank import Factors
from cliquetrust.model.ranker.numbering import Local, Numbering
from cliquetrust.model.statistics import Statistics

# The columns of users that list items by key. The numbers of those are fetched.
KEYED = ("wanted", "hidden", "asked_keys")


def rows_of(table: pa.Table, columns: str, values: str) -> Rows:
    return Rows(list_starts(table[columns]), flat(table[columns]), flat(table[values]))


def with_preferences(users: pa.Table, defaults: dict[str, float], **fixed: float) -> pa.Table:
    """Adds user, and alpha, delta and threshold where they are missing."""
    columns = dict(zip(users.column_names, users.columns, strict=True))
    for name, usual in defaults.items():
        is_own = name in columns and name not in fixed
        columns[name] = numbers(users, name, usual) if is_own else np.full(len(users), fixed.get(name, usual))
    return pa.table(columns if "user" in columns else {"user": keys_of(users["user_id"]), **columns})


def _in_both_markets(starts: np.ndarray, keys: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(2 * starts.astype(np.int32), (keys[:, None] | [0, 1]).ravel())


def asking(pairs: pa.Table) -> pa.Table:
    """In: all of a user's pairs. Out: user_id, asked, asked_keys; in enough rows to keep those short."""
    users = Groups(pairs["user_id"])
    order = users.order()
    firsts = np.flatnonzero(places(users.starts()) % constants.CANDIDATES == 0)
    starts = np.append(firsts, len(order)).astype(np.int32)
    items = pairs["item_id"].take(order).combine_chunks()
    keys = _in_both_markets(starts, item_keys(pa.chunked_array([items])))
    asked = {"asked": pa.ListArray.from_arrays(starts, items), "asked_keys": keys}
    return pa.table({"user_id": pairs["user_id"].take(order[firsts]), **asked})


def hiding(pairs: pa.Table) -> pa.Table:
    """In: all of a user's hidden pairs. Out: user_id, hidden."""
    users, keys = Groups(pairs["user_id"]), item_keys(pairs["item_id"])
    hidden = _in_both_markets(users.starts(), keys[users.order()])
    return pa.table({"user_id": users.keys, "hidden": hidden})


class Lists:
    """The neighbours of a block's items and the baskets of its contacts, under the block's own numbers."""

    def __init__(
        self,
        tables: dict[str, pa.Table],
        numbering: Numbering,
        onward: Rows,
        shelf: Shelf,
        statistics: Statistics,
    ) -> None:
        """`onward` has the neighbours of the first items."""
        neighbours, baskets = tables["neighbours"], tables["baskets"]
        self.neighbours_row = Index(neighbours["number"].to_numpy())
        self.item_ids = neighbours["item_id"].combine_chunks()
        self.basket_row = Index(baskets["user"].to_numpy())
        keys, named = (
            np.concatenate(
                [np.empty(0, np.int32), *(tables[name][column] for name in KEYED if name in tables)]
            )
            for column in ("item", "number")
        )
        lists = (
            rows_of(neighbours, "neighbours", "similarities"),
            rows_of(baskets, "items", "strengths"),
            onward,
        )
        self.local = Local(numbering, named, flat(tables["rows"]["items"]), *(each.columns for each in lists))
        self._key_row, self._named = Index(keys), np.append(self.local(named), np.int32(-1))
        similar, liked, self.onward = (each._replace(columns=self.local(each.columns)) for each in lists)
        self.sizes, ratings = np.append(sizes(baskets), 0), flat(baskets["ratings"])
        self.arrays = Fetched(similar, liked, ratings, statistics.is_liking(ratings))
        self.shelf = shelf._replace(
            offered=shelf.offered.take(self.local.rows[:-1], axis=1), sums=shelf.sums[self.local.rows]
        )

    def number(self, keys: np.ndarray) -> np.ndarray:
        """Of the keys in a KEYED column. -1 for an item that nobody has reviewed."""
        return np.asarray(self._named[self._key_row(keys)])


class Audience:
    """In: user, alpha, delta, threshold, market, each user's basket and contacts, and maybe hidden."""

    def __init__(self, users: pa.Table, lists: Lists, factors: Factors) -> None:
        self.users, self.lists = users, lists
        own, self.ages = rows_of(users, "items", "strengths"), flat(users["ages"])
        self.owner, self.own_rows = owners(own.starts), lists.neighbours_row(own.columns)
        self.own = own._replace(columns=lists.local(own.columns))
        self.own_in_catalogue = own._replace(columns=lists.local.rows[self.own.columns])
        self.tastes = factors.tastes(users)
        has_items = np.diff(self.own.starts) > 0
        # How long ago their newest review was. Baskets are newest first.
        self.absence = has_items * np.nan_to_num(np.append(self.ages, 0)[self.own.starts[:-1]])
        is_apart = (self.column("market") > 0) | (~has_items & (self.column("contacts_market") > 0))
        self.market = is_apart.astype(np.int32)

        self.contact_starts = list_starts(users["contacts"])
        self.contact_of = owners(self.contact_starts)
        self.contact_rows = lists.basket_row(flat(users["contacts"]))

    def column(self, name: str) -> np.ndarray:
        return numbers(self.users, name)

    def sees_all_contacts(self) -> np.ndarray:
        """Whether the bounded lists hold every review by the user's contacts."""
        cut = np.bincount(
            self.contact_of, self.lists.sizes[self.contact_rows] > constants.CONTACT_ITEMS, len(self.users)
        )
        return np.asarray((cut == 0) & (np.diff(self.contact_starts) < constants.CONTACTS))

    def _hidden(self) -> Rows:
        lists = self.users["hidden"] if "hidden" in self.users.column_names else None
        if lists is None:
            lists = pa.chunked_array([pa.nulls(len(self.users), pa.list_(pa.int64()))])
        items = self.lists.number(flat(lists))
        return as_rows(matrix(list_starts(lists), items, np.ones(len(items)), len(self.lists.local)))

    def viewers(self, rarity: np.ndarray) -> Viewers:
        """`rarity` has a value for each row of the catalogue."""
        reliability, mates, inbound, closeness, reputation = (
            flat(self.users[name])
            for name in ("reliabilities", "mates", "inbound", "closeness", "reputations")
        )
        alpha, delta = (self.column(name)[self.contact_of] for name in ("alpha", "delta"))
        earned = alpha * reliability + delta * mates
        # Someone who is linked to everyone, or reviews everything, says little with one review.
        weight = (
            closeness
            * constants.CONTACT_LINKS.of(self.column("links"))[self.contact_of]
            * constants.CONTACT_REVIEWS.of(self.lists.sizes[self.contact_rows])
        )
        since_newest = self.ages - self.absence[self.owner]
        return Viewers(
            own=self.own,
            own_rows=self.own_rows,
            own_recency=np.nan_to_num(np.exp(-constants.OWN_RATE * since_newest)).astype(np.float32),
            own_rarity=rarity[self.own_in_catalogue.columns],
            contacts=Rows(self.contact_starts, self.contact_rows, (weight * earned).astype(np.float32)),
            inbound=(weight * inbound * (reliability == 0)).astype(np.float32),
            boosts=np.minimum(earned, 1 - (1 - alpha) * reputation).astype(np.float32),
            hidden=self._hidden(),
            market=self.market,
            base=1 - self.column("alpha"),
            threshold=self.column("threshold"),
        )
