"""The stages, wired together. This is the only place that passes tables between them.

ratings, links ─→ reputation ─┬→ standing → users → items ─┬→ candidates → recommendations
              └→ edges ─→ cliques, mates ─→ trust ─────────┘
"""

import copy
import logging
from collections.abc import Callable, Mapping
from functools import partial
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from cliquetrust.clique_search import CliqueSearch
from cliquetrust.config import Settings
from cliquetrust.errors import InputError
from cliquetrust.facts import Facts, histograms, infer
from cliquetrust.memo import Memo, stage
from cliquetrust.placement import Placement
from cliquetrust.sizing import ONE_TASK_ROWS
from cliquetrust.stages import (
    candidates,
    clean,
    cliques,
    exact,
    lists,
    network,
    profiles,
    rec,
    reputation,
    standing,
    trust,
)
from cliquetrust.stages.blend import Blender, Scorer
from cliquetrust.stages.community import (
    ITEM_COLUMNS,
    RATING_COLUMNS,
    USER_COLUMNS,
    Community,
    Totals,
    category_shares,
    crowding,
)
from cliquetrust.stages.expressions import Preferences
from cliquetrust.storage.workspace import Content, Parts, Table, Workspace

log = logging.getLogger(__name__)


def _link_rule(pipeline: "Pipeline") -> object:
    return pipeline.settings.cliques.links


def _clique_rules(pipeline: "Pipeline") -> object:
    return pipeline.settings.cliques


def _trust_rules(pipeline: "Pipeline") -> object:
    return pipeline.settings.cliques, pipeline.settings.model.alpha, pipeline.settings.model.delta


def _chosen_users(pipeline: "Pipeline") -> object:
    return pipeline.inputs["users"].folder.uri if "users" in pipeline.inputs else None


def _list_rules(pipeline: "Pipeline") -> object:
    settings = pipeline.settings
    return settings.cliques, settings.model, settings.recommend, settings.blend, _chosen_users(pipeline)


def workload(inputs: Mapping[str, Table]) -> int:
    """About how many rows a run starts from, counting each two members of a group as one."""
    groups = inputs["groups"].batches("group_id") if "groups" in inputs else ()
    sizes = (batch[0].value_counts().field("counts").to_numpy() for batch in groups)
    return sum(table.rows for table in inputs.values()) + sum(int(size @ size) for size in sizes)


