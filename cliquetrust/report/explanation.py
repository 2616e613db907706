"""Why an item is, or is not, in a user's list: from a published run alone, with no Spark."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.errors import InputError
from cliquetrust.model.ranker.names import PART_COLUMNS, SIGNALS
from cliquetrust.report.lookups import first_row, known_item, unknown_user, user_list, with_names
from cliquetrust.runs.store import Run

RATERS_SHOWN = 12
CLIQUES_SHOWN = 3
CANDIDATE_TABLES = ("private/candidates", "private/more_candidates")
TRUST_PARTS = ("from_reliability", "from_reputation", "from_clique")


def explain(run: Run, user: str, item: str) -> dict[str, Any]:
    """The raters' parts add up to `rec`, and the signals to `score`."""
    if unknown := unknown_user(run, user):
        raise InputError(unknown)
    listed, (about,) = user_list(run, user), with_names(run, [known_item(run, item)])
    own = first_row(run, "private/preferences", user_id=user) or {}
    model = {
        name: usual if own.get(name) is None else own[name]
        for name, usual in run.manifest["settings"]["model"].items()
    }

    reviews = run.lookup("private/ratings", item_id=item).select(["user_id", "rating"])
    is_own = pc.equal(reviews["user_id"].cast(pa.string()), user)
    raters = _weighed(run, user, reviews.filter(pc.invert(is_own)), model["alpha"], model["delta"])
    means = {
        name: float(raters[weight].to_numpy() @ raters["rating"].to_numpy() / total)
        if (total := pc.sum(raters[weight]).as_py())
        else None
        for name, weight in (("rec", "trust"), ("guarded_rec", "guarded_trust"))
    }
    shown, rest = raters.slice(0, RATERS_SHOWN).to_pylist(), raters.slice(RATERS_SHOWN)
    others = {column: pc.sum(rest[column]).as_py() or 0.0 for column in ("trust", *TRUST_PARTS, "part")}
    mean_rating = (
        float(rest["trust"].to_numpy() @ rest["rating"].to_numpy() / others["trust"])
        if others["trust"]
        else None
    )

    found = (first_row(run, table, user_id=user, item_id=item) for table in CANDIDATE_TABLES)
    candidate = next(filter(None, found), {})
    signals = {
        signal: candidate[column]
        for signal, column in zip(SIGNALS, PART_COLUMNS, strict=True)
        if column in candidate
    }
    place = next((row for row in listed if row["item_id"] == about["item_id"]), None)
    by_rec = run.manifest["settings"]["recommend"]["order"] == "rec"
    score = means["rec"] if by_rec else sum(signals.values()) if signals else None
    mates = [rater["user_id"] for rater in shown if rater["in_clique"]]
    why = {
        "user_id": user,
        "item_id": item,
        "name": about.get("name"),
        "listed": place is not None,
        "rank": place and place["rank"],
        "score": score,
        **means,
        **model,
    }
    why["status"], why["verdict"] = _verdict(run, why, about, place, listed, bool(pc.any(is_own).as_py()))
    return why | {
        "raters": shown,
        "other_raters": {"count": len(rest), "rating": mean_rating, **others},
        "shared_cliques": _shared_cliques(run, user, mates),
        "shared_groups": _shared_groups(run, user, mates),
        "signals": signals,
        "own_items": with_names(
            run,
            [
                {"item_id": source, "part": share * signals["similar"]}
                for source, share in zip(
                    candidate.get("sources", ()), candidate.get("source_shares", ()), strict=True
                )
            ],
        ),
    }


def _weighed(run: Run, user: str, reviews: pa.Table, alpha: float, delta: float) -> pa.Table:
    """Each rater's trust and its parts, the user's contacts first and then the most trusted."""
    people = run.lookup("private/users", user_id=reviews["user_id"].to_pylist()).select(
        ["user_id", "reputation", "standing"]
    )
    links = run.lookup("trust", truster=user).select(["trustee", "reliability", "in_clique"])
    rows = reviews.join(people, "user_id").join(links, "user_id", "trustee")
    in_clique = rows["in_clique"].fill_null(False).to_numpy()
    reliability = alpha * rows["reliability"].fill_null(0).to_numpy()
    reputation = (1 - alpha) * rows["reputation"].to_numpy()
    trust = np.minimum(1, reliability + reputation + delta * in_clique)
    # Runs from before the learned ranker gave guarded trust to a mate whom the user had not chosen.
    any_mate = run.manifest["settings"]["cliques"]["links"] == "mutual" or "ranker" not in run.manifest
    is_chosen = any_mate | (rows["reliability"].fill_null(0).to_numpy() > 0)
    columns = {
        "user_id": rows["user_id"],
        "rating": rows["rating"],
        "is_contact": rows["reliability"].is_valid(),
        "in_clique": in_clique,
        "standing": rows["standing"],
        "trust": trust,
        "guarded_trust": np.minimum(
            1, reliability + reputation * rows["standing"].to_numpy() + delta * (in_clique & is_chosen)
        ),
        "from_reliability": reliability,
        "from_reputation": reputation,
        "from_clique": np.where(in_clique, trust - reliability - reputation, 0),  # what the cap leaves of Δ
        "part": trust * rows["rating"].to_numpy() / (trust.sum() or 1),
    }
    return pa.table(columns).sort_by(
        [("is_contact", "descending"), ("trust", "descending"), ("user_id", "ascending")]
    )


