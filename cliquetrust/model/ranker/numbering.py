"""Items' numbers, and their rows of the catalogue.

The head, the most prominent items, come first and have a row each. The tail's items follow by stratum,
and share their stratum's row. So a list that holds numbers alone still tells what its items are like.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cliquetrust.model.ranker.kernels import bitmaps


@dataclass(frozen=True)
class Numbering:
    head: int
    starts: np.ndarray  # the first number of each stratum, and then the count of all items
    raters: np.ndarray  # of each row, and 0 for no item

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        rows, in_tail = numbers.astype(np.int32), numbers >= self.head
        rows[in_tail] = self.head - 1 + np.searchsorted(self.starts, numbers[in_tail], "right")
        return rows


class Local:
    """Dense numbers, in the same order, for the head and for the tail's items that a block's lists name."""

    def __init__(self, numbering: Numbering, *lists: np.ndarray) -> None:
        self._words = np.zeros(numbering.starts[-1] // 64 + 1, np.uint64)
        for items in (np.arange(numbering.head, dtype=np.int32), *lists):
            bitmaps.mark(self._words, items)
        members, self._before = bitmaps.members(self._words)
        # Each ends with an entry for -1, which is no item.
        self.numbers = np.append(members, np.int32(-1))
        self.rows = numbering.rows(self.numbers)

    def __len__(self) -> int:
        return len(self.numbers) - 1

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        return np.asarray(bitmaps.ranks(self._words, self._before, numbers))


def identified(rows: pa.Table) -> pa.Table:
    """In: rows whose second column is a number, and whose last two are its item and item_id."""
    middle = rows.select(range(2, rows.num_columns - 2))
    named = middle.add_column(0, rows.field(0), rows[0]).add_column(1, "item_id", rows["item_id"])
    return named.append_column("item", pa.array(rows["item"].to_numpy() & ~1))
