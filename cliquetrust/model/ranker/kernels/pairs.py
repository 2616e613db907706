"""What is worked out for each candidate alone. `candidates` is users × places, with -1 for none."""

import numpy as np

from cliquetrust.execution.jit import in_place, kernel
from cliquetrust.model.ranker.kernels.sparse import Rows


@kernel
def products(candidates: np.ndarray, items: np.ndarray, users: np.ndarray) -> np.ndarray:
    """Users × vectors × places: each of a user's vectors times the item's, which is 0 past `items`."""
    found = np.zeros((len(users), users.shape[1], candidates.shape[1]), np.float32)
    gathered = np.empty((candidates.shape[1], items.shape[1]), np.float32)
    for user in range(len(users)):
        for place, item in enumerate(candidates[user]):
            if 0 <= item < len(items):
                for column in range(items.shape[1]):
                    gathered[place, column] = items[item, column]
            else:
                gathered[place] = 0
        np.dot(users[user], gathered.T, found[user])
    return found


@kernel
def overlaps(candidates: np.ndarray, items: Rows, users: np.ndarray) -> np.ndarray:
    """The same for sparse items."""
    found = np.zeros((len(users), users.shape[1], candidates.shape[1]), np.float32)
    for user in range(len(users)):
        for place, item in enumerate(candidates[user]):
            if item >= 0:
                for entry in range(items.starts[item], items.starts[item + 1]):
                    for vector in range(users.shape[1]):
                        found[user, vector, place] += (
                            items.values[entry] * users[user, vector, items.columns[entry]]
                        )
    return found


@kernel
def usual_categories(
    candidates: np.ndarray, own: Rows, categories: Rows, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of the candidate's category that the user has most items in: how many, and its share of all reviews."""
    found, share = np.zeros(candidates.shape, np.float32), np.zeros(candidates.shape, np.float32)
    counts = np.zeros(len(shares), np.float32)
    for user in range(len(candidates)):
        counts[:] = 0
        for item in own.columns[own.starts[user] : own.starts[user + 1]]:
            for entry in range(categories.starts[item], categories.starts[item + 1]):
                counts[categories.columns[entry]] += 1
        for place, item in enumerate(candidates[user]):
            if item >= 0:
                for category in categories.columns[categories.starts[item] : categories.starts[item + 1]]:
                    if share[user, place] == 0 or counts[category] > found[user, place]:
                        found[user, place], share[user, place] = counts[category], shares[category]
    return found, share


@in_place
def _insert(items: np.ndarray, values: np.ndarray, item: int, value: float) -> None:
    """Into a short list in descending order."""
    for rank in range(len(items) - 1, -1, -1):
        if value > values[rank]:
            if rank + 1 < len(items):
                items[rank + 1], values[rank + 1] = items[rank], values[rank]
            items[rank], values[rank] = item, value


@kernel
def strongest_sources(
    items: Rows, own: Rows, neighbours: Rows, size: int, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each entry of `items`: the user's own items that add most to its similarity, and how much.

    Own items are given as their rows of `neighbours`.
    """
    sources = np.full((len(items.columns), most), -1, np.int32)
    values = np.zeros((len(items.columns), most), np.float32)
    entry_of = np.full(size, -1, np.int32)
    for user in range(len(items.starts) - 1):
        for entry in range(items.starts[user], items.starts[user + 1]):
            entry_of[items.columns[entry]] = entry
        for source in range(own.starts[user], own.starts[user + 1]):
            row = own.columns[source]
            if row < 0:
                continue
            for place in range(neighbours.starts[row], neighbours.starts[row + 1]):
                found = entry_of[neighbours.columns[place]]
                if found >= 0:
                    value = own.values[source] * neighbours.values[place]
                    _insert(sources[found], values[found], row, value)
        for entry in range(items.starts[user], items.starts[user + 1]):
            entry_of[items.columns[entry]] = -1
    return sources, values
