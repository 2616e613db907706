"""Items' numbers, and their rows of the catalogue.

The head, the most prominent items, come first and have a row each. The tail's items follow by stratum,
and share their stratum's row. So a list that holds numbers alone still tells what its items are like.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cliquetrust.model.keys import Index


@dataclass(frozen=True)
class Numbering:
    head: int
    starts: np.ndarray  # the first number of each stratum
    raters: np.ndarray  # of each row, and 0 for no item

    def rows(self, numbers: np.ndarray) -> np.ndarray:
        rows, in_tail = numbers.astype(np.int32), numbers >= self.head
        rows[in_tail] = self.head - 1 + np.searchsorted(self.starts, numbers[in_tail], "right")
        return rows


class Local:
    """Dense numbers, in the same order, for the head and for the tail's items that a block's lists name."""

    def __init__(self, numbering: Numbering, *lists: np.ndarray) -> None:
        self._head = numbering.head
        named = np.sort(np.concatenate([items[items >= self._head] for items in lists]))
        tail = named[np.diff(named, prepend=-1) > 0]
        self._place = Index(tail)
        # Each ends with an entry for -1, which is no item.
        self.numbers = np.concatenate([np.arange(self._head), tail, [-1]], dtype=np.int32)
        self.rows = numbering.rows(self.numbers)

    def __len__(self) -> int:
        return len(self.numbers) - 1

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        local, in_tail = numbers.astype(np.int32), numbers >= self._head
        places = self._place(numbers[in_tail])
        local[in_tail] = np.where(places < 0, -1, places + self._head)
        return local


def identified(rows: pa.Table) -> pa.Table:
    """In: rows whose second column is a number, and whose last two are its item and item_id."""
    middle = rows.select(range(2, rows.num_columns - 2))
    named = middle.add_column(0, rows.field(0), rows[0]).add_column(1, "item_id", rows["item_id"])
    return named.append_column("item", pa.array(rows["item"].to_numpy() & ~1))
