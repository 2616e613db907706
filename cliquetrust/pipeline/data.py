"""The inputs, cleaned, and what is inferred from them as a whole."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from cliquetrust.errors import InputError
from cliquetrust.execution.placement import Placement
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import cleaning, roles
from cliquetrust.model.expressions import Preferences
from cliquetrust.model.statistics import (
    Histogram,
    Statistics,
    binned,
    infer,
    item_shares,
    reviews_by_item_mean,
    with_lowered_threshold,
)
from cliquetrust.pipeline.context import Context, stage


def histograms(placement: Placement, rows: Table) -> list[Histogram]:
    """Of each column, in one pass."""
    bins = placement.gather(placement.aggregate(["column", "bin"], binned, rows))
    return [Histogram(bins, column) for column in rows.schema.names]


@dataclass(frozen=True)
class Data:
    context: Context

    @stage()
    def _vote_key(self) -> list[str]:
        tables = (self.context.inputs[name].only("review_id") for name in ("votes", "reviews"))
        by_id = not any(
            self.context.placement.count(pc.field("review_id").is_null(), table) for table in tables
        )
        return ["review_id"] if by_id else ["user_id", "item_id"]

    @stage()
    def votes(self) -> Table | None:
        if "votes" not in self.context.inputs:
            return None
        key = self._vote_key()
        once = partial(cleaning.latest, key=[*key, "voter"], averaged=("helpfulness",))
        cast = self.context.by_key("work/cast_votes", "voter", once, self.context.inputs["votes"])
        return self.context.keep(
            "work/votes",
            lambda: cleaning.counted_votes(cast.frame, self.context.inputs["reviews"].frame, key),
        )

    @stage()
    def statistics(self) -> Statistics:
        reviews, placement = self.context.inputs["reviews"], self.context.placement
        ratings, helpfulness, times = histograms(
            placement, reviews.only("rating", "helpfulness", "timestamp")
        )
        if votes := self.votes():
            (helpfulness,) = histograms(placement, votes.only("helpfulness"))
        found = infer(ratings, helpfulness, times, self.context.settings)
        if votes:  # some reviews may have none
            found = replace(found, helpfulness_has_gaps=True)
        if found.kind != "ratings" or not reviews.rows:
            return found
        by_mean = placement.aggregate(
            ["item_id"],
            partial(item_shares, statistics=found),
            reviews.only("item_id", "rating"),
            finish=reviews_by_item_mean,
        )
        return with_lowered_threshold(found, placement.gather(by_mean))

    @stage()
    def ratings(self) -> Table:
        reviews = self.context.inputs["reviews"]
        if votes := self.votes():
            reviews = self.context.workspace.write(
                cleaning.with_votes(reviews.frame, votes.frame, self._vote_key())
            )
        cleaned = partial(cleaning.ratings, statistics=self.statistics())
        return self.context.by_key("private/ratings", "user_id", cleaned, reviews)

    @stage()
    def categories(self) -> Table:
        """The item table's where it gives an item any, and otherwise those of the item's reviews."""

        def make() -> Content:
            context, columns = self.context, ("item_id", "category_id")
            labels = context.map(cleaning.labelled, context.inputs["reviews"].only(*columns))
            if "items" in context.inputs:
                given = context.map(cleaning.labelled, context.inputs["items"].only(*columns)).frame
                labels = context.workspace.write(
                    given.union(labels.frame.join(given, "item_id", "left_anti"))
                )
            return context.placement.by_key("item_id", cleaning.item_categories, labels)

        return self.context.keep("work/categories", make)

    @stage()
    def item_details(self) -> Table | None:
        if "items" not in self.context.inputs:
            return None
        return self.context.by_key(
            "item_details", "item_id", cleaning.item_details, self.context.inputs["items"]
        )

    @stage()
    def blocked(self) -> Table | None:
        if "blocked" not in self.context.inputs:
            return None
        return self.context.by_key(
            "work/blocked", "item_id", cleaning.blocked, self.context.inputs["blocked"]
        )

    @stage()
    def hidden(self) -> Table | None:
        """The items that are blocked for one user."""
        blocked = self.context.inputs.get("blocked")
        if not blocked or not self.context.placement.count(pc.field("user_id").is_valid(), blocked):
            return None
        return self.context.by_key("private/hidden", "user_id", cleaning.hidden, blocked)

    @stage()
    def stated_links(self) -> Table:
        return self.context.by_key(
            "work/stated_links", "truster", cleaning.stated_links, self.context.inputs["trust"]
        )

    @stage()
    def links(self) -> Table:
        stated = self.stated_links()
        if self.context.placement.count(pc.field("reliability") <= 0, stated.only("reliability")):
            return self.context.keep("work/links", lambda: stated.frame.where("reliability > 0"))
        return stated

    @stage()
    def members(self) -> Table | None:
        if "groups" not in self.context.inputs:
            return None
        members = self.context.by_key(
            "private/groups",
            "user_id",
            cleaning.distinct,
            self.context.inputs["groups"].only("group_id", "user_id"),
        )
        most = self.context.settings.limits.group_size
        for group, size in members.frame.groupBy("group_id").count().where(f"count > {most}").take(1):
            raise InputError(
                f"groups: {group!r} has {size:,} members, and every two of them would be mates. "
                f"Leave it out, or raise limits.group_size (now {most:,})."
            )
        return members

    @stage()
    def roles(self) -> Table:
        """Out: user_id, and their counts of reviews, trusters and trustees."""

        def make() -> Content:
            placement, write, members = self.context.placement, self.context.workspace.write, self.members()
            sources = {
                "reviews": self.ratings().only("user_id"),
                "trusters": self.links().only("trustee"),
                "trustees": self.links().only("truster"),
                **({"groups": members.only("user_id")} if members else {}),
            }
            mentions = (
                write(placement.aggregate(["user_id"], partial(roles.mentions, role=role), ids))
                for role, ids in sources.items()
            )
            return placement.by_key("user_id", roles.totals, write(placement.stacked(*mentions)))

        return self.context.keep("work/roles", make)

    @stage()
    def role_counts(self) -> np.ndarray:
        return self.context.placement.total(roles.combinations, self.roles().only(*roles.ROLES))

    @stage()
    def own_preferences(self) -> Table | None:
        if "preferences" not in self.context.inputs:
            return None
        return self.context.by_key(
            "private/preferences", "user_id", cleaning.preferences, self.context.inputs["preferences"]
        )

    def preferences(self) -> Preferences:
        model, own = self.context.settings.model, self.own_preferences()
        return Preferences(
            model.alpha,
            model.delta,
            self.statistics().threshold(self.context.settings),
            own.frame if own else None,
        )
