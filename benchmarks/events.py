"""Jobs, shuffles and task times, from Spark's event log."""

import json
import re
import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path


@dataclass
class Events:
    jobs: int = 0
    shuffled: Counter[int] = field(default_factory=Counter)  # bytes, by Spark stage
    task_seconds: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    tables: dict[int, str] = field(default_factory=dict)  # what each Spark stage's query writes


def event_settings(work: Path) -> dict[str, object]:
    """For the next run, whose log `last_events` then reads."""
    folder = work / "events"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    log = {"enabled": "true", "dir": folder, "compress": "false", "rolling__enabled": "false"}
    return {f"spark__eventLog__{key}": value for key, value in log.items()}


def last_events(work: Path) -> Events:
    events, queries = Events(), {}
    for event in map(json.loads, next(work.glob("events/[!.]*")).open()):
        if event["Event"].endswith("SQLExecutionStart"):
            written = re.search(r"Arguments: file:\S*/(?:\d+-)?(\w+), ", event["physicalPlanDescription"])
            queries[str(event["executionId"])] = written[1] if written else ""
        elif event["Event"] == "SparkListenerJobStart":
            events.jobs += 1
            name = queries.get(event["Properties"].get("spark.sql.execution.id"), "")
            events.tables |= dict.fromkeys(event["Stage IDs"], name)
        elif event["Event"] == "SparkListenerTaskEnd" and (metrics := event.get("Task Metrics")):
            events.shuffled[event["Stage ID"]] += metrics["Shuffle Write Metrics"]["Shuffle Bytes Written"]
            events.task_seconds[event["Stage ID"]].append(metrics["Executor Run Time"] / 1000)
    return events
