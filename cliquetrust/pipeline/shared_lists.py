"""Lists that take several users' scores: items for a group, and users for an item."""

from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame

from cliquetrust.execution.blocks import Fetch
from cliquetrust.execution.frames import stacked
from cliquetrust.execution.placement import unchanged
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import group_lists, item_audiences, lists
from cliquetrust.model.rec import PAIR
from cliquetrust.pipeline.context import Context, ranker_rules, stage
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.item_lists import ItemLists
from cliquetrust.pipeline.network import Network
from cliquetrust.pipeline.profiles import Profiles
from cliquetrust.pipeline.scoring import Scoring


@dataclass(frozen=True)
class SharedLists:
    context: Context
    data: Data
    network: Network
    profiles: Profiles
    scoring: Scoring
    item_lists: ItemLists

    def _members(self) -> DataFrame:
        """Of the declared groups, and of the cliques where those are listed."""
        nobody = self.network.reputation().frame.selectExpr("'' as group_id", "user_id").limit(0)
        declared, cliques = self.data.members(), self.network.cliques()
        found = [
            nobody,
            declared.frame if declared else None,
            group_lists.largest_cliques(cliques.frame) if cliques else None,
        ]
        return self.context.workspace.write(stacked(each for each in found if each is not None)).frame

    @stage(ranker_rules)
    def group_recommendations(self) -> Table:
        def make() -> Content:
            write = self.context.workspace.write
            rules = self.context.settings.recommend
            members = self._members()
            users = write(members.select("user_id").distinct())
            proposed = write(self.scoring.best(users, group_lists.PROPOSED * rules.top_n)).frame
            fallback, ratings = self.item_lists.fallback().frame, self.data.ratings().frame
            offers = group_lists.offers(members, proposed, fallback, ratings, rules.top_n)
            asked = write(offers.join(members, "group_id", "inner")).frame
            judged = self.scoring.judged(write(self.scoring.scores_of(write(asked.select(PAIR).distinct()))))
            return self.scoring.cut(group_lists.ranked(asked, judged, rules), "group_id")

        return self.context.keep("group_recommendations", make)

    def candidates_for(self, items: Table) -> Table:
        """In: distinct item_id. Out: pairs."""
        context, top_n, users = self.context, self.context.settings.recommend.top_n, self.profiles.standing()
        ratings = self.data.ratings().only(*PAIR, "item", "rating")
        raters = context.grouped("item_id", partial(item_audiences.raters, top_n=top_n), ratings)
        trusters = context.grouped(
            "trustee", partial(item_audiences.trusters, top_n=top_n), self.data.links()
        )
        similar = context.grouped("item_id", item_audiences.most_similar, self.item_lists.similar_items())
        busiest = context.placement.largest(item_audiences.BUSIEST * top_n, ["reviews", "user"], users)
        found = context.placement.by_block(
            partial(item_audiences.Candidates, busiest=busiest["user"].to_numpy(), top_n=top_n),
            {
                "raters": Fetch(raters.only("item", "warmest"), "similar"),
                "trusters": Fetch(trusters, "warmest"),
            },
            items,
            raters.only("item_id", "raters", "warmest"),
            similar,
        )
        return context.map(unchanged, context.workspace.write(found), users.only("user", "user_id")).only(
            *PAIR
        )

    def _eligible(self, scores: Table) -> Table:
        expected = "expected_rating" if self.data.statistics().kind == "ratings" else lists.preference()
        judged = self.scoring.judged(scores.only(*PAIR, "item", "score")).where("eligible")
        return self.context.workspace.write(judged.select(*PAIR, "score", "rec", expected))

    def users_for(self, items: Table) -> DataFrame:
        """In: distinct item_id. Out: item_id, rank, user_id, score, rec, expected_rating.

        REC is the dear part, so the lesser candidates are judged only where the best leave a list short.
        """
        context, top_n = self.context, self.context.settings.recommend.top_n
        scores = context.workspace.write(self.scoring.scores_of(self.candidates_for(items)))
        ranked = context.grouped("item_id", item_audiences.ranked, scores)
        found = self._eligible(context.map(partial(item_audiences.first, top_n=top_n), ranked))
        listed = context.grouped("item_id", item_audiences.listed, found.only("item_id"))
        if (reserves := context.map(partial(item_audiences.reserves, top_n=top_n), ranked, listed)).rows:
            found = context.workspace.write(context.placement.stacked(found, self._eligible(reserves)))
        best = context.grouped("item_id", item_audiences.ranked, found)
        return context.map(partial(item_audiences.first, top_n=top_n), best).frame