def _verdict(
    run: Run,
    why: dict[str, Any],
    item: dict[str, Any],
    place: dict[str, Any] | None,
    listed: list[dict[str, Any]],
    seen: bool,
) -> tuple[str, str]:
    rules = run.manifest["settings"]["recommend"]
    tested = "rec" if rules["order"] == "rec" else "guarded_rec"
    if place:
        return "listed", f"number {place['rank']} in their list: {place['reason']}."
    if run.has("private/audience") and not first_row(run, "private/audience", user_id=why["user_id"]):
        return "not_asked", "not listed, because the run's `users` input leaves this user out."
    if seen and rules["exclude_seen"]:
        return "seen", "not listed, because they have already reviewed it."
    if item["is_blocked"]:
        return "blocked", "not listed, because it is blocked."
    if first_row(run, "private/hidden", user_id=why["user_id"], item_id=why["item_id"]):
        return "blocked", "not listed, because it is blocked for this user."
    if not item.get("is_available", True):
        return "unavailable", "not listed, because the item table says that it is unavailable."
    if not item["listable"]:
        return "category", "not listed, because it is in none of recommend.categories."
    if why[tested] is None:
        return "no_trust", "not listed, because nobody whom they trust at all has rated it."
    if round(why[tested], 9) <= round(why["threshold"], 9):
        return (
            "under_threshold",
            f"not listed, because its {tested}, {why[tested]:.3f}, "
            f"is not above the threshold ξ = {why['threshold']:g}.",
        )
    if (cap := rules.get("max_per_category")) and _is_crowded_out(run, item, listed, cap):
        return (
            "category_full",
            f"eligible, but their list already has {cap} of its category (recommend.max_per_category).",
        )
    if why["score"] is None or not listed:
        return (
            "outranked",
            "eligible, but outranked: its signals were too weak to make it one of their candidates.",
        )
    return (
        "outranked",
        f"eligible, but outranked: it scores {why['score']:.3f}, "
        f"and the last listed item {listed[-1]['score']:.3f}.",
    )


def _is_crowded_out(run: Run, item: dict[str, Any], listed: list[dict[str, Any]], cap: int) -> bool:
    others = run.lookup("private/items", item_id=[row["item_id"] for row in listed])["categories"]
    labels = pc.list_flatten(others).to_pylist()
    return any(labels.count(label) >= cap for label in item["categories"] or ())


def _shared_cliques(run: Run, user: str, mates: list[Any]) -> list[dict[str, Any]]:
    """The first few cliques that hold the user and one of these mates."""
    if not mates or not run.has("cliques"):
        return []
    cliques, found = run.dataset("cliques"), list[dict[str, Any]]()
    ids = cliques.schema.field("administrator").type
    for batch in cliques.to_batches():
        for wanted in (pa.array([user]).cast(ids), pa.array(mates, ids)):
            members = batch["members"]
            batch = batch.take(
                pc.list_parent_indices(members).filter(pc.is_in(members.flatten(), wanted)).unique()
            )
        found += batch.sort_by([("size", "descending")]).slice(0, CLIQUES_SHOWN).to_pylist()
        if len(found) >= CLIQUES_SHOWN:
            break
    return found[:CLIQUES_SHOWN]


def _shared_groups(run: Run, user: str, mates: list[Any]) -> list[str]:
    if not mates or not run.has("private/groups"):
        return []
    own, theirs = (
        set(run.lookup("private/groups", user_id=ids)["group_id"].to_pylist()) for ids in (user, mates)
    )
    return sorted(own & theirs)
