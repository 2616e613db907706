"""The other commands, beside `score` on the same data."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import DATA, REAL, Timing, cliquetrust, real, show, timed
from benchmarks.processes import sample, score
from cliquetrust import open_run

PAIRS = 1_000_000


def _pairs(work: Path) -> Path:
    """Users and items of Epinions, each drawn as often as it has reviews."""
    reviews, random = pd.read_csv(DATA / REAL["Epinions"][0]), np.random.default_rng(0)
    users, items = (random.choice(reviews.iloc[:, column], PAIRS) for column in (0, 1))
    pd.DataFrame({"user_id": users, "item_id": items}).to_csv(work / "pairs.csv", index=False)
    return work / "pairs.csv"


def _lookups(output: Path, work: Path) -> dict[str, Timing]:
    first = open_run(str(output)).dataset("recommendations").head(1).to_pylist()[0]
    user, item = ("--user", first["user_id"]), ("--item", first["item_id"])
    calls = {
        "`show --user`": ("show", *user),
        "`show --item`": ("show", *item),
        "`explain`": ("explain", *user, *item),
        "`report`": ("report",),
    }
    return {name: timed(cliquetrust(*call, "--output", output), work) for name, call in calls.items()}


def _show(title: str, usual: Timing, runs: dict[str, Timing]) -> None:
    rows = [
        {"": name, "time": run, "× `score`": f"{run.seconds / usual.seconds:.2f}"}
        for name, run in ({"`score`": usual} | runs).items()
    ]
    show(title, rows)


def on_epinions(work: Path) -> None:
    data, output = real("Epinions"), ("--output", work / "commands")
    usual = score(work, "commands", *data)
    no_als = "[popular,trending,biases,user_knn]"
    commands = {
        "`predict`, a million pairs": cliquetrust("predict", *data, "--pairs", _pairs(work), *output),
        "`graph`": cliquetrust("graph", *data, *output),
        "`evaluate` without ALS": cliquetrust("evaluate", *data, *output, evaluate__baselines=no_als),
        "`tune`, 30 trials": cliquetrust("tune", *data, "--output", work / "tuned.toml"),
        "`check`": cliquetrust("check", *data),
    }
    runs = {name: timed(command, work) for name, command in commands.items()}
    _show("Commands on Epinions", usual, runs | _lookups(work / "commands", work))


def lookups(work: Path) -> None:
    usual = score(work, "10x", "--config", sample(work, 10, "parquet"), spark__driver__memory="6g")
    _show("Reading a run of 10 × Epinions", usual, _lookups(work / "10x", work))
