"""Lists that take several users' scores: items for a group, and users for an item."""

from dataclasses import dataclass

from pyspark.sql import DataFrame

from cliquetrust.execution.frames import stacked
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import group_lists, item_audiences, lists
from cliquetrust.model.rec import PAIR
from cliquetrust.pipeline.context import Context, ranker_rules, stage
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.item_lists import ItemLists
from cliquetrust.pipeline.network import Network
from cliquetrust.pipeline.scoring import Scoring


@dataclass(frozen=True)
class SharedLists:
    context: Context
    data: Data
    network: Network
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
            judged = self.scoring.judged(write(asked.select(PAIR).distinct()))
            return self.scoring.cut(group_lists.ranked(asked, judged, rules), "group_id")

        return self.context.keep("group_recommendations", make)

    def users_for(self, items: Table) -> DataFrame:
        """In: distinct item_id. Out: item_id, rank, user_id, score, rec, expected_rating."""
        top_n, write = self.context.settings.recommend.top_n, self.context.workspace.write
        known = (
            self.item_lists.similar_items(),
            self.data.ratings(),
            self.data.links(),
            self.network.reputation(),
        )
        similar, ratings, links, users = (table.frame for table in known)
        pairs = item_audiences.candidates(items.frame, similar, ratings, links, users, top_n)
        ranked = item_audiences.ranked(self.scoring.judged(write(pairs)), top_n)
        expected = "expected_rating" if self.data.statistics().kind == "ratings" else lists.preference()
        return write(ranked.select("item_id", "rank", "user_id", "score", "rec", expected)).frame
