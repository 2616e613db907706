"""The score and the REC of a user's items, which every kind of list is made from."""

from dataclasses import dataclass, replace
from functools import partial

from pyspark.sql import DataFrame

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
class Scoring:
    context: Context
    data: Data
    network: Network
    profiles: Profiles
    learning: Learning

    def evidence(self, pairs: Table | None = None) -> rec.Evidence:
        """All of it, or at least what bears on these pairs."""
        placement, hidden, profiles = self.context.placement, self.data.hidden(), self.profiles
        trust, reviewed, users, items = (
            self.network.contacts(),
            profiles.reviewed(),
            profiles.users(),
            profiles.items(),
        )
        if pairs:
            trust = placement.named(trust, "truster", pairs.only("user_id"))
            people = pairs.only("user_id"), trust.only("trustee")
            reviewed, users = (placement.named(each, "user_id", *people) for each in (reviewed, users))
            items = placement.named(items, "item_id", pairs.only("item_id"))
        found = rec.Evidence(
            self.data.ratings().frame,
            placement.side_of_join(reviewed.frame, reviewed.weight),
            trust.frame,
            users.frame,
            items.frame,
            self.data.preferences(),
            self.data.statistics(),
            hidden.frame if hidden else None,
            self.context.settings.cliques.links == "mutual",
        )
        if not pairs:
            return found
        found = replace(found, per_pair=partial(placement.side_of_join, most_rows=pairs.rows))
        return found if placement.fits_driver(pairs, items) else found.about(pairs.frame)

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

    def given(self, users: Table) -> Content:
        """In: what `audience.asking` gives."""
        return self.learning.scored(
            self.learning.model(), self.ranker(), Ranker.given, self._with_preferences(users)
        )

    def scores_of(self, pairs: Table) -> Content:
        """In: distinct user_id, item_id."""
        return self.given(self.context.grouped("user_id", audience.asking, pairs))

    def rec_of(self, pairs: Table) -> DataFrame:
        """`score_pairs`, by the plan that suits these pairs."""
        users = self.data.roles().only("user_id", "trustees")
        (asked,) = self.context.placement.total(rec.contacts_asked, pairs.only("user_id"), users)
        return rec.score_pairs(
            pairs.frame, self.evidence(pairs), few_per_user=asked <= rec.FEW_CONTACTS * pairs.rows
        )

    def judged(self, pairs: Table) -> DataFrame:
        """In: distinct user_id, item_id. Out: those, score, what `score_pairs` adds, and eligible."""
        scores = self.context.workspace.write(self.scores_of(pairs)).only(*rec.PAIR, "item", "score")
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
