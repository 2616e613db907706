"""How time and shuffle grow with the number of blocks."""

from pathlib import Path

from benchmarks.common import Row, real, show
from benchmarks.events import event_settings, last_events
from benchmarks.processes import EPINIONS_USERS, sample, score
from cliquetrust import open_run

DRIVER = {"spark__driver__memory": "6g"}


def _in_blocks(work: Path, data: list[object], users: int, count: int) -> str:
    limits = {"limits__driver_rows": 0, "limits__block_users": users // count + 1}
    timing = score(work, "blocks", *data, **limits, **DRIVER, **event_settings(work))
    counts = open_run(str(work / "blocks")).manifest["counts"]
    each = last_events(work).shuffled.total() / (counts["reviews"] + counts["links"])
    return f"{timing.seconds:.0f} s, {each:,.0f} B"


def _by_blocks(work: Path, name: str, data: list[object], users: int, *counts: int) -> Row:
    return {"": name} | {f"{count:,} blocks": _in_blocks(work, data, users, count) for count in counts}


def run(work: Path) -> None:
    """Users in few and in many blocks, all distributed."""
    rows = [_by_blocks(work, "Epinions", real("Epinions"), EPINIONS_USERS, 2, 256)]
    for times in (1, 10):
        data = ["--config", sample(work, times, "parquet")]
        rows.append(_by_blocks(work, f"{times} × Epinions", data, times * EPINIONS_USERS, 256, 1024))
    show("Time, and shuffle bytes for each review or link", rows)
