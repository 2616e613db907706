"""Whole processes, side by side with their rivals."""

import shutil
import sys
from pathlib import Path

from benchmarks.common import DATA, REAL, ROOT, Row, Timing, cliquetrust, real, show, timed
from benchmarks.events import event_settings, last_events
from cliquetrust import open_run
from cliquetrust.commands.sample import Shape, write_sample

EPINIONS_USERS = 22_000
# On the large community ALS is stopped once it has taken this many times as long.
ALS_PATIENCE = 6.2


def rival(name: str, source: Path, work: Path, limit: float = float("inf")) -> Timing:
    return timed(
        [sys.executable, ROOT / "benchmarks/rivals.py", name, source, work / f"rival-{name}"], work, limit
    )


def score(work: Path, name: str, *arguments: object, **settings: object) -> Timing:
    shutil.rmtree(work / name, ignore_errors=True)
    return timed(cliquetrust("score", *arguments, "--output", work / name, **settings), work)


def sample(work: Path, times: float, form: str = "csv") -> Path:
    """The config file of a community so many times Epinions' size."""
    folder = work / f"sample-{times}-{form}"
    if not folder.exists():
        write_sample(str(folder), Shape(int(times * EPINIONS_USERS)), seed=7, form=form)
    return folder / "sample.toml"


def versus(name: str, ours: Timing, theirs: Timing, rival_name: str) -> Row:
    return {
        "": name,
        "cliquetrust": ours,
        rival_name: theirs,
        "times as fast": f"{'over ' * theirs.stopped}{theirs.seconds / ours.seconds:.1f}",
    }


def _with_rivals(name: str, ours: Timing, als: Timing, implicit: Timing) -> Row:
    row = versus(name, ours, als, "Spark ALS")
    return row | {"`implicit`": implicit, "times as fast as it": f"{implicit.seconds / ours.seconds:.2f}"}


def against_als(work: Path) -> None:
    rows = []
    for name in ("Ciao 284k", "Epinions"):
        ours = score(work, name, *real(name))
        theirs = [rival(who, DATA / REAL[name][0], work) for who in ("als", "implicit")]
        rows.append(_with_rivals(name, ours, *theirs))
    timings = open_run(str(work / "Epinions")).manifest["timings"]
    reading, others = (
        sum(timings[stage] for stage in stages) / ours.seconds
        for stages in (["read"], ["similar_items", "fallback"])
    )
    by_rec = score(work, "by-rec", *real("Epinions"), recommend__order="rec")
    rows.append(_with_rivals('Epinions, `order = "rec"`', by_rec, *theirs))
    show("`score` against ALS", rows)
    print(f"\nReading and validating Epinions is {reading:.0%} of its process.")
    print(f"Making `similar_items` and `fallback` is {others:.0%}.")


def against_als_at_scale(work: Path) -> None:
    config = sample(work, 4)
    ours = score(work, "4x", "--config", config)
    reviews = config.parent / "reviews.csv"
    theirs = rival("als", reviews, work, ALS_PATIENCE * ours.seconds), rival("implicit", reviews, work)
    show("`score` against ALS, on more data", [_with_rivals("4 × Epinions", ours, *theirs)])


def small(work: Path) -> None:
    bare = rival("bare", ROOT / "conf/example/reviews.csv", work)
    example = ("--config", ROOT / "conf/example.toml")
    runs = {
        "after `warm`": score(work, "example", *example),
        "with the JVM's defaults": score(
            work, "example", *example, spark__driver__defaultJavaOptions="-Dplain"
        ),
    }
    show(
        "The paper's example",
        [
            {"": name, "cliquetrust": ours, "bare Spark": bare, "ratio": f"{ours.seconds / bare.seconds:.2f}"}
            for name, ours in runs.items()
        ],
    )
    traced = cliquetrust("score", *example, "--output", work / "example", **event_settings(work))
    printed = timed(["env", "NUMBA_DEBUG_CACHE=1", *traced], work).printed
    events, compiled = last_events(work), printed.count("[cache] data saved")
    print(f"\n{events.jobs} Spark jobs, {len(+events.shuffled)} shuffles and {compiled} Numba compilations.")
