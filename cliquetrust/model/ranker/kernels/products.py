"""Products of sparse rows. Both are several times faster here than SciPy's, and free the GIL."""

import numpy as np

from cliquetrust.execution.jit import at, kernel
from cliquetrust.model.ranker.kernels.sparse import Rows, keep_best


@kernel
def times_dense(rows: Rows, dense: np.ndarray, out: np.ndarray) -> np.ndarray:
    """Add `rows @ dense` to `out`, in the precision of `out`."""
    for row in range(len(out)):
        total, first, stop = out[row], rows.starts[row], rows.starts[row + 1]
        rest = stop - (stop - first) % 4
        for entry in range(first, rest, 4):  # four rows are fetched from memory as soon as one
            w, x, y, z = (
                rows.values[entry],
                rows.values[entry + 1],
                rows.values[entry + 2],
                rows.values[entry + 3],
            )
            a, b = dense[rows.columns[entry]], dense[rows.columns[entry + 1]]
            c, d = dense[rows.columns[entry + 2]], dense[rows.columns[entry + 3]]
            for column in range(len(total)):
                total[column] = total[column] + w * a[column] + x * b[column] + y * c[column] + z * d[column]
        for entry in range(rest, stop):
            value, other = rows.values[entry], dense[rows.columns[entry]]
            for column in range(len(total)):
                total[column] += value * other[column]
    return out


@kernel
def best_of_product(left: Rows, right: Rows, width: int, skipped: np.ndarray, lengths: np.ndarray) -> Rows:
    """The `lengths` largest entries of each row of `left @ right`, less one column. Values are positive."""
    starts, sums = np.zeros(len(lengths) + 1, np.int64), np.zeros(width, np.float32)
    columns, values = np.empty(lengths.sum(), np.int32), np.empty(lengths.sum(), np.float32)
    touched, found = np.empty(width + 1, np.int32), np.empty(width, np.float32)
    for row in range(len(lengths)):
        count = 0
        for entry in range(left.starts[row], left.starts[row + 1]):
            source, weight = left.columns[entry], left.values[entry]
            for place in range(right.starts[source], right.starts[source + 1]):
                column = at(right.columns[at(place)])
                touched[at(count)] = column
                count += sums[column] == 0
                sums[column] += weight * right.values[at(place)]
        others = 0
        for place in range(count):
            item = touched[at(place)]
            touched[at(others)], found[at(others)], sums[at(item)] = item, sums[at(item)], 0
            others += item != skipped[row]
        starts[row + 1] = starts[row] + keep_best(touched, found, others, lengths[row])
        for place in range(starts[row + 1] - starts[row]):
            columns[starts[row] + place], values[starts[row] + place] = touched[place], found[place]
    return Rows(starts, columns[: starts[-1]], values[: starts[-1]])


@kernel
def best_in_order(rows: Rows, lengths: np.ndarray) -> Rows:
    """The `lengths` largest entries of each row, largest first. The rows are left in another order."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    columns, values = np.empty(lengths.sum(), np.int32), np.empty(lengths.sum(), np.float32)
    for row, length in enumerate(lengths):
        first, count = rows.starts[row], rows.starts[row + 1] - rows.starts[row]
        starts[row + 1] = starts[row] + length
        own_columns, own_values = rows.columns[first:], rows.values[first:]
        keep_best(own_columns, own_values, count, length)
        for place in range(length - 1, -1, -1):
            keep_best(own_columns, own_values, place + 1, place)
            columns[starts[row] + place], values[starts[row] + place] = own_columns[place], own_values[place]
    return Rows(starts, columns, values)