class Pipeline:
    """Each stage runs when it is first called. A named pipeline's tables are those of a run."""

    def __init__(
        self, inputs: Mapping[str, Table], settings: Settings, workspace: Workspace, named: bool = False
    ) -> None:
        self.inputs, self.settings, self.workspace, self.memo = inputs, settings, workspace, Memo()
        self.kept: dict[str, Table] | None = {} if named else None
        self.placement = Placement(settings.limits, workspace)
        workspace.one_task = workload(inputs) <= min(ONE_TASK_ROWS, settings.limits.driver_rows)

    def variant(self, settings: Settings, users: Table | None = None) -> Self:
        """The same data under other model, clique, blend or list settings, sharing what they leave alone."""
        other = copy.copy(self)
        other.settings, other.kept = settings, None
        other.inputs = {**self.inputs, **({"users": users} if users else {})}
        return other

    def keep(self, name: str, make: Callable[[], Content]) -> Table:
        if self.kept is None:
            return self.workspace.draft(make())
        table = self.kept[name] = self.workspace.keep(name, make)
        log.info(
            "%s: %s rows",
            name.rpartition("/")[2],
            f"{table.rows:,}",
            extra={"stage": name, "rows": table.rows},
        )
        return table

    def _by_key(
        self, name: str, key: str, work: Callable[[pa.Table], pa.Table], rows: Table, *lookups: Table
    ) -> Table:
        return self.keep(name, lambda: self.placement.by_key(key, work, rows, *lookups))

    @stage()
    def _vote_key(self) -> list[str]:
        by_id = all(
            batch[0].null_count == 0
            for name in ("votes", "reviews")
            for batch in self.inputs[name].batches("review_id")
        )
        return ["review_id"] if by_id else ["user_id", "item_id"]

    @stage()
    def votes(self) -> Table | None:
        if "votes" not in self.inputs:
            return None
        key = self._vote_key()
        once = partial(clean.latest, key=[*key, "voter"], averaged=("helpfulness",))
        cast = self._by_key("work/cast_votes", "voter", once, self.inputs["votes"])
        return self.keep(
            "work/votes", lambda: clean.counted_votes(cast.frame, self.inputs["reviews"].frame, key)
        )

    @stage()
    def facts(self) -> Facts:
        reviews = self.inputs["reviews"]
        ratings, times = histograms(reviews.batches("rating", "timestamp"), "rating", "timestamp")
        (helpfulness,) = histograms((self.votes() or reviews).batches("helpfulness"), "helpfulness")
        helpfulness.missing += self.votes() is not None
        return infer(ratings, helpfulness, times, self.settings)

    @stage()
    def ratings(self) -> Table:
        reviews = self.inputs["reviews"]
        if votes := self.votes():
            reviews = self.workspace.draft(clean.with_votes(reviews.frame, votes.frame, self._vote_key()))
        cleaned = partial(clean.ratings, time_knots=self.facts().time_knots)
        return self._by_key("private/ratings", "item_id", cleaned, reviews)

    @stage()
    def stated_links(self) -> Table:
        return self._by_key("work/stated_links", "truster", clean.stated_links, self.inputs["trust"])

    @stage()
    def links(self) -> Table:
        stated = self.stated_links()
        if any(pc.less_equal(batch[0], 0).true_count for batch in stated.batches("reliability")):
            return self.keep("work/links", lambda: stated.frame.where("reliability > 0"))
        return stated

    @stage()
    def members(self) -> DataFrame | None:
        if "groups" not in self.inputs:
            return None
        members = self._by_key(
            "private/groups", "user_id", clean.distinct, self.inputs["groups"].only("group_id", "user_id")
        ).frame
        most = self.settings.limits.group_size
        for group, size in members.groupBy("group_id").count().where(f"count > {most}").take(1):
            raise InputError(
                f"groups: {group!r} has {size:,} members, and every two of them would be mates. "
                f"Leave it out, or raise limits.group_size (now {most:,})."
            )
        return members

    @stage()
    def _own_preferences(self) -> DataFrame | None:
        if "preferences" not in self.inputs:
            return None
        return self._by_key(
            "private/preferences", "user_id", clean.preferences, self.inputs["preferences"]
        ).frame

    def preferences(self) -> Preferences:
        model = self.settings.model
        return Preferences(
            model.alpha, model.delta, self.facts().threshold(self.settings), self._own_preferences()
        )

    @stage()
    def reputation(self) -> Table:
        members = self.members()

        def make() -> DataFrame:
            facts, links = self.facts(), self.links().frame
            users = reputation.reputation(
                self.ratings().frame, links, members, facts.max_helpfulness, facts.helpfulness_has_gaps
            )
            if self.settings.reputation.source == "helpfulness":
                return users
            users = self.workspace.draft(users).frame
            with network.analysis(users, links, self.workspace.settle) as graph:
                return reputation.from_pagerank(users, graph.pagerank())

        return self.keep("reputation", make)

    @stage(_link_rule)
    def edges(self) -> Table:
        return self.keep(
            "work/edges", lambda: cliques.clique_edges(self.links().frame, self.settings.cliques)
        )

    @stage(_link_rule)
    def clique_search(self) -> CliqueSearch:
        return CliqueSearch(self.edges(), self.reputation(), self.placement)

    @stage(_clique_rules)
    def clique_count(self) -> int:
        """Exact up to `cliques.max_count`."""
        rules = self.settings.cliques
        return self.clique_search().count(rules.min_size, rules.max_count + 1)

    @stage(_clique_rules)
    def cliques(self) -> Table | None:
        """None where there are too many to list."""
        if self.clique_count() > self.settings.cliques.max_count:
            return None
        return self.keep(
            "cliques",
            lambda: self.clique_search().listing(self.settings.cliques.min_size, self.clique_count()),
        )

    @stage(_clique_rules)
    def mates(self) -> Table:
        size = self.settings.cliques.min_size
        return (
            self.edges() if size == 2 else self.keep("work/mates", lambda: self.clique_search().mates(size))
        )

    @stage(_trust_rules)
    def trust(self) -> Table:
        preferences = self.preferences()
        return self.keep(
            "trust",
            lambda: trust.trust(
                self.links().frame, self.mates().frame, self.members(), self.reputation().frame, preferences
            ),
        )

    @stage()
    def standing(self) -> Table:
        def walk() -> Content:
            users, links = self.reputation(), self.links()
            starts = standing.walk_starts(users.batches("user_id", "trustees"), self.settings.standing.seed)
            if self.placement.fits_driver(users, links):
                return standing.walk_on_driver(users.collect(), links.collect(), starts)
            return standing.walk_on_executors(users.frame, links.frame, starts, self.workspace.settle)

        masses = self.keep("work/walks", walk)
        scale = standing.Scale.of(masses.batches("reviews", "mass"))
        return self._by_key("work/standing", "user_id", scale.standing, masses)

    @stage()
    def item_signals(self) -> Table:
        users = self.standing()
        lookups = [users.only("user_id", "standing")]
        if "blocked" in self.inputs:
            lookups.append(self._by_key("work/blocked", "item_id", clean.blocked, self.inputs["blocked"]))
        signals = partial(
            profiles.item_signals,
            facts=self.facts(),
            unvouched_ratio=standing.unvouched_ratio(users.batches("reviews", "standing")),
            categories=self.settings.recommend.categories,
        )
        ratings = self.ratings().only(*RATING_COLUMNS, "category_id")
        return self._by_key("work/item_signals", "item_id", signals, ratings, *lookups)

    @stage()
    def users(self) -> Table:
        ratings = self.ratings().only("user_id", "item_id", "rating", "category_id")
        offsets = self.item_signals().only("item_id", "offset")
        habits = self._by_key(
            "work/habits", "user_id", partial(profiles.habits, facts=self.facts()), ratings, offsets
        )
        return self._by_key("private/users", "user_id", profiles.users, self.standing(), habits)

    @stage()
    def items(self) -> Table:
        sums = self.keep(
            "work/item_sums", lambda: rec.item_sums(self.ratings().frame, self.users().frame, self.facts())
        )
        return self._by_key(
            "private/items", "item_id", lambda rows: rows.sort_by("item_id"), self.item_signals(), sums
        )

    @stage(_clique_rules)
    def contacts(self) -> Table:
        """The trust table less the one column that α and Δ change, so that variants share it."""
        return self.trust().only(*candidates.TRUST_COLUMNS)

    def evidence(self) -> rec.Evidence:
        return rec.Evidence(
            self.ratings().frame,
            self.contacts().frame,
            self.users().frame,
            self.items().frame,
            self.preferences(),
            self.facts(),
        )

    @stage(_chosen_users)
    def audience(self) -> Table:
        """Who gets a list."""
        if "users" not in self.inputs:
            return self.reputation()
        return self._by_key("private/audience", "user_id", clean.distinct, self.inputs["users"])

    @stage()
    def _community(self) -> Community:
        return Community(
            self.users().collect(*USER_COLUMNS),
            self.items().collect(*ITEM_COLUMNS),
            self.ratings().collect(*RATING_COLUMNS),
        )

    @stage()
    def _totals(self) -> Totals:
        users, shares = self.users().rows, category_shares(self.ratings().batches("category_id"))
        return Totals(self.facts(), users, shares, crowding(self.items().batches("raters"), users))

    def by_neighbours(self, scorer: Scorer) -> Content:
        """The audience's candidates under a scorer that works from neighbours."""
        schema = scorer.schema(*self.ratings().schema.types[:2])
        ratings, pairs, audience, preferences = (
            self.ratings(),
            self.contacts(),
            self.audience(),
            self.preferences(),
        )
        asking = preferences.onto(audience.frame.select("user_id"))
        if self.placement.fits_driver(ratings, pairs, audience):
            if preferences.table is None:
                same = {name: pa.repeat(value, audience.rows) for name, value in preferences.defaults.items()}
                collected = pa.table({"user_id": audience.collect("user_id")[0], **same})
            else:
                collected = self.workspace.collect(asking)
            links = pairs.collect()
            return Parts(
                schema,
                candidates.on_driver(scorer, self._community(), links, collected, self.workspace.threads),
            )
        blocks = self.placement.blocks(audience.rows)
        distributed = candidates.Distributed(
            ratings.frame, pairs.frame, self.users().frame, self.items().frame, blocks, self.workspace.settle
        )
        return distributed.candidates(scorer, asking, self.settings.recommend.top_n, schema)

    @stage(_list_rules)
    def candidates(self) -> Table:
        def make() -> Content:
            rules = self.settings.recommend
            if rules.order == "rec":
                return exact.exact_candidates(
                    self.audience().frame.select("user_id"), self.evidence(), rules, self.workspace.settle
                )
            return self.by_neighbours(Blender(self._totals(), self.settings.blend, rules))

        return self.keep("private/candidates", make)

    @stage(_list_rules)
    def recommendations(self) -> Table:
        def make() -> DataFrame:
            rules = self.settings.recommend
            blended = rules.order == "blend"
            scored = rec.score_pairs(
                self.candidates().frame,
                self.evidence(),
                few_per_user=blended,
                unseen=blended and rules.exclude_seen,
                name_people=rules.name_people,
            )
            return lists.recommendations(scored, rules)

        return self.keep("recommendations", make)

    @stage(_trust_rules)
    def predictions(self) -> Table:
        return self.keep("predictions", lambda: rec.predictions(self.inputs["pairs"].frame, self.evidence()))
