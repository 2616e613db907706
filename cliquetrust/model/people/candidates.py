"""A block of users' candidates, from their contacts' circles and their items' raters."""

import numpy as np
import pyarrow as pa

from cliquetrust.execution.index import Index, distinct_numbers
from cliquetrust.model.grouping import flat, list_starts, numbers, packed, places
from cliquetrust.model.people import constants
from cliquetrust.model.people.kernels import paths
from cliquetrust.model.ranker.baskets import as_rows, matrix
from cliquetrust.model.ranker.kernels.sparse import Rows

FETCHED = ("user", "links", "contacts", "kinds", "degrees")


def numbered(table: pa.Table, column: str, number: Index, most: int) -> Rows:
    """Lists of keys as rows of ones, less unknown keys and those past `most` in a list."""
    starts = list_starts(table[column])
    counted = places(starts) < most
    return as_rows(matrix(starts, number(flat(table[column])), counted, 2**31 - 1))


class Proposer:
    def __init__(self, fetched: dict[str, pa.Table], famous: np.ndarray) -> None:
        """`famous` has the keys of the most trusted users."""
        circles, samples = fetched["circles"], fetched["samples"]
        # In order of key, so that a tie falls the same way in any block.
        self.keys = distinct_numbers(
            np.concatenate([circles["user"], flat(circles["contacts"]), flat(samples["sample"]), famous])
        )
        self.number = Index(self.keys)
        self.circle_row = Index(circles["user"].to_numpy())
        self.sample_row = Index(samples["number"].to_numpy())
        self.circles = Rows(
            list_starts(circles["contacts"]),
            self.number(flat(circles["contacts"])),
            flat(circles["kinds"]).astype(np.float32),
        )
        self.links, self.famous = numbers(circles, "links").clip(min=1), self.number(famous)
        self.degrees = np.full(len(self.keys), np.inf, np.float32)
        self.degrees[self.circles.columns] = flat(circles["degrees"])
        self.raters = numbered(samples, "sample", self.number, constants.RATERS)
        self.rarity = np.append(1 / numbers(samples, "raters"), 0)

    def __call__(self, users: pa.Table) -> pa.Table:
        """In: users with their circles and baskets. Adds candidates, sums, near and nearness."""
        contacts, starts = flat(users["contacts"]), list_starts(users["items"])
        known = self.number(contacts) >= 0
        own_starts = np.append(0, np.cumsum(known))[list_starts(users["contacts"])]
        own = Rows(own_starts, self.number(contacts[known]), flat(users["kinds"])[known].astype(np.float32))
        rows = self.sample_row(flat(users["items"]))
        items = matrix(
            starts, rows, self.rarity[rows] * (places(starts) < constants.OWN_ITEMS), len(self.rarity)
        )

        starts = list_starts(users["known"])
        unwanted = np.insert(flat(users["known"]), starts[:-1], users["user"].to_numpy())
        skipped = matrix(
            starts + np.arange(len(starts)), self.number(unwanted), np.ones(len(unwanted)), len(self.keys) + 1
        )
        askers = paths.Askers(own, self.circle_row(contacts[known]), as_rows(items), as_rows(skipped))
        candidates, sums, near = paths.propose(
            askers, self.circles, self.links, self.raters, self.famous, self.degrees
        )
        filled = candidates >= 0
        lists = {
            "candidates": (np.append(0, np.cumsum(filled.sum(1))), self.keys[candidates[filled]]),
            "near": (near.starts, self.keys[near.columns]),
            "nearness": (near.starts, near.values),
        }
        kept = users.drop_columns(["contacts", "kinds", "degrees", "known"]).append_column(
            "sums", packed(sums)
        )
        for name, (starts, values) in lists.items():
            kept = kept.append_column(name, pa.ListArray.from_arrays(starts.astype(np.int32), values))
        return kept
