"""Large generated communities, scored by spark-submit on a standalone cluster of two workers."""

import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.dataset as ds

from benchmarks.common import ROOT, show, timed
from benchmarks.events import Events, event_settings, last_events
from benchmarks.exactness import largest_rec_error
from benchmarks.processes import EPINIONS_USERS
from cliquetrust import open_run
from cliquetrust.commands.sample import Shape, community
from cliquetrust.model.keys import scrambled

SIZES = (10, 50)
PORT = 7177
FILE_ROWS = 2_000_000
LETTERS = np.frombuffer(b"0123456789ABCDEFGHJKMNPQRSTVWXYZ", np.uint8)
ID_LETTERS = 12
ID_SALTS = {"user_id": 1 << 40, "truster": 1 << 40, "trustee": 1 << 40, "item_id": 2 << 40}
# The tables that queries write, by the part of the job that they serve.
PARTS = {
    "Reading and cleaning": ("read", "statistics", "ratings", "stated_links", "links", "categories", "roles"),
    "REP, cliques and TRUST": ("reputation", "edges", "clique_search", "clique_count", "cliques", "trust"),
    "Standing": ("standing",),
    "Profiles": ("item_deviations", "damping", "item_biases", "user_biases", "users", "item_sums", "items"),
    "Item neighbours": ("likes", "timeline", "similarity", "numbers", "baskets", "samples", "neighbours"),
    "Contacts and the low-rank model": ("degrees", "hubs", "closest_contacts", "contacts", "model", "eras"),
    "Learning the weights": ("learned_from", "training_model", "learned"),
    "Candidates": ("candidates",),
    "REC and lists": ("rec", "blended", "short_lists", "more_candidates", "recommendations"),
    "Similar items and the fallback": ("similar_items", "fallback"),
}


def _costs(events: Events, rows: int) -> dict[str, str]:
    part_of = {table: part for part, tables in PARTS.items() for table in tables}
    seconds, shuffled = Counter(dict.fromkeys(PARTS, 0.0)), Counter()
    for stage, table in events.tables.items():
        part = part_of.get(table, "Gates and counts")
        seconds[part] += sum(events.task_seconds[stage])
        shuffled[part] += events.shuffled[stage]
    return {part: f"{1e6 * seconds[part] / rows:.1f} µs, {shuffled[part] / rows:,.0f} B" for part in seconds}


def _as_text(ids: pa.Array, salt: int) -> pa.Array:
    """Like a shop's: twelve letters and digits, in no order."""
    letters = LETTERS[scrambled(ids.to_numpy(), salt)[:, None] >> 5 * np.arange(ID_LETTERS) & 31]
    return pa.array(letters.view(f"S{ID_LETTERS}").ravel()).cast(pa.string())


def generated(work: Path, times: int) -> Path:
    """A folder with `reviews` and `trust` as Parquet files, so many times Epinions' size."""
    folder = work / f"community-{times}"
    if folder.exists():
        return folder
    for name, table in zip(
        ("reviews", "trust"), community(Shape(times * EPINIONS_USERS), seed=7), strict=True
    ):
        for number, batch in enumerate(table.to_batches(FILE_ROWS)):
            texts = {
                key: _as_text(batch[key], ID_SALTS[key]) for key in ID_SALTS if key in table.column_names
            }
            rows = pa.table(dict(zip(batch.schema.names, batch.columns, strict=True)) | texts)
            named = {
                "basename_template": f"{number}-{{i}}.parquet",
                "existing_data_behavior": "overwrite_or_ignore",
            }
            ds.write_dataset(rows, folder / name, format="parquet", min_rows_per_group=1 << 18, **named)
    return folder


@contextmanager
def _cluster(work: Path) -> Iterator[Counter[str]]:
    """Gives the peak memory of any one of its processes, in bytes by program."""
    cluster = psutil.Popen([ROOT / "scripts/cluster", work / "cluster", str(PORT)], stdout=subprocess.PIPE)
    cluster.stdout.readline()  # once the workers have registered
    peaks, ended = Counter[str](), threading.Event()

    def watch() -> None:
        while not ended.wait(1):
            for process in cluster.children(recursive=True):
                with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError, IndexError):
                    # The kernel's own high-water mark misses no peak between two looks.
                    peak = Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]
                    peaks[process.name()] = max(peaks[process.name()], int(peak) << 10)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peaks
    finally:
        ended.set()
        cluster.terminate()
        cluster.wait()


def _scored(work: Path, times: int) -> dict[str, object]:
    data, output = generated(work, times), work / f"on-cluster-{times}"
    settings = {key.replace("__", "."): value for key, value in event_settings(work).items()} | {
        "spark.pyspark.python": sys.executable,
        "spark.executorEnv.PYTHONPATH": ROOT,
        "spark.executor.memory": "2g",
        "spark.executor.extraJavaOptions": "-XX:+UseSerialGC",  # each has one core
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
    }
    submit = [Path(sys.executable).with_name("spark-submit"), f"--master=spark://127.0.0.1:{PORT}"]
    submit += [f"--conf={key}={value}" for key, value in settings.items()]
    job = [
        ROOT / "jobs/score.py",
        "--reviews",
        data / "reviews",
        "--trust",
        data / "trust",
        "--output",
        output,
    ]
    with _cluster(work) as peaks:
        timing = timed([*submit, *job], work)
    run = open_run(str(output))
    counts = run.manifest["counts"]
    events, rows = last_events(work), counts["reviews"] + counts["links"]
    users = run.dataset("reputation").head(20)["user_id"].to_pylist()
    return {
        **{name: f"{counts[name]:,}" for name in ("reviews", "links", "users", "items")},
        "seconds": round(timing.seconds),
        "driver, GB": f"{timing.gigabytes:.2f}",
        "a Python worker, GB": f"{peaks['python'] / 2**30:.2f}",
        "shuffle bytes a row": f"{events.shuffled.total() / rows:,.0f}",
        "largest REC error": f"{largest_rec_error(run, data / 'reviews', users):.0e}",
        **_costs(events, rows),
    }


def run(work: Path) -> None:
    runs = {f"{times} × Epinions": _scored(work, times) for times in SIZES}
    figures = next(iter(runs.values()))
    show(
        "On a standalone cluster",
        [{"": key} | {size: run[key] for size, run in runs.items()} for key in figures],
    )
