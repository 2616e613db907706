"""Candidates, their REC, and the lists."""

from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from cliquetrust.execution.placement import unchanged
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import cleaning, lists, rec, top_rec
from cliquetrust.model.ranker import constants
from cliquetrust.pipeline.context import Context, chosen_users, list_rules, stage
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.item_lists import ItemLists
from cliquetrust.pipeline.network import Network
from cliquetrust.pipeline.profiles import Profiles
from cliquetrust.pipeline.scoring import Scoring


@dataclass(frozen=True)
class Ranking:
    context: Context
    data: Data
    network: Network
    profiles: Profiles
    scoring: Scoring
    item_lists: ItemLists

    @stage(chosen_users)
    def audience(self) -> Table:
        """Who gets a list."""
        if "users" not in self.context.inputs:
            return self.data.roles()
        return self.context.by_key(
            "private/audience", "user_id", cleaning.distinct, self.context.inputs["users"]
        )

    def _tests_every_item(self) -> bool:
        """So few items are all candidates, whatever an estimate of their REC says."""
        few = self.profiles.item_biases().rows <= constants.CANDIDATES - 2 * constants.RESERVED
        return few and not (self.scoring.ranker().signals.catalogue.keys & 1).any()

    def _exact_candidates(self, users: DataFrame) -> DataFrame:
        rules, checkpoint = self.context.settings.recommend, self.context.workspace.checkpoint
        return top_rec.exact_candidates(
            users, self.scoring.evidence(self.scoring.sources()), rules, checkpoint
        )

    def _judged(self, candidates: Table, bounded: bool) -> DataFrame:
        rules = self.context.settings.recommend
        scored = self.scoring.rec_of(
            candidates.only(*(lists.BLEND_COLUMNS if rules.order == "blend" else rec.PAIR)),
            few_per_user=bounded,
            unseen=bounded and rules.exclude_seen,
            name_people=rules.name_people,
        )
        return lists.judged(scored, rules)

    def _listed(self, judged: Table) -> Content:
        rules = self.context.settings.recommend
        ranked = partial(lists.recommendations, settings=rules, statistics=self.data.statistics())
        lookups = [self.data.categories()] if rules.max_per_category else []
        return self.context.placement.by_key("user_id", ranked, judged, *lookups)

    @stage(list_rules)
    def candidates(self) -> Table:
        def make() -> Content:
            users = self.audience().only("user_id")
            if self.context.settings.recommend.order == "rec":
                return self._exact_candidates(users.frame)
            fixed = {"threshold": float("-inf")} if self._tests_every_item() else {}
            return self.scoring.best(users, self.context.settings.recommend.top_n, **fixed)

        return self.context.keep("private/candidates", make)

    @stage(list_rules)
    def _rec(self) -> Table:
        bounded = self.context.settings.recommend.order == "blend"
        return self.context.keep("work/rec", lambda: self._judged(self.candidates(), bounded))

    @stage(list_rules)
    def _blended(self) -> Table:
        """The lists that the bounded candidates give."""
        return self.context.workspace.write(self._listed(self._rec()))

    @stage(list_rules)
    def _short_lists(self) -> Table:
        """Out: user_id."""
        rules, context = self.context.settings.recommend, self.context
        length = rules.top_n
        if rules.max_per_category:  # with few categories, no list can be as long as that
            length = (
                context.placement.count(pc.field("category_id").is_null(), self.item_lists.fallback())
                or length
            )
        full = context.map(partial(lists.full_lists, top_n=length), self._blended().only("user_id", "rank"))
        return context.map(lists.not_full, self.audience().only("user_id"), full)

    @stage(list_rules)
    def more_candidates(self) -> Table:
        """For users whose lists were short: their best items by guarded REC, which fill a list if any can."""

        def make() -> Content:
            exact = self._exact_candidates(self._short_lists().frame)
            new = exact.join(self.candidates().only(*rec.PAIR).frame, rec.PAIR, "left_anti")
            return self.scoring.scores_of(self.context.workspace.write(new), explained=True)

        return self.context.keep("private/more_candidates", make)

    @stage(list_rules)
    def recommendations(self) -> Table:
        def make() -> Content:
            if self.context.settings.recommend.order == "rec" or self._tests_every_item():
                return self._listed(self._rec())
            if not self._short_lists().rows or not self.more_candidates().rows:
                return self.context.placement.map(unchanged, self._blended())
            more = self._judged(self.more_candidates(), bounded=False)
            return self._listed(self.context.workspace.write(self._rec().frame.union(more)))

        return self.context.keep("recommendations", make)

    def predicted(self, requests: Table) -> DataFrame:
        """In: user_id, item_id. Out: each pair once, with rec and expected_rating."""
        pairs = self.context.grouped("user_id", rec.distinct_pairs, requests.only(*rec.PAIR))
        scored = self.scoring.rec_of(pairs).select(*rec.PAIR, "rec", "expected_rating")
        if self.data.statistics().kind == "ratings":
            return scored
        known = self.context.map(pa.Table.drop_null, pairs)
        scores = self.context.workspace.write(self.scoring.scores_of(known)).only(*rec.PAIR, "score")
        return scored.join(scores.frame, rec.PAIR, "left").select(*rec.PAIR, "rec", lists.preference())

    @stage(list_rules)
    def predictions(self) -> Table:
        def make() -> DataFrame:
            requests = self.context.inputs["pairs"]
            return requests.frame.join(self.predicted(requests), rec.PAIR, "left")

        return self.context.keep("predictions", make)
