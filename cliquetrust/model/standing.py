"""How much of the community's trust reaches an account.

Random walks start from a sample of trusters. An account's mass is what the best third of the walks each
bring it. A ring is too small to be the start of a third of them, and walks from outside bring it no more
than the links into it carry, however many accounts it has.

The sample is drawn with a digest of all linked ids. An id that was picked to be drawn changes that
digest, and so the draw: nothing has to be kept secret.
"""

import hashlib
from math import ceil, log

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from cliquetrust.execution.index import Index
from cliquetrust.model.grouping import Groups, flat, list_starts, numbers, packed, unpacked
from cliquetrust.model.keys import draws, keys_of

# A ring of a tenth of all trusters starts a third of 48 walks about once in 100,000 runs.
WALKS = 48
FEWEST_STEPS, MOST_STEPS = 5, 30
# With a smaller share of links mutual, each link is taken for a friendship that is listed once.
LISTED_ONCE = 0.01
DIGEST_BUCKETS = 1024
# A block of walks takes this many links for each of limits.block_users.
LINKS_PER_USER = 128


def keyed(users: pa.Table) -> pa.Table:
    """Adds `user`, the id's key, and a bucket, which is -1 for an account with no link."""
    keys, linked = keys_of(users["user_id"]), numbers(users, "trusters") + numbers(users, "trustees") > 0
    return users.append_column("user", pa.array(keys)).append_column(
        "bucket", pa.array(np.where(linked, keys % DIGEST_BUCKETS, -1))
    )


def bucket_digests(users: pa.Table) -> pa.Table:
    """Out: bucket, digest. A sum of keys would not do, since ids can be picked to give any sum."""
    users = users.filter(users["bucket"].to_numpy() >= 0).sort_by(
        [("bucket", "ascending"), ("user", "ascending")]
    )
    buckets, keys = Groups(users["bucket"]), users["user"].to_numpy()
    spans = zip(buckets.starts()[:-1], buckets.starts()[1:], strict=True)
    found = [hashlib.blake2b(keys[first:stop].tobytes(), digest_size=16).digest() for first, stop in spans]
    return pa.table({"bucket": buckets.keys, "digest": pa.array(found, pa.binary())})


def salt_of(buckets: pa.Table, seed: int) -> int:
    joined = b"".join([str(seed).encode(), *buckets.sort_by("bucket")["digest"].to_pylist()])
    return int.from_bytes(hashlib.blake2b(joined, digest_size=8).digest(), signed=True)


def _onward(users: pa.Table, both_ways: bool) -> np.ndarray:
    return numbers(users, "trustees") + both_ways * numbers(users, "trusters")


def possible_starts(users: pa.Table, salt: int, both_ways: bool) -> pa.Table:
    """Out: user, onward (their number of links), draw."""
    onward, keys = _onward(users, both_ways), users["user"].to_numpy()
    return pa.table({"user": keys, "onward": onward, "draw": draws(keys, salt)}).filter(onward > 0)


def steps_for(walkers: int, links: int) -> int:
    """Half as many again as a walk needs to reach everyone, if no two of its paths met."""
    branching = max(2.0, links / max(walkers, 1))
    return int(np.clip(ceil(1.5 * log(max(walkers, 1), branching)) + 1, FEWEST_STEPS, MOST_STEPS))


def arrivals(links: pa.Table, both_ways: bool) -> pa.Table:
    """Out: user, source, reliability."""
    truster, trustee = keys_of(links["truster"]), keys_of(links["trustee"])
    ways = [(trustee, truster), (truster, trustee)] if both_ways else [(trustee, truster)]
    return pa.concat_tables(
        pa.table({"user": user, "source": source, "reliability": links["reliability"].cast(pa.float32())})
        for user, source in ways
    )


def inbound(arrivals: pa.Table, both_ways: bool) -> pa.Table:
    """In: all of a user's arrivals, with their counts of links. Out: user, onward, sources, reliabilities."""
    users, sources = Groups(arrivals["user"]), arrivals["source"].to_numpy()
    lists = users.lists(
        np.argsort(sources), sources=sources, reliabilities=arrivals["reliability"].to_numpy()
    )
    return pa.table({"user": users.keys, "onward": _onward(arrivals, both_ways)[users.any_row()], **lists})


def _state(users: pa.Table, here: np.ndarray, visits: np.ndarray) -> pa.Table:
    """For each walk: what leaves a user along each of their links, and what has reached them so far."""
    leaving = here / np.maximum(numbers(users, "onward"), 1)[:, None]
    return pa.table({"user": users["user"], "leaving": packed(leaving), "visits": packed(visits)})


def started(starts: pa.Table) -> pa.Table:
    return _state(starts, np.eye(len(starts), WALKS), np.zeros((len(starts), WALKS)))


class Step:
    """Holds what leaves some users' sources, and moves the walks on to those users."""

    def __init__(self, fetched: dict[str, pa.Table]) -> None:
        self.row_of = Index(fetched["sources"]["user"].to_numpy())
        self.leaving = np.pad(unpacked(fetched["sources"]["leaving"], WALKS), ((1, 0), (0, 0)))

    def __call__(self, users: pa.Table) -> pa.Table:
        """In: `inbound`, with the visits so far."""
        rows = (
            flat(users["reliabilities"]),
            1 + self.row_of(flat(users["sources"])),
            list_starts(users["sources"]),
        )
        here = csr_array(rows, shape=(len(users), len(self.leaving))) @ self.leaving
        return _state(users, here, unpacked(users["visits"], WALKS) + here)


def with_mass(users: pa.Table, walks: int) -> pa.Table:
    """Replaces their visits."""
    mass = np.sort(unpacked(users["visits"], WALKS))[:, -max(1, ceil(walks / 3))]
    return users.drop_columns("visits").append_column("mass", pa.array(mass.astype(float)))
