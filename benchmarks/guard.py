"""The guard against fake accounts, as the community grows."""

from pathlib import Path

import numpy as np

from benchmarks.common import show
from benchmarks.processes import sample
from benchmarks.trials import session
from cliquetrust.evaluation.attack import inject
from cliquetrust.evaluation.evaluate import lists_of
from cliquetrust.evaluation.splits import Trial, splits
from cliquetrust.execution.session import scratch_workspace
from cliquetrust.pipeline.loading import load
from cliquetrust.settings.loading import load_settings


def _attacked(work: Path, times: int) -> dict[str, object]:
    """One fake in ten has a link from a real user."""
    rules = {"evaluate.attack": "push", "evaluate.attack_linked": 0.1, "output.scratch": str(work)}
    settings = load_settings(str(sample(work, times, "parquet")), given=rules)
    with scratch_workspace(settings, session()) as workspace:
        tables = load(settings, workspace, session(), ["reviews", "trust"]).tables
        split = next(splits(tables, settings, workspace))
        attack = inject(Trial.of(split, session().fitted(settings), workspace, 5000), seed=0)
        lists = lists_of(attack.trial.pipeline)
        users = attack.trial.pipeline.profiles.standing().collect().to_pandas().sort_values("user_id")
    fakes, honest = users[-attack.accounts :], users[: -attack.accounts].query("trusters > 0")
    return {
        "× Epinions": times,
        "reach": f"{attack.effect(lists[:0], lists)['reach']:.2%}",
        "standing of trusted users: quartiles": np.quantile(honest.standing, [0.25, 0.5, 0.75]).round(2),
        "mean": f"{honest.standing.mean():.2f}",
        "their mean voice": f"{honest.voice.mean():.2f}",
        "fakes' mean standing": f"{fakes.standing.mean():.3f}",
    }


def run(work: Path) -> None:
    show("A push attack on generated communities", [_attacked(work, times) for times in (1, 10)])
