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
from cliquetrust.model.ranker.strata import Strata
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

AnyScorer = TypeVar("AnyScorer", bound=Scorer)
Keep = Callable[[str, Callable[[], Content]], Table]


@dataclass(frozen=True)
class Similarity:
    catalogue: catalogue.Catalogue
    numbers: Table  # item, item_id, number
    baskets: Table
    samples: Table  # of each item's raters
    neighbours: Table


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
        return self.context.map(contacts.degrees, self.profiles.standing())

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
            ties, numbered = (
                self.context.map(both_ways, self.network.contacts()),
                self.context.workspace.write(hubs),
            )
            return self.context.placement.by_key("user", contacts.contacts, ties, self._degrees(), numbered)

        return self.context.keep("work/contacts", make)

    def _catalogue(self, items: Table, keep: Keep) -> tuple[catalogue.Catalogue, Table]:
        """In: every item's facts. Also gives every item's number."""
        placement = self.context.placement

        def bounded() -> Content:
            head = placement.largest(constants.CATALOGUE_ITEMS, ["prominence", "item"], items)
            strata = Strata.below(head, self.data.statistics())
            return strata.catalogue(
                head, placement.gather(placement.aggregate(["stratum"], strata.sums, items))
            )

        def numbered() -> Content:
            strata = Strata.below(known.facts[: known.head], self.data.statistics())
            return placement.numbered(["stratum", "item"], self.context.map(strata.ordering, items))

        known = catalogue.Catalogue(keep("work/catalogue", bounded).collect().combine_chunks())
        return known, keep("work/numbers", numbered)

    def _similarity(
        self, shown: Work, items: Table, ages: np.ndarray, keep: Keep, users: Table | None = None
    ) -> Similarity:
        """From the likes that `shown` lets through. With `users`, it serves to score those alone."""
        placement, rows = self.context.placement, self._likes()
        known, numbers = self._catalogue(items, keep)

        def by_user() -> Content:
            owned = rows.only("user", "item", "strength", "rating", "moment", "voice", "draw")
            numbered = numbers.only("item", "number")
            return placement.by_key("user", lambda rows: baskets.baskets(shown(rows), ages), owned, numbered)

        def by_item() -> Content:
            theirs = users and placement.gather(placement.map(unchanged, users, own.only("user", "items")))
            only = None if theirs is None else neighbours.needed_by(theirs)
            draw = partial(neighbours.drawn_raters, numbering=known.numbering, only=only)
            drawn = self.context.map(draw, own.only(*baskets.LIKED, "voice", "draw"))
            return placement.by_key("number", neighbours.samples, drawn)

        def nearest() -> Content:
            fetch = Fetch(own.only(*baskets.LIKED), "sample", constants.RATER_ITEMS)
            # Each sampled rater may fetch one basket, and scoring a user fetches several.
            load = (
                int(placement.total(neighbours.sampled, samples.only("raters"))[0])
                // constants.BASKETS_PER_USER
                + 1
            )
            search, ids = (
                partial(neighbours.NeighbourSearch, numbering=known.numbering),
                numbers.only("number", "item_id"),
            )
            return placement.by_block(search, {"baskets": fetch}, samples, ids, users=load)

        own = keep("work/baskets", by_user)
        samples = keep("work/samples", by_item)
        return Similarity(known, numbers, own, samples, keep("work/neighbours", nearest))

    def _item_facts(self, shown: Work, ages: np.ndarray) -> Table:
        sums = partial(catalogue.item_sums, ages=ages, statistics=self.data.statistics())
        facts = self.context.placement.aggregate(
            ["item_id", "item"], lambda rows: sums(shown(rows)), self._likes(), finish=catalogue.item_facts
        )
        return self.context.workspace.write(facts)

    def _model(self, similarity: Similarity, keep: Keep) -> Model:
        placement, known = self.context.placement, similarity.catalogue
        columns = low_rank.Columns.of(known, self._hubs())

        def factorised() -> Content:
            one_pass = placement.summing(
                columns.voiced_rows,
                self.profiles.standing().only("user", "voice"),
                similarity.baskets.only(*baskets.LIKED),
                self.closest_contacts().only("user", "links", "hubs", "hub_weights"),
            )
            return low_rank.factorise(columns, similarity.baskets.rows, one_pass)

        def by_era() -> Content:
            cells = partial(catalogue.era_cells, head=known.head)
            return placement.aggregate(["cell"], cells, similarity.baskets.only("items", "ages", "voice"))

        first = partial(neighbours.of_first_items, count=len(columns.item_weights))
        lists = similarity.neighbours.only("number", "neighbours", "similarities")
        signals = Signals(
            known,
            low_rank.Factors.of(columns, keep("work/factors", factorised).collect()),
            neighbours.by_number(placement.gather(placement.map(first, lists))),
            catalogue.eras(keep("work/eras", by_era).collect(), known.size),
        )
        return Model(signals, similarity.numbers, similarity.baskets, similarity.neighbours)

    @stage(category_filter)
    def similarity(self) -> Similarity:
        ages = likes.ages(self._timeline())
        facts, shelf = self._item_facts(unchanged, ages), ("categories", *catalogue.SHELF_COLUMNS)
        items = self.context.grouped(
            "item_id", unchanged, facts, self.profiles.items().only("item_id", *shelf)
        )
        return self._similarity(unchanged, items, ages, self.context.keep)

    @stage(model_rules)
    def model(self) -> Model:
        return self._model(self.similarity(), self.context.keep)

    @stage(holdout_rules)
    def _holdout(self) -> likes.Holdout:
        by_time = self.context.settings.recommend.holdout == "newest"
        return likes.Holdout.of(self._timeline(), by_time, self.network.reputation().rows)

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
        holdout = self._holdout()
        ages = likes.ages(holdout.before(self._timeline()))
        listable = partial(catalogue.all_listable, statistics=self.data.statistics())
        items = self.context.map(listable, self._item_facts(holdout.visible, ages), self.data.categories())

        users = self._learned_from().only("user")

        def unnamed(_name: str, make: Callable[[], Content]) -> Table:
            return self.context.workspace.write(make())

        return self._model(self._similarity(holdout.visible, items, ages, unnamed, users), unnamed)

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
