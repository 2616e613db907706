"""Pick each user's candidates, by a rough score of every item that their own items and contacts speak for."""

from typing import NamedTuple

import numpy as np

from cliquetrust.execution.jit import at, in_place, inlined, kernel
from cliquetrust.model.ranker.constants import CONTACT_ITEMS, CONTACTS_SHARE, LEAST_TASTE, SEEDS
from cliquetrust.model.ranker.kernels.sparse import Rows, keep_best

# The sums that are kept for each item.
SIMILAR, CONTACTS, BOOST, BOOSTED_RATINGS = range(4)
UNTOUCHED, TOUCHED, TAKEN = 0, 1, 2


class Viewers(NamedTuple):
    own: Rows  # items and strengths
    own_rows: np.ndarray  # for each of those entries, its row of the neighbours, or -1
    own_recency: np.ndarray
    own_rarity: np.ndarray
    contacts: Rows  # rows of the baskets, and their weights as trusted users
    inbound: np.ndarray  # for each of those entries
    boosts: np.ndarray
    hidden: Rows  # items that are never offered to the user
    market: np.ndarray
    base: np.ndarray  # 1 - α
    threshold: np.ndarray


class Fetched(NamedTuple):
    neighbours: Rows
    baskets: Rows  # items and strengths
    ratings: np.ndarray  # for each of those entries
    liked: np.ndarray


class Shelf(NamedTuple):
    offered: np.ndarray  # market × item
    sums: np.ndarray  # item × (guarded D, guarded N)
    orders: np.ndarray  # market × (by prominence, by trend) × place; -1 past the end


class Tally(NamedTuple):
    """Dense sums, with a list of the items that are touched so that clearing them is cheap."""

    sums: np.ndarray
    state: np.ndarray
    touched: np.ndarray
    pool: np.ndarray  # room for items to choose among
    rough: np.ndarray  # and for their values


@in_place
def _add_up(viewers: Viewers, user: int, fetched: Fetched, tally: Tally, seeds: Rows) -> int:
    """Returns how many items are touched. The user's row of `seeds` gets the most similar ones."""
    (sums, state, touched, pool, rough), count = tally, 0
    starts, columns, values = fetched.neighbours
    for entry in range(viewers.own.starts[user], viewers.own.starts[user + 1]):
        row, strength = viewers.own_rows[entry], viewers.own.values[entry]
        if row < 0:
            continue
        for place in range(starts[row], starts[row + 1]):
            item = at(columns[at(place)])
            touched[at(count)] = item
            count += state[item] == UNTOUCHED
            state[item] = TOUCHED
            sums[item, SIMILAR] += strength * values[at(place)]
    for place in range(count):
        pool[place], rough[place] = touched[place], sums[at(touched[place]), SIMILAR]
    first = seeds.starts[user]
    seeds.starts[user + 1] = first + keep_best(pool, rough, count, SEEDS)
    for place in range(seeds.starts[user + 1] - first):
        seeds.columns[first + place], seeds.values[first + place] = pool[place], rough[place]

    starts, columns, values = fetched.baskets
    for entry in range(viewers.contacts.starts[user], viewers.contacts.starts[user + 1]):
        row, boost = viewers.contacts.columns[entry], viewers.boosts[entry]
        weight = viewers.contacts.values[entry] + viewers.inbound[entry]
        if row < 0:
            continue
        for place in range(starts[row], min(starts[row + 1], starts[row] + CONTACT_ITEMS)):
            item = at(columns[at(place)])
            touched[at(count)] = item
            count += state[item] == UNTOUCHED
            state[item] = TOUCHED
            sums[item, CONTACTS] += weight * values[at(place)]
            sums[item, BOOST] += boost
            sums[item, BOOSTED_RATINGS] += boost * fetched.ratings[at(place)]
    return count


@inlined
def _seems_eligible(shelf: Shelf, sums: np.ndarray, item: int, base: float, threshold: float) -> bool:
    """By the part of guarded REC that the bounded lists show. The exact test comes later."""
    weight = base * shelf.sums[item, 0] + sums[item, BOOST]
    total = base * shelf.sums[item, 1] + sums[item, BOOSTED_RATINGS]
    return bool((threshold == -np.inf) | (total > threshold * weight))


