"""The ranker's model, built twice: without some reviews to learn its weights, and with all to score."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from cliquetrust.execution.blocks import Fetch, Tables
from cliquetrust.execution.placement import Work, unchanged
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model.ranker import (
    baskets,
    catalogue,
    constants,
    contacts,
    fitting,
    likes,
    low_rank,
    neighbours,
)
from cliquetrust.model.ranker.audience import KEYED, Lists, with_preferences
from cliquetrust.model.ranker.scoring import Scorer
from cliquetrust.model.ranker.signals import Signals
from cliquetrust.pipeline.context import (
    Context,
    category_filter,
    clique_rules,
    fit_rules,
    holdout_rules,
    model_rules,
    stage,
)
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.network import Network
from cliquetrust.pipeline.profiles import Profiles
from cliquetrust.pipeline.similarity import Keep, Numbered, Similarity, SimilaritySteps

AnyScorer = TypeVar("AnyScorer", bound=Scorer)


@dataclass(frozen=True)
class Model:
    signals: Signals
    numbers: Table
    baskets: Table
    neighbours: Table


@dataclass(frozen=True)
class Learning:
    context: Context
    data: Data
    network: Network
    profiles: Profiles

    @stage()
    def _likes(self) -> Table:
        logs, heard = self.context.placement.total(likes.activity_totals, self.profiles.standing())
        return self.context.map(
            partial(
                likes.likes, statistics=self.data.statistics(), usual_activity=round(logs / max(heard, 1), 3)
            ),
            self.data.ratings().only("user_id", "item_id", "item", "rating", "recency", "count"),
            self.profiles.standing().only(
                "user_id", "user", "reviews", "voice", "standing", "market", "draw"
            ),
        )

    @stage()
    def _timeline(self) -> np.ndarray:
        return self.context.placement.total(likes.timeline, self._likes().only("moment", "voice"))

    @stage()
    def _degrees(self) -> Table:
        return self.context.map(contacts.degrees, self.profiles.standing(), self.profiles.reputations())

    @stage()
    def _hubs(self) -> np.ndarray:
        best = self.context.placement.largest(constants.FACTOR_USERS, ["degree", "contact"], self._degrees())
        return np.array(best["contact"])[best["degree"].to_numpy() > 1.5]

    @stage(clique_rules)
    def closest_contacts(self) -> Table:
        def make() -> Content:
            both_ways = partial(
                contacts.both_ways, mates_agreed=self.context.settings.cliques.links == "mutual"
            )
            hubs = pa.table({"contact": self._hubs(), "hub": np.arange(len(self._hubs()), dtype=np.int32)})
            ties = self.context.map(both_ways, self.network.contacts())
            numbered = self.context.workspace.write(hubs)
            return self.context.placement.by_key("user", contacts.contacts, ties, self._degrees(), numbered)

        return self.context.keep("work/contacts", make)

    def _model(self, numbered: Numbered, similarity: Callable[[], Similarity], keep: Keep) -> Model:
        """The neighbours are asked for last, so that another thread may find them meanwhile."""
        placement, known = self.context.placement, numbered.catalogue
        columns = low_rank.Columns.of(known, self._hubs())

        def factorised() -> Content:
            one_pass = placement.summing(
                columns.voiced_rows,
                self.profiles.standing().only("user", "voice"),
                numbered.baskets.only(*baskets.LIKED),
                self.closest_contacts().only("user", "links", "hubs", "hub_weights"),
            )
            return low_rank.factorise(columns, numbered.baskets.rows, one_pass)

        def by_era() -> Content:
            cells = partial(catalogue.era_cells, head=known.head)
            return placement.aggregate(["cell"], cells, numbered.baskets.only("items", "ages", "voice"))

        factors = low_rank.Factors.of(columns, keep("work/factors", factorised).collect())
        eras, nearest = (
            catalogue.eras(keep("work/eras", by_era).collect(), known.size),
            similarity().neighbours,
        )
        first = partial(neighbours.of_first_items, count=len(columns.item_weights))
        lists = nearest.only("number", "neighbours", "similarities")
        onward = neighbours.by_number(placement.gather(placement.map(first, lists)))
        return Model(Signals(known, factors, onward, eras), numbered.numbers, numbered.baskets, nearest)

    def _steps(self) -> SimilaritySteps:
        def with_shelf(items: Table) -> Table:
            shelf = self.profiles.items().only("item_id", "categories", *catalogue.SHELF_COLUMNS)
            return self.context.map(unchanged, items, shelf)

        return SimilaritySteps(
            self.context,
            self.data.statistics(),
            self._likes,
            lambda: likes.ages(self._timeline()),
            with_shelf,
        )

    @stage(category_filter)
    def _numbered(self) -> Numbered:
        return self._steps().numbered(self.context.keep)

    @stage(category_filter)
    def similarity(self) -> Similarity:
        return self._steps().similarity(self._numbered(), self.context.keep)

    @stage(model_rules)
    def model(self) -> Model:
        return self._model(self._numbered(), self.similarity, self.context.keep)

    @stage(holdout_rules)
    def _holdout(self) -> likes.Holdout:
        by_time = self.context.settings.recommend.holdout == "newest"
        return likes.Holdout.of(self._timeline(), by_time, self.data.roles().rows)

    @stage(holdout_rules)
    def _learned_from(self) -> Table:
        """The users whose hidden likes the weights are fitted to."""
        hidden = self.context.grouped(
            "user", self._holdout().hidden, self._likes().only(*likes.HOLDOUT_COLUMNS)
        )
        return self.context.workspace.write(
            self.context.placement.largest(constants.FIT_USERS, ["early"], hidden)
        )

    @stage(holdout_rules)
    def _training_model(self) -> Model:
        holdout, statistics = self._holdout(), self.data.statistics()
        listable = partial(catalogue.all_listable, statistics=statistics)

        def unnamed(_name: str, make: Callable[[], Content]) -> Table:
            return self.context.workspace.write(make())

        steps = SimilaritySteps(
            self.context,
            statistics,
            self._likes,
            lambda: likes.ages(holdout.before(self._timeline())),
            lambda items: self.context.map(listable, items, self.data.categories()),
            holdout.visible,
            self._learned_from().only("user"),
        )
        numbered = steps.numbered(unnamed)
        return self._model(numbered, partial(steps.similarity, numbered, unnamed), unnamed)

    def scored(
        self,
        model: Model,
        scorer: AnyScorer,
        score: Callable[[AnyScorer, Lists, pa.Table], pa.Table],
        users: Table,
    ) -> Content:
        """In: user, alpha, delta, threshold, and what `score` needs besides."""

        def prepare(tables: Tables) -> Work:
            return partial(score, scorer, scorer.lists(tables))

        shown = "user", "size", "items", "strengths", "ratings"
        fetches = {
            "neighbours": Fetch(model.neighbours, "items"),
            "baskets": Fetch(model.baskets.only(*shown), "contacts", constants.CONTACT_ITEMS),
            **{
                name: Fetch(model.numbers.only("item", "number"), name)
                for name in KEYED
                if name in users.schema.names
            },
        }
        own = model.baskets.only(*shown, "ages")
        lookups = self.profiles.standing().only("user", "market"), own, self.closest_contacts()
        return self.context.placement.by_block(prepare, fetches, users, *lookups)

    def examples(self) -> tuple[fitting.Examples, int]:
        """What the weights are learned from, and how many users were asked."""
        placement, write = self.context.placement, self.context.workspace.write
        users = self._learned_from().collect()
        defaults = self.data.preferences().defaults | {"threshold": -np.inf}
        model = self._training_model()
        scorer = Scorer(model.signals, model.signals.catalogue.shelf(), self.data.statistics())
        rows = placement.gather(
            self.scored(model, scorer, Scorer.examples, write(with_preferences(users, defaults)))
        )
        return fitting.Examples.of(rows), len(users)

    @stage(fit_rules)
    def learned(self) -> dict[str, Any]:
        """The weights and the validation figure. They are kept as a table, so that a retry has the same."""

        def learn() -> Content:
            return pa.table({"json": [json.dumps(fitting.learn(*self.examples(), self._holdout().name))]})

        return dict(json.loads(self.context.keep("work/weights", learn).collect()["json"][0].as_py()))
