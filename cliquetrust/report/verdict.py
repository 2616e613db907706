"""Is tonight good? A run's standing in its folder, and its figures beside those of the runs before it."""

from typing import Any

from cliquetrust.runs.store import Run, Store

RUNS_SHOWN = 30


def figures(run: Run) -> dict[str, float | None]:
    manifest = run.manifest
    counts, validation = manifest.get("counts", {}), (manifest.get("ranker") or {}).get("validation", {})
    return {
        "validation NDCG": validation.get("ndcg"),
        "list places that are new": (manifest.get("drift") or {}).get("list_turnover"),
        **{name.replace("_", " "): count for name, count in counts.items()},
    }


def _standing(store: Store, run: Run) -> tuple[str, str]:
    """A colour's name, and words."""
    current, status = store.current_id(), run.manifest["status"]
    serving = f"Run {current} is current." if current else "No run is current."
    if run.id in store.history.last().rejected:
        return "bad", f"Rolled back. {serving}"
    if run.is_held:
        return "bad", f"Held back by a gate. {serving}"
    passed = "Promoted by an operator" if status == "promoted" else "Passed"
    count = len(run.manifest["warnings"])
    warned = {0: "", 1: ", with 1 warning"}.get(count, f", with {count} warnings")
    return (
        "wary" if count else "good",
        f"{passed}{warned}. {'It is current.' if current == run.id else serving}",
    )


def verdict(store: Store, run: Run, finished: list[Run]) -> dict[str, Any]:
    scored = [each for each in finished if each.manifest["command"] == "score" and each.place <= run.place]
    against = (run.manifest.get("drift") or {}).get("against")
    earlier = next((figures(each) for each in scored if each.id == against), {})
    colour, words = _standing(store, run)
    return {
        "colour": colour,
        "words": words,
        "against": against,
        "figures": [
            (name, value, earlier.get(name)) for name, value in figures(run).items() if value is not None
        ],
        "runs": scored[-RUNS_SHOWN:] if run.manifest["command"] == "score" else [],
    }
