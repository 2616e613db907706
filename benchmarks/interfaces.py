"""The same work through spark-submit and through the Python API."""

import json
import shutil
import sys
from pathlib import Path

from benchmarks.common import DATA, REAL, ROOT, show, timed
from benchmarks.processes import versus

SUBMIT = [
    Path(sys.executable).with_name("spark-submit"),
    "--master=local[2]",
    "--driver-memory=4g",
    "--conf=spark.driver.host=127.0.0.1",
    "--conf=spark.ui.enabled=false",
]
# Each input's files, and what a spark-submit job on it is compared with.
INPUTS = {
    "The paper's example": ([ROOT / f"conf/example/{name}.csv" for name in ("reviews", "trust")], "bare"),
    "Ciao 284k": ([DATA / file for file in REAL["Ciao 284k"]], "als"),
    "Epinions": ([DATA / file for file in REAL["Epinions"]], "als"),
}


def _properties(work: Path) -> Path:
    """The shipped file, for this environment."""
    shipped = (ROOT / "conf/local.conf").read_text()
    (work / "local.conf").write_text(shipped.replace(".venv/", f"{sys.prefix}/"))
    return work / "local.conf"


def submit(work: Path) -> None:
    rows = []
    for name, ((reviews, trust), rival) in INPUTS.items():
        data = ["--reviews", reviews, "--trust", trust, "--output", work / "submitted"]
        theirs = timed([*SUBMIT, ROOT / "benchmarks/rivals.py", rival, reviews, work / "rival"], work)
        for how, flags in {
            "": [],
            ", with `conf/local.conf`": [f"--properties-file={_properties(work)}"],
        }.items():
            shutil.rmtree(work / "submitted", ignore_errors=True)
            ours = timed([*SUBMIT, *flags, ROOT / "jobs/score.py", *data], work)
            rows.append(versus(f"{name}, against {rival}{how}", ours, theirs, "rival"))
    show("Through spark-submit", rows)


def _calls(who: str, files: list[Path], work: Path) -> dict[str, float]:
    timed([sys.executable, "-m", "benchmarks.api_calls", who, *files, work / "api"], work)
    return json.loads((work / "api/seconds.json").read_text())


def api(work: Path) -> None:
    rows = {}
    for name in ("The paper's example", "Epinions"):
        ours, theirs = (_calls(who, INPUTS[name][0], work) for who in ("cliquetrust", "als"))
        for call, seconds in ours.items():
            against = f" against {theirs[call]:.1f} s" if call in theirs else ""
            rows.setdefault(call, {"": f"`{call}`"})[name] = f"{seconds:.1f} s{against}"
    show("The Python API, against ALS's", list(rows.values()))
