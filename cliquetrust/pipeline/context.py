"""What every stage of a pipeline works with, and what makes one run again."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

from cliquetrust.execution.memo import Memo
from cliquetrust.execution.placement import Placement, Work
from cliquetrust.execution.workspace import Content, Table, Workspace
from cliquetrust.settings import Settings

Result = TypeVar("Result")
# What is said as a table is finished, with its rows.
PROGRESS = {
    "private/ratings": "Read {:,} reviews",
    "work/stated_links": "Read {:,} links",
    "reputation": "Computed the reputation of {:,} users",
    "cliques": "Listed {:,} cliques",
    "trust": "Computed trust for {:,} pairs",
    "work/standing": "Checked {:,} accounts for fakes",
    "work/neighbours": "Found similar items for {:,} items",
    "work/weights": "Learned the ranker's weights",
    "private/candidates": "Scored {:,} candidates",
    "recommendations": "Ranked {:,} recommendations",
    "people": "Ranked {:,} people to trust",
    "group_recommendations": "Ranked {:,} recommendations for groups",
    "predictions": "Predicted {:,} pairs",
    "graph": "Measured {:,} users' places in the network",
    "rings": "Found {:,} likely rings of fakes",
}
log = logging.getLogger(__name__)


def workload(inputs: Mapping[str, Table]) -> int:
    """About how many rows a run starts from, counting each two members of a group as one."""
    groups = inputs["groups"].batches("group_id") if "groups" in inputs else ()
    sizes = (batch[0].value_counts().field("counts").to_numpy() for batch in groups)
    return sum(table.rows for table in inputs.values()) + sum(int(size @ size) for size in sizes)


@dataclass(frozen=True)
class Context:
    inputs: Mapping[str, Table]
    settings: Settings
    workspace: Workspace
    memo: Memo
    kept: dict[str, Table] | None  # a run's tables by name; None outside a run

    @property
    def placement(self) -> Placement:
        return Placement(self.settings.limits, self.workspace)

    def keep(self, name: str, make: Callable[[], Content]) -> Table:
        if self.kept is None:
            return self.memo.keep(name, lambda: self.workspace.write(make()))
        table = self.kept[name] = self.workspace.keep(name, make)
        if name in PROGRESS:
            log.info(PROGRESS[name].format(table.rows), extra={"stage": name, "rows": table.rows})
        return table

    def map(self, work: Work, rows: Table, *lookups: Table) -> Table:
        """A table that no retry looks for."""
        return self.workspace.write(self.placement.map(work, rows, *lookups))

    def grouped(self, key: str, work: Work, rows: Table, *lookups: Table) -> Table:
        """`by_key`, for a table that no retry looks for."""
        return self.workspace.write(self.placement.by_key(key, work, rows, *lookups))

    def by_key(self, name: str, key: str, work: Work, rows: Table, *lookups: Table) -> Table:
        return self.keep(name, lambda: self.placement.by_key(key, work, rows, *lookups))


def stage(
    varies_with: Callable[[Context], object] = lambda _: None,
) -> Callable[[Callable[[Any], Result]], Callable[[Any], Result]]:
    """For methods of an object with a `context`.

    The stage reruns where `varies_with` differs, or a setting that nearly every stage depends on.
    """

    def decorate(method: Callable[[Any], Result]) -> Callable[[Any], Result]:
        @wraps(method)
        def run(self: Any) -> Result:
            context: Context = self.context
            settings = context.settings
            key = settings.ratings, settings.reputation, settings.standing, varies_with(context)
            return context.memo.once(method.__name__.lstrip("_"), key, lambda: method(self))

        return run

    return decorate


def link_rule(context: Context) -> object:
    return context.settings.cliques.links


def clique_rules(context: Context) -> object:
    return context.settings.cliques


def trust_rules(context: Context) -> object:
    return context.settings.cliques, context.settings.model.alpha, context.settings.model.delta


def category_filter(context: Context) -> object:
    return context.settings.recommend.categories


def shelf_rules(context: Context) -> object:
    return category_filter(context), context.settings.recommend.max_per_category


def model_rules(context: Context) -> object:
    return clique_rules(context), category_filter(context)


def holdout_rules(context: Context) -> object:
    return context.settings.cliques, context.settings.recommend.holdout


def fit_rules(context: Context) -> object:
    return trust_rules(context), context.settings.recommend.holdout


def chosen_users(context: Context) -> object:
    return context.inputs["users"].folder.uri if "users" in context.inputs else None


def ranker_rules(context: Context) -> object:
    settings = context.settings
    return settings.cliques, settings.model, settings.recommend, settings.blend


def list_rules(context: Context) -> object:
    return ranker_rules(context), chosen_users(context)
