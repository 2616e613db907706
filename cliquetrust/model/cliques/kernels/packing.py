"""Deal subproblems out to partitions by estimated cost."""

import numpy as np

# Below this many later neighbours a subproblem is too small to hold anything up.
SPLIT_WIDTH = 32


def pack(widths: np.ndarray, partitions: int, split: bool) -> tuple[np.ndarray, np.ndarray]:
    """Tasks for roots with these numbers of later neighbours, dearest first, and each one's partition.

    Cost grows exponentially with width, so width orders the tasks, and a wide root is split into
    twice as many shares for every six more neighbours.
    """
    roots = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths)]
    doublings = np.clip((widths[roots] - SPLIT_WIDTH) // 6, 0, 20) * split
    shares = np.minimum(2**doublings, partitions)
    owner = np.repeat(np.arange(len(roots)), shares)
    share = np.arange(len(owner)) - (np.cumsum(shares) - shares)[owner]
    turn, seat = np.divmod(np.arange(len(owner)), partitions)
    tasks = np.column_stack([roots[owner], share, shares[owner]]).astype(np.int64)
    # Dealing back and forth keeps the dearest task of every round from going to one partition.
    return tasks, np.where(turn % 2, partitions - 1 - seat, seat)
