"""Who the users are: everyone with a review, a link or a group, and how many of each they have."""

import numpy as np
import pyarrow as pa

from cliquetrust.model.grouping import Groups, numbers

ROLES = ("reviews", "trustees", "trusters")


def mentions(rows: pa.Table, role: str) -> pa.Table:
    """In: one column of ids, each of which counts for this role. Out: user_id and ROLES."""
    users = Groups(rows[0])
    return pa.table({"user_id": users.keys, **{name: users.count() * (name == role) for name in ROLES}})


def totals(mentioned: pa.Table) -> pa.Table:
    """In: all of a user's `mentions`."""
    users = Groups(mentioned["user_id"])
    counts = {name: users.sum(numbers(mentioned, name)).astype(np.int64) for name in ROLES}
    return pa.table({"user_id": users.keys, **counts})
