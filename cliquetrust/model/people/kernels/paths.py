"""Paths from a user to others: through a shared contact, through a shared item, and in three steps.

People are numbered within a block. A circle's values are the kinds of its links.
"""

from typing import NamedTuple

import numpy as np

from cliquetrust.execution.jit import in_place, kernel
from cliquetrust.model.people.circles import IS_TRUSTED, TRUSTS
from cliquetrust.model.people.constants import CANDIDATES, CONTACTS, NEAR, RESERVED, TASTE_SHARE
from cliquetrust.model.ranker.kernels.sparse import Rows, keep_best

SHARED, BY_RARITY, BY_ROOT, FORWARD, BACKWARD, RARE_ITEMS, TRUSTS_YOU = range(7)
CLIQUE_MEMBERS, CLIQUE_LINKS, CLIQUE_WEIGHT = range(7, 10)
SUMS = 10
UNTOUCHED, TOUCHED, TAKEN = 0, 1, 2


class Askers(NamedTuple):
    own: Rows  # their circles
    contact_rows: np.ndarray  # for each of those entries, its row of the fetched circles, or -1
    items: Rows  # rows of the fetched raters, and each item's rarity
    known: Rows  # whom not to propose


@in_place
def _tally(
    askers: Askers,
    user: int,
    circles: Rows,
    links: np.ndarray,
    raters: Rows,
    sums: np.ndarray,
    state: np.ndarray,
    touched: np.ndarray,
) -> int:
    count = 0
    for entry in range(askers.own.starts[user], askers.own.starts[user + 1]):
        contact = askers.own.columns[entry]
        kind = int(askers.own.values[entry])
        row = askers.contact_rows[entry]
        touched[count], sums[contact, TRUSTS_YOU] = contact, kind == IS_TRUSTED
        count += state[contact] == UNTOUCHED
        state[contact] = TOUCHED
        if row < 0:
            continue
        root = 1 / np.sqrt(links[row])
        for place in range(circles.starts[row], circles.starts[row + 1]):
            other, onward = circles.columns[place], int(circles.values[place])
            touched[count] = other
            count += state[other] == UNTOUCHED
            state[other] = TOUCHED
            sums[other, SHARED] += 1
            sums[other, BY_RARITY] += root * root
            sums[other, BY_ROOT] += root
            sums[other, FORWARD] += root * (kind & onward & TRUSTS > 0)
            sums[other, BACKWARD] += root * (onward & IS_TRUSTED > 0)
    for entry in range(askers.items.starts[user], askers.items.starts[user + 1]):
        row = askers.items.columns[entry]
        for other in raters.columns[raters.starts[row] : raters.starts[row + 1]]:
            touched[count] = other
            count += state[other] == UNTOUCHED
            state[other] = TOUCHED
            sums[other, RARE_ITEMS] += askers.items.values[entry]
    return count


@in_place
def _nearest(
    touched: np.ndarray,
    sums: np.ndarray,
    degrees: np.ndarray,
    pool: np.ndarray,
    rough: np.ndarray,
    near: Rows,
    user: int,
) -> None:
    """Fills the user's row of `near`: what a walk of two steps would pass on along each further link."""
    count = 0
    for other in touched:
        pool[count], rough[count] = other, sums[other, BY_RARITY] / degrees[other]
        count += rough[count] > 0
    first = near.starts[user]
    near.starts[user + 1] = first + keep_best(pool, rough, count, NEAR)
    for place in range(near.starts[user + 1] - first):
        near.columns[first + place], near.values[first + place] = pool[place], rough[place]


@in_place
def _nearly_complete(shared: np.ndarray, linked: np.ndarray, weights: np.ndarray, found: np.ndarray) -> None:
    """Finds the shared contacts' links, and greedily a clique of them that the new link would complete."""
    count = len(shared)
    while count:
        best, most = 0, -1
        for one in shared[:count]:
            degree = 0
            for other in shared[:count]:
                degree += linked[one, other]
            if found[CLIQUE_MEMBERS] == 0:
                found[CLIQUE_LINKS] += degree / 2
                found[CLIQUE_WEIGHT] += degree * weights[one]
            if degree > most:
                best, most = one, degree
        found[CLIQUE_MEMBERS] += 1
        left = 0
        for one in shared[:count]:
            if linked[best, one]:
                shared[left] = one
                left += 1
        count = left