@in_place
def _pool(
    viewers: Viewers, user: int, tastes: np.ndarray, shelf: Shelf, tally: Tally, count: int
) -> tuple[int, int]:
    """Pool the items that a personal signal speaks for. Returns how many are touched, and pooled."""
    sums, state, touched, pool, rough = tally
    best_taste = best_similar = best_contacts = np.float32(1e-12)
    for item in range(len(tastes)):
        if tastes[item] > best_taste and state[item] != TAKEN:
            best_taste = tastes[item]
    least = np.float32(LEAST_TASTE) * best_taste
    for item in range(len(tastes)):
        if tastes[item] > least and state[item] == UNTOUCHED:
            touched[count], state[item] = item, TOUCHED
            count += 1
    base = viewers.base[user]
    threshold = viewers.threshold[user]
    offered = shelf.offered[viewers.market[user]]
    pooled = 0
    for entry in touched[:count]:
        item = pool[at(pooled)] = at(entry)
        pooled += (
            (state[item] == TOUCHED) & offered[item] & _seems_eligible(shelf, sums, item, base, threshold)
        )
    for entry in pool[:pooled]:
        best_similar = max(best_similar, sums[at(entry), SIMILAR])
        best_contacts = max(best_contacts, sums[at(entry), CONTACTS])
    per_similar, per_contacts, per_taste = 1 / best_similar, CONTACTS_SHARE / best_contacts, 1 / best_taste
    for place in range(pooled):
        item = at(pool[place])
        taste = tastes[item] if pool[place] < len(tastes) else np.float32(0)
        rough[place] = (
            sums[item, SIMILAR] * per_similar + taste * per_taste + sums[item, CONTACTS] * per_contacts
        )
    return count, pooled


@in_place
def _fill_up(viewers: Viewers, user: int, shelf: Shelf, tally: Tally, count: int, empty: np.ndarray) -> int:
    """Fill the empty places with prominent and trending items. Returns how many items are touched."""
    sums, state, touched = tally[:3]
    base, threshold, filled = viewers.base[user], viewers.threshold[user], 0
    for order, stop in enumerate((len(empty) // 2, len(empty))):
        for item in shelf.orders[viewers.market[user], order]:
            if item < 0 or filled == stop:
                break
            if state[item] != TAKEN and _seems_eligible(shelf, sums, item, base, threshold):
                touched[count] = item
                count += state[item] == UNTOUCHED
                empty[filled], state[item] = item, TAKEN
                filled += 1
    return count


@kernel
def propose(
    viewers: Viewers,
    tastes: np.ndarray,
    fetched: Fetched,
    shelf: Shelf,
    candidates: np.ndarray,
    reserved: int,
    exclude_seen: bool,
) -> Rows:
    """Fill each user's row of `candidates`, which may have no room. -1 is no item. Returns their seeds.

    `tastes` has each user's values for the first items. `reserved` places are left to the shelf's orders.
    """
    (users, width), size = candidates.shape, len(shelf.sums)
    sums = np.zeros((size, 4), np.float32)
    state = np.zeros(size, np.uint8)
    touched = np.empty(size + 1, np.int32)
    tally = Tally(sums, state, touched, np.empty(size, np.int32), np.empty(size, np.float32))
    seeds = Rows(
        np.zeros(users + 1, np.int64), np.empty(users * SEEDS, np.int32), np.empty(users * SEEDS, np.float32)
    )
    for user in range(users):
        count = _add_up(viewers, user, fetched, tally, seeds)
        if width:
            for entry in range(viewers.own.starts[user], viewers.own.starts[user + 1]):
                item = touched[count] = viewers.own.columns[entry]
                count += state[item] == UNTOUCHED
                state[item] = TAKEN if exclude_seen else TOUCHED
            for item in viewers.hidden.columns[viewers.hidden.starts[user] : viewers.hidden.starts[user + 1]]:
                touched[count] = item
                count += state[item] == UNTOUCHED
                state[item] = TAKEN
            count, pooled = _pool(viewers, user, tastes[user], shelf, tally, count)
            filled = keep_best(tally.pool, tally.rough, pooled, width - reserved)
            for place in range(filled):
                candidates[user, place], state[tally.pool[place]] = tally.pool[place], TAKEN
            count = _fill_up(viewers, user, shelf, tally, count, candidates[user, filled:])
        for item in touched[:count]:
            state[at(item)] = UNTOUCHED
            for column in range(4):
                sums[at(item), column] = 0
    return seeds
