"""Who the users are: everyone with a review, a link or a group, and how many of each they have."""

import numpy as np
import pyarrow as pa

from cliquetrust.execution.reductions import by_keys
from cliquetrust.model.grouping import Groups

ROLES = ("reviews", "trustees", "trusters")


def mentions(rows: pa.Table, role: str) -> pa.Table:
    """In: one column of ids, each of which counts for this role. Out: user_id and ROLES."""
    users = Groups(rows[0])
    return pa.table({"user_id": users.keys, **{name: users.count() * (name == role) for name in ROLES}})


def totals(mentioned: pa.Table) -> pa.Table:
    """In: all of a user's `mentions`."""
    return by_keys(mentioned, ["user_id"]).sort_by("user_id")


def combinations(users: pa.Table) -> np.ndarray:
    """How many users there are, by whether they have reviews, are a truster, and are a trustee."""
    counts = np.zeros((2, 2, 2), int)
    np.add.at(counts, tuple(np.minimum(users[role].to_numpy(), 1) for role in ROLES), 1)
    return counts
