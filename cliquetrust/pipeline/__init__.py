"""The stages, wired together. This package is the only place that passes tables between them.

data: clean ─┬→ network: reputation, cliques, trust ─┬→ learning: the ranker ─→ scoring: scores, REC
             └→ profiles: standing, users, items ────┘

From those come the lists: ranking (items for a user), item_lists, shared_lists and people.
"""

from collections.abc import Mapping
from typing import Any

import pyarrow.compute as pc

from cliquetrust.execution.memo import Memo
from cliquetrust.execution.sizing import ONE_TASK_ROWS
from cliquetrust.execution.threads import together
from cliquetrust.execution.workspace import Table, Workspace
from cliquetrust.pipeline.context import Context, workload
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.item_lists import ItemLists
from cliquetrust.pipeline.network import Network
from cliquetrust.pipeline.people import People
from cliquetrust.pipeline.profiles import Profiles
from cliquetrust.pipeline.ranker import Learning
from cliquetrust.pipeline.ranking import Ranking
from cliquetrust.pipeline.scoring import Scoring
from cliquetrust.pipeline.shared_lists import SharedLists
from cliquetrust.settings import Settings


class Pipeline:
    """Each stage runs when it is first called. A named pipeline's tables are those of a run."""

    def __init__(
        self,
        inputs: Mapping[str, Table],
        settings: Settings,
        workspace: Workspace,
        named: bool = False,
        memo: Memo | None = None,
        is_variant: bool = False,
    ) -> None:
        self.inputs, self.settings, self.workspace = inputs, settings, workspace
        if not is_variant:
            workspace.one_task = workload(inputs) <= min(ONE_TASK_ROWS, settings.limits.driver_rows)
        self.context = Context(inputs, settings, workspace, memo or Memo(), {} if named else None)
        self.data = Data(self.context)
        self.network = Network(self.context, self.data)
        self.profiles = Profiles(self.context, self.data, self.network)
        self.learning = Learning(self.context, self.data, self.network, self.profiles)
        shared = self.context, self.data, self.network
        self.scoring = Scoring(*shared, self.profiles, self.learning)
        self.item_lists = ItemLists(self.context, self.data, self.learning, self.scoring)
        self.ranking = Ranking(*shared, self.profiles, self.scoring, self.item_lists)
        self.shared_lists = SharedLists(*shared, self.profiles, self.scoring, self.item_lists)
        self.people = People(*shared, self.profiles, self.learning, self.ranking)

    def variant(self, settings: Settings, users: Table | None = None) -> "Pipeline":
        """The same data under other model, clique, blend or list settings, sharing what they leave alone."""
        inputs = {**self.inputs, **({"users": users} if users else {})}
        return Pipeline(inputs, settings, self.workspace, memo=self.context.memo, is_variant=True)

    def fitted(self) -> dict[str, Table]:
        """The tables with which a memo spares the same inputs and settings all fitting."""
        again = Pipeline(self.inputs, self.settings, self.workspace, memo=Memo(self.context.memo.kept))
        for pipeline in (self, again):  # the second takes only what it needs of all that the first has kept
            pipeline.network.reputation()
            pipeline.data.own_preferences()
            pipeline.scoring.sources()
            if self.settings.recommend.order == "blend":
                pipeline.scoring.ranker()
                pipeline.learning.closest_contacts()
        return again.context.memo.kept

    def lists(self) -> dict[str, Table]:
        """Every kind of list that a scoring run writes, by its table's name."""
        stages = {
            "recommendations": self.ranking.recommendations,
            "similar_items": self.item_lists.similar_items,
            "fallback": self.item_lists.fallback,
        }
        extra = {
            "people": self.people.people,
            "group_recommendations": self.shared_lists.group_recommendations,
        }
        stages |= {name: extra[name] for name in self.settings.output.extra}
        return dict(zip(stages, together(*stages.values(), at_once=2), strict=True))

    def summary(self) -> dict[str, Any]:
        """What the manifest of a scoring run says of the model."""
        ranks = self.ranking.recommendations().only("rank")
        counts = {
            "reviews": self.data.ratings().rows,
            "links": self.data.links().rows,
            "users": self.network.reputation().rows,
            "items": self.profiles.items().rows,
            "users_with_lists": self.context.placement.count(pc.field("rank") == 1, ranks),
        }
        is_blended = self.settings.recommend.order == "blend"
        return {"counts": counts, "ranker": self.learning.learned() if is_blended else None}
