"""The score and the REC of a user's items, which every kind of list is made from."""

from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from cliquetrust.execution.placement import Placement
from cliquetrust.execution.threads import together
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import lists, rec, variety
from cliquetrust.model.ranker import audience, fitting, numbering
from cliquetrust.model.ranker.kernels.candidates import Shelf
from cliquetrust.model.ranker.scoring import Ranker
from cliquetrust.pipeline.context import Context, ranker_rules, shelf_rules, stage
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.network import Network
from cliquetrust.pipeline.profiles import Profiles
from cliquetrust.pipeline.ranker import Learning


@dataclass(frozen=True)
class Sources:
    """The tables of `rec.Evidence`."""

    trust: Table
    reviewed: Table
    users: Table
    items: Table
    ratings: Table
    hidden: Table | None

    def about(self, pairs: Table, placement: Placement) -> "Sources":
        """Less what does not bear on these pairs, in the tables that the driver can filter."""

        def named(table: Table, *names: Table) -> Table:
            return placement.named(table, *names) if placement.fits_driver(table) else table

        trust = named(self.trust, pairs.only("user_id"))
        people = pairs.only("user_id"), trust.only("trustee")
        return replace(
            self,
            trust=trust,
            reviewed=named(self.reviewed, *people),
            users=named(self.users, *people),
            items=named(self.items, pairs.only("item_id")),
        )


@dataclass(frozen=True)
class Scoring:
    context: Context
    data: Data
    network: Network
    profiles: Profiles
    learning: Learning

    def sources(self) -> Sources:
        data, profiles = self.data, self.profiles
        tables = self.network.contacts(), profiles.reviewed(), profiles.users(), profiles.items()
        return Sources(*tables, data.ratings(), data.hidden())

    def evidence(self, sources: Sources) -> rec.Evidence:
        is_small = self.context.placement.suits_broadcast(sources.reviewed.weight)
        return rec.Evidence(
            sources.ratings.frame,
            F.broadcast(sources.reviewed.frame) if is_small else sources.reviewed.frame,
            sources.trust.frame,
            sources.users.frame,
            sources.items.frame,
            self.data.preferences(),
            self.data.statistics(),
            sources.hidden.frame if sources.hidden else None,
            self.context.settings.cliques.links == "mutual",
        )

    @stage(shelf_rules)
    def shelf(self) -> Shelf:
        return self.learning.similarity().catalogue.shelf(self.context.settings.recommend.max_per_category)

    @stage(ranker_rules)
    def ranker(self) -> Ranker:
        together(self.learning.learned, self.learning.model, self.learning.similarity, self.profiles.items)
        settings, weights = self.context.settings, fitting.from_named(self.learning.learned()["weights"])
        signals, statistics = self.learning.model().signals, self.data.statistics()
        return Ranker(signals, self.shelf(), statistics, weights, settings.blend, settings.recommend)

    @stage()
    def _hiding(self) -> Table | None:
        hidden = self.data.hidden()
        return hidden and self.context.grouped("user_id", audience.hiding, hidden)

    def _with_preferences(self, users: Table, **fixed: float) -> Table:
        onto = partial(audience.with_preferences, defaults=self.data.preferences().defaults, **fixed)
        own = () if "user" in users.schema.names else (self.data.own_preferences(), self._hiding())
        return self.context.map(onto, users, *filter(None, own))

    def best(self, users: Table, top_n: int, **fixed: float) -> Content:
        """In: user_id. Out: enough candidates for lists of this length."""
        ranker = replace(self.ranker(), rules=self.ranker().rules.model_copy(update={"top_n": top_n}))
        model, users = self.learning.model(), self._with_preferences(users, **fixed)
        scored = self.context.workspace.write(self.learning.scored(model, ranker, Ranker.best, users))
        ids = model.numbers.only("number", "item", "item_id")
        return self.context.placement.by_key("user_id", numbering.identified, scored, ids)

    def given(self, users: Table, explained: bool = False) -> Content:
        """In: what `audience.asking` gives."""
        return self.learning.scored(
            self.learning.model(),
            self.ranker(),
            partial(Ranker.given, explained=explained),
            self._with_preferences(users),
        )

    def scores_of(self, pairs: Table, explained: bool = False) -> Content:
        """In: distinct user_id, item_id."""
        return self.given(self.context.grouped("user_id", audience.asking, pairs), explained)

    def _have_few_contacts(self, pairs: Table) -> bool:
        users = self.data.roles().only("user_id", "trustees")
        (asked,) = self.context.placement.total(rec.contacts_asked, pairs.only("user_id"), users)
        return bool(asked <= rec.FEW_CONTACTS * pairs.rows)

    def rec_of(self, pairs: Table, few_per_user: bool | None = None, **options: bool) -> DataFrame:
        """`score_pairs`, by the plan that suits these pairs."""
        placement, sources = self.context.placement, self.sources()
        if not self.context.workspace.one_task:
            sources = sources.about(pairs, placement)
        evidence = self.evidence(sources)
        return rec.score_pairs(
            pairs.frame,
            evidence
            if placement.fits_driver(pairs.only(*rec.PAIR), sources.items)
            else evidence.about(pairs.frame),
            few_per_user=self._have_few_contacts(pairs) if few_per_user is None else few_per_user,
            few_pairs=placement.suits_broadcast(pairs.rows),
            **options,
        )

    def judged(self, scores: Table) -> DataFrame:
        """In: what `scores_of` gives. Adds what `score_pairs` does, and eligible."""
        return self.rec_of(scores).withColumn("eligible", lists.is_eligible(self.context.settings.recommend))

    def cut(self, ranked: DataFrame, owner: str) -> Content:
        """Lists that are ranked to `lists.depth`, within the cap for each category if there is one."""
        rules = self.context.settings.recommend
        if not rules.max_per_category:
            return ranked
        capped = partial(variety.capped, owner=owner, cap=rules.max_per_category, top_n=rules.top_n)
        return self.context.placement.by_key(
            owner, capped, self.context.workspace.write(ranked), self.data.categories()
        )
