"""What the inputs say of each other: mismatched ids are an error, and likely mistakes a warning."""

from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from cliquetrust.errors import InputError
from cliquetrust.execution.workspace import Table
from cliquetrust.inputs.columns import plain
from cliquetrust.inputs.plausibility import FEW_MUTUAL
from cliquetrust.inputs.read import Inputs
from cliquetrust.model.roles import ROLES
from cliquetrust.pipeline import Pipeline

HANDFUL = 20
SIDE_IDS = [(name, "user_id") for name in ("preferences", "groups", "users", "pairs", "blocked")]
SIDE_IDS += [(name, "item_id") for name in ("blocked", "items")]
# Smaller numbers are periods or ranks, not seconds since 1970.
FIRST_DATE = 1e8


def dropped_rows(inputs: Inputs, pipeline: Pipeline) -> dict[str, dict[str, int]]:
    """For each input, how many rows were left out and why."""
    dropped = {name: dict(account.skipped + account.bad) for name, account in inputs.accounts.items()}
    stated = pipeline.data.stated_links().rows
    reviews = inputs.tables["reviews"].rows
    if "reviews" in inputs.accounts:
        reviews -= inputs.accounts["reviews"].seen["further categories"]
    later = {
        "reviews": {"repeated": reviews - pipeline.data.ratings().rows},
        "trust": {
            "repeated": inputs.tables["trust"].rows - stated,
            "weight of 0 or less": stated - pipeline.data.links().rows,
        },
    }
    if votes := pipeline.data.votes():
        later["votes"] = {"repeated, own or for no review": inputs.tables["votes"].rows - votes.rows}
    return {name: causes | later.get(name, {}) for name, causes in dropped.items()}


def diagnose(inputs: Inputs, pipeline: Pipeline) -> list[str]:
    """Warnings. Each gives what was found, the harm and the cure."""
    settings, warnings = pipeline.settings, [*inputs.notes, *_network(inputs, pipeline)]
    if pipeline.data.ratings().rows:
        warnings += check_ids(inputs, pipeline) or _backward_reputation(pipeline)
        warnings += _unmatched(inputs, pipeline)
    statistics = pipeline.data.statistics()
    warnings += statistics.warnings()
    if statistics.helpfulness_capped:
        warnings.append(
            f"Helpfulness looks like vote counts, so it is capped "
            f"at its 90th percentile, {statistics.max_helpfulness:g}. "
            "Set reputation.max_helpfulness to use the raw values."
        )
    if (votes := pipeline.data.votes()) and not votes.rows:
        warnings.append("No vote matches a review by someone else. Check input.votes.columns.")
    for name in ("reviews", "trust") if settings.input.as_of else ():
        times = inputs.tables[name].only("timestamp")
        if times.rows and not pipeline.context.placement.count(pc.field("timestamp") > FIRST_DATE, times):
            warnings.append(f"The {name} input has no dates, so as_of could not cut it.")
    for name, account in inputs.accounts.items():
        if account.bad:
            share = "in" if account.rejected.total() == account.bad.total() else "and some are in"
            warnings.append(
                f"{account.bad.total():,} bad rows of {name} were set aside {share} the rejected table."
            )
    return warnings


def check_ids(inputs: Inputs, pipeline: Pipeline) -> list[str]:
    """Whether reviews and links are of the same users. It needs no Spark query, and so can refuse early."""
    if not pipeline.data.ratings().rows:
        return []
    roles = pipeline.data.role_counts()
    _refuse_handful(inputs, pipeline, roles)
    return _reviewers_against_links(pipeline, roles)


def _network(inputs: Inputs, pipeline: Pipeline) -> list[str]:
    links, mutual = pipeline.data.links().rows, pipeline.network.edges().rows
    if not links:
        found = "The trust input has no links" if "trust" in inputs.sources else "There is no trust input"
        return [
            f"{found}, so scores rest on reviews and reputation only: there are no cliques, no picks "
            "from contacts, and no network to tell fake accounts by. Give --trust once users have links."
        ]
    if pipeline.settings.cliques.links == "mutual" and mutual < FEW_MUTUAL * (links - mutual):
        return [
            f"Nearly no link is mutual ({mutual:,} of {links - mutual:,} pairs), so cliques are few. "
            'If each edge is listed once, set cliques.links = "either".'
        ]
    return []


def _refuse_handful(inputs: Inputs, pipeline: Pipeline, roles: np.ndarray) -> None:
    """One end of every link being a few ids that occur nowhere else, as "web" and "app" would."""
    source = inputs.settings.input.trust
    for field, ends in (("truster", roles[:, 1, :]), ("trustee", roles[:, :, 1])):
        column = inputs.sources.get("trust", {}).get("fields", {}).get(field, field)
        if plain(column) == field or (source and source.columns):
            continue
        ids = int(ends.sum())
        known = ids - ends[0, 0]
        if not known and 0 < ids <= min(HANDFUL, pipeline.data.links().rows / 4):
            raise InputError(
                f"trust: the column {column} was taken for the {field}, but it has only {ids} distinct "
                f"values, such as {_first(pipeline.data.links(), field)!r}, and none is a known user. "
                f"Name the right column in input.trust.columns.{field}."
            )


def _reviewers_against_links(pipeline: Pipeline, roles: np.ndarray) -> list[str]:
    reviewers, linked = int(roles[1].sum()), int(roles.sum() - roles[:, 0, 0].sum())
    both = reviewers - int(roles[1, 0, 0])
    if not linked:
        return []
    if both * 20 < min(linked, reviewers):
        examples = (
            f"trust has {_first(pipeline.data.links(), 'truster')!r}, "
            f"reviews have {_first(pipeline.data.ratings(), 'user_id')!r}. "
            'Check that the files belong together; for 007 against 7, set input.id_type = "long".'
        )
        if not both:
            raise InputError(f"No id in the trust input is a reviewer's: {examples}")
        return [f"Only {both:,} of {linked:,} linked users have reviews: {examples}"]
    return []


def _backward_reputation(pipeline: Pipeline) -> list[str]:
    sample = next(pipeline.network.reputation().batches("reputation", "trusters", "reviews")).to_pandas()
    ranks = sample[sample.reviews > 0].rank()
    correlation = ranks.corr().iloc[0, 1]
    if pipeline.settings.reputation.source == "helpfulness" and correlation < min(
        -0.15, -2.5 / np.sqrt(len(ranks) or 1)
    ):
        return [
            f"Reputation falls as a user's trusters rise (rank correlation {correlation:.2f}), "
            "so helpfulness may be a code, and reviewers ranked backwards. "
            "Say what each value is worth in reputation.levels."
        ]
    return []


def _first(table: Table, column: str) -> object:
    return next(table.batches(column))[0][0].as_py()


def _unmatched(inputs: Inputs, pipeline: Pipeline) -> Iterator[str]:
    known = {"user_id": pipeline.data.roles(), "item_id": pipeline.data.ratings()}
    for name, column in SIDE_IDS:
        if name not in inputs.tables or not inputs.tables[name].rows:
            continue
        given = next(inputs.tables[name].batches(column))[0].drop_null().unique()
        ids = known[column].only(column)
        is_known = pc.field(column).isin(given)
        if name == "groups":  # whose members are all users by now
            ids, is_known = known[column], is_known & (sum(map(pc.field, ROLES), pc.scalar(0)) > 0)
        if len(given) and not pipeline.context.placement.count(is_known, ids):
            yield (
                f"No {column} in {name} is known: it has {given[0].as_py()!r}, and reviews have "
                f"{_first(pipeline.data.ratings(), column)!r}. Check the file and input.id_type."
            )
