"""Hubs: whether REC stays exact, and tasks stay even."""

from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.common import show
from benchmarks.events import event_settings, last_events
from benchmarks.exactness import largest_rec_error
from benchmarks.processes import score
from cliquetrust import open_run
from cliquetrust.commands.sample import Shape, community

# The slower of two tasks can never take three times their median.
TWELVE_PARTITIONS = {
    "spark__sql__shuffle__partitions": 12,
    "spark__default__parallelism": 12,
    "spark__sql__adaptive__coalescePartitions__enabled": "false",
}


def _skewed(work: Path) -> list[object]:
    """User 1 has 100,000 trusters and 10,000 reviews, user 2 trusts 50,000, and half of all rate item 0."""
    users, random = 110_000, np.random.default_rng(0)
    reviews, trust = (table.to_pandas() for table in community(Shape(users, 5, 3, 2), seed=3))
    added = pd.DataFrame(
        {
            "user_id": [1] * 10_000 + list(range(1, users, 2)),
            "item_id": [*range(1, 10_001)] + [0] * (users // 2),
        }
    )
    added = added.assign(rating=random.integers(3, 6, len(added)), helpfulness=4)
    reviews = pd.concat([reviews, added]).drop_duplicates(["user_id", "item_id"])
    hubs = pd.DataFrame(
        {"truster": [*range(3, 100_003)] + [2] * 50_000, "trustee": [1] * 100_000 + [*range(3, 50_003)]}
    )
    reviews.to_parquet(work / "skewed-reviews.parquet")
    pd.concat([trust, hubs]).to_parquet(work / "skewed-trust.parquet")
    return ["--reviews", work / "skewed-reviews.parquet", "--trust", work / "skewed-trust.parquet"]


def run(work: Path) -> None:
    data, rows = _skewed(work), []
    for name, settings in {
        "default": {},
        "all distributed": {"limits__driver_rows": 0, "limits__block_users": 20_000},
        '`order = "rec"`': {"recommend__order": "rec"},
    }.items():
        settings |= event_settings(work) | TWELVE_PARTITIONS
        timing, events = score(work, "skewed", *data, **settings), last_events(work)
        total = sum(map(sum, events.task_seconds.values()))
        # The hubs, and some others.
        error = largest_rec_error(open_run(str(work / "skewed")), data[1], list(range(1, 12)))
        ratios = [
            (max(tasks) / max(median(tasks), 0.001), max(tasks), events.tables[stage])
            for stage, tasks in events.task_seconds.items()
            if sum(tasks) > 0.01 * total
        ]
        rows.append(
            {
                "": name,
                "time": timing,
                "largest REC error": f"{error:.0e}",
                "slowest task ÷ median, in stages over 1% of task time": "{:.1f} ({:.1f} s, in {})".format(
                    *max(ratios)
                ),
            }
        )
    show("Skew", rows)
