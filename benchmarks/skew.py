"""Hubs: whether REC stays exact, and tasks stay even."""

from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd

from benchmarks.common import show
from benchmarks.events import Events, event_settings, last_events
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


def _unevenness(events: Events) -> dict[str, str]:
    """Of the stages that take over 5% of all task time, and the five longest in any case."""
    stages = sorted(events.task_seconds.items(), key=lambda stage: -sum(stage[1]))
    total = sum(sum(tasks) for _, tasks in stages)
    long = [stage for place, stage in enumerate(stages) if place < 5 or sum(stage[1]) > 0.05 * total]

    def worst(skipped: int) -> str:
        ratios = (
            (max(tasks[skipped:]) / max(median(tasks), 0.001), max(tasks[skipped:]), events.tables[stage])
            for stage, tasks in long
            if tasks[skipped:]
        )
        return "{:.1f} ({:.1f} s, in {})".format(*max(ratios))

    # Each core's first task compiles the stage's code.
    return {"slowest task ÷ median": worst(0), "without a stage's first two tasks": worst(2)}


def run(work: Path) -> None:
    data, rows = _skewed(work), []
    for name, settings in {
        "default": {},
        "all distributed": {"limits__driver_rows": 0, "limits__block_users": 20_000},
        '`order = "rec"`': {"recommend__order": "rec"},
    }.items():
        settings |= event_settings(work) | TWELVE_PARTITIONS
        timing, events = score(work, "skewed", *data, **settings), last_events(work)
        # The hubs, and some others.
        error = largest_rec_error(open_run(str(work / "skewed")), data[1], list(range(1, 12)))
        rows.append({"": name, "time": timing, "largest REC error": f"{error:.0e}"} | _unevenness(events))
    show("Skew", rows)
