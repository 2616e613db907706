"""`score` against ALS on inputs of other proportions, formats and ids."""

from pathlib import Path
from uuid import NAMESPACE_OID, uuid5

import pandas as pd

from benchmarks.common import DATA, show
from benchmarks.processes import EPINIONS_USERS, rival, score, versus
from benchmarks.trials import FILES, PUBLISHED
from cliquetrust.commands.sample import Shape, community

# The proportions, the file format, and whether ids are long text.
INPUTS = {
    "1,000 users": (Shape(1000), "csv", False),
    "Epinions' size, Parquet with integer ids": (Shape(EPINIONS_USERS), "parquet", False),
    "Epinions' size, CSV with 36-character ids": (Shape(EPINIONS_USERS), "csv", True),
    "300,000 users with 3 reviews each": (Shape(300_000, 3, 2, 0.5), "csv", False),
    "6,000 users with 165 reviews each, of 3,600 items": (Shape(6000, 165, 16, 0.6), "csv", False),
    "10,000 users with 150 links each": (Shape(10_000, 20, 150, 5), "csv", False),
}
ID_COLUMNS = ("user_id", "item_id", "truster", "trustee")
# ALS is stopped once it has taken this many times as long.
PATIENCE = 3.05


def _with_text_ids(table: pd.DataFrame) -> pd.DataFrame:
    for column in table.columns.intersection(ID_COLUMNS):
        names = {number: str(uuid5(NAMESPACE_OID, str(number))) for number in table[column].unique()}
        table[column] = table[column].map(names)
    return table


def written(folder: Path, name: str, seed: int) -> list[object]:
    """The arguments that name an input. Beside it is als.csv, with the integer ids that ALS needs."""
    shape, form, has_text_ids = INPUTS[name]
    reviews, trust = (table.to_pandas() for table in community(shape, seed))
    reviews.to_csv(folder / "als.csv", index=False)
    for role, table in {"reviews": reviews, "trust": trust}.items():
        rows = _with_text_ids(table) if has_text_ids else table
        getattr(rows, f"to_{form}")(folder / f"{role}.{form}", index=False)
    return ["--reviews", folder / f"reviews.{form}", "--trust", folder / f"trust.{form}"]


def _published(folder: Path, name: str) -> list[object]:
    """As `written`. ALS takes each interaction for a rating of 1."""
    reviews, trust = (DATA / file for file in FILES[name])
    padded = pd.read_csv(reviews).iloc[:, :2].assign(category=0, rating=1, helpfulness=0, timestamp=0)
    padded.to_csv(folder / "als.csv", index=False)
    return ["--reviews", reviews, "--trust", trust]


def run(work: Path) -> None:
    rows = []
    for seed, name in enumerate([*INPUTS, *PUBLISHED], 100):
        data = _published(work, name) if name in PUBLISHED else written(work, name, seed)
        ours = score(work, f"shape-{seed}", *data)
        rows.append(versus(name, ours, rival("als", work / "als.csv", work, PATIENCE * ours.seconds), "ALS"))
    show("`score` on other inputs", rows)
