"""Similar items and the fallback."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cliquetrust.execution.index import positions
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import item_lists
from cliquetrust.model.grouping import numbers
from cliquetrust.model.ranker import audience
from cliquetrust.pipeline.context import Context, ranker_rules, stage
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.ranker import Learning
from cliquetrust.pipeline.scoring import Scoring


@dataclass(frozen=True)
class ItemLists:
    context: Context
    data: Data
    learning: Learning
    scoring: Scoring

    def _eligible(self) -> np.ndarray:
        return item_lists.eligible(self.scoring.shelf(), self.data.preferences().threshold)

    @stage(ranker_rules)
    def similar_items(self) -> Table:
        def make() -> Content:
            similarity, top_n = self.learning.similarity(), self.context.settings.recommend.top_n
            best = item_lists.SimilarItems.of(similarity.catalogue, self._eligible(), top_n)
            places = self.context.map(best, similarity.neighbours)
            ids = similarity.numbers.only("number", "item_id")
            return self.context.placement.by_key("page", item_lists.with_similar_ids, places, ids)

        return self.context.keep("similar_items", make)

    def _newcomers_scores(self, items: pa.Table) -> np.ndarray:
        nobody = audience.asking(
            pa.table({"user_id": np.zeros(len(items), int), "item_id": items["item_id"]})
        )
        users = nobody.append_column("user", nobody["user_id"])  # a key that no id hashes to
        scored = self.context.placement.gather(self.scoring.given(self.context.workspace.write(users)))
        return np.asarray(numbers(scored, "score")[positions(items["item_id"], scored["item_id"])])

    @stage(ranker_rules)
    def fallback(self) -> Table:
        def make() -> Content:
            rules, catalogue = self.context.settings.recommend, self.learning.similarity().catalogue
            items = item_lists.fallback_candidates(catalogue, self._eligible(), rules.top_n)
            if rules.order == "rec":  # no weights are learned
                return item_lists.fallback(items, np.log1p(numbers(items, "prominence")), rules)
            return item_lists.fallback(items, self._newcomers_scores(items), rules)

        return self.context.keep("fallback", make)