@kernel
def propose(
    askers: Askers, circles: Rows, links: np.ndarray, raters: Rows, famous: np.ndarray, degrees: np.ndarray
) -> tuple[np.ndarray, np.ndarray, Rows]:
    """Each user's candidates, with -1 for none; users × places × SUMS; and each user's `_nearest`."""
    users, size = len(askers.own.starts) - 1, len(degrees)
    near = Rows(
        np.zeros(users + 1, np.int64), np.empty(users * NEAR, np.int32), np.empty(users * NEAR, np.float32)
    )
    candidates = np.full((users, CANDIDATES), -1, np.int32)
    found = np.zeros((users, CANDIDATES, SUMS), np.float32)
    sums, state = np.zeros((size, CLIQUE_MEMBERS), np.float32), np.zeros(size, np.uint8)
    touched, pool, rough = np.empty(size + 1, np.int32), np.empty(size, np.int32), np.empty(size, np.float32)
    place_of, contact_at = np.full(size, -1, np.int32), np.full(size, -1, np.int32)
    shared, counts = np.empty((CANDIDATES, CONTACTS), np.int32), np.empty(CANDIDATES, np.int32)
    linked, weights = np.empty((CONTACTS, CONTACTS), np.bool_), np.empty(CONTACTS, np.float32)
    for user in range(users):
        count = _tally(askers, user, circles, links, raters, sums, state, touched)
        _nearest(touched[:count], sums, degrees, pool, rough, near, user)
        for other in askers.known.columns[askers.known.starts[user] : askers.known.starts[user + 1]]:
            touched[count] = other
            count += state[other] == UNTOUCHED
            state[other] = TAKEN
        pooled, best_root, best_taste = 0, 1e-9, 1e-9
        for other in touched[:count]:
            if state[other] == TOUCHED:
                best_root = max(best_root, sums[other, BY_ROOT])
                best_taste = max(best_taste, sums[other, RARE_ITEMS])
                pool[pooled] = other
                pooled += 1
        for place, other in enumerate(pool[:pooled]):
            taste = TASTE_SHARE * sums[other, RARE_ITEMS] / best_taste
            rough[place] = sums[other, BY_ROOT] / best_root + taste + sums[other, TRUSTS_YOU]
        filled = keep_best(pool, rough, pooled, CANDIDATES - RESERVED)
        for place in range(filled):
            candidates[user, place], place_of[pool[place]] = pool[place], place
        for other in famous:
            if filled < CANDIDATES and state[other] != TAKEN and place_of[other] < 0:
                candidates[user, filled], place_of[other] = other, filled
                filled += 1

        first, stop = askers.own.starts[user], askers.own.starts[user + 1]
        counts[:] = 0
        for one in range(stop - first):
            contact_at[askers.own.columns[first + one]] = one
            linked[one, : stop - first] = False
        for one, row in enumerate(askers.contact_rows[first:stop]):
            if row >= 0:
                weights[one] = 1 / links[row]
                for other in circles.columns[circles.starts[row] : circles.starts[row + 1]]:
                    if contact_at[other] >= 0:
                        linked[one, contact_at[other]] = linked[contact_at[other], one] = True
                    if place_of[other] >= 0:
                        shared[place_of[other], counts[place_of[other]]] = one
                        counts[place_of[other]] += 1
        for place, other in enumerate(candidates[user, :filled]):
            for column in range(CLIQUE_MEMBERS):
                found[user, place, column] = sums[other, column]
            _nearly_complete(shared[place, : counts[place]], linked, weights, found[user, place])
            place_of[other] = -1
        for other in touched[:count]:
            state[other], contact_at[other] = UNTOUCHED, -1
            sums[other] = 0
    return (
        candidates,
        found,
        Rows(near.starts, near.columns[: near.starts[-1]], near.values[: near.starts[-1]]),
    )


@kernel
def overlaps(own: Rows, theirs: Rows, rows: np.ndarray, size: int) -> np.ndarray:
    """Users × places: the sum of a user's values over the columns of each candidate's row, if any."""
    found, value_of = np.zeros(rows.shape, np.float32), np.zeros(size, np.float32)
    for user in range(len(rows)):
        for entry in range(own.starts[user], own.starts[user + 1]):
            value_of[own.columns[entry]] = own.values[entry]
        for place, row in enumerate(rows[user]):
            if row >= 0:
                for column in theirs.columns[theirs.starts[row] : theirs.starts[row + 1]]:
                    found[user, place] += value_of[column]
        for entry in range(own.starts[user], own.starts[user + 1]):
            value_of[own.columns[entry]] = 0
    return found
