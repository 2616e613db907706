"""Whom each user may want to trust. Circles are built twice: to learn from hidden links, and to score."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from cliquetrust.execution.blocks import Fetch
from cliquetrust.execution.placement import unchanged
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model.people import candidates, circles, constants, scoring
from cliquetrust.model.ranker.audience import with_preferences
from cliquetrust.model.ranker.constants import FIT_USERS
from cliquetrust.model.standing import LISTED_ONCE
from cliquetrust.pipeline.context import Context, link_rule, list_rules, stage
from cliquetrust.pipeline.data import Data
from cliquetrust.pipeline.network import Network
from cliquetrust.pipeline.profiles import Profiles
from cliquetrust.pipeline.ranker import Learning
from cliquetrust.pipeline.ranking import Ranking


@dataclass(frozen=True)
class People:
    context: Context
    data: Data
    network: Network
    profiles: Profiles
    learning: Learning
    ranking: Ranking

    def hides_both_ways(self) -> bool:
        return self.network.mutual_share() > constants.NEARLY_ALL_MUTUAL

    @stage(link_rule)
    def _links(self) -> Table:
        once = self.context.settings.cliques.links == "either" and self.network.mutual_share() < LISTED_ONCE
        keyed = partial(circles.keyed, listed_once=once, hidden_together=self.hides_both_ways())
        return self.context.map(keyed, self.data.stated_links())

    def _scored(
        self, users: Table, with_hidden: bool, score: Callable[[scoring.Profiles, pa.Table], pa.Table]
    ) -> Content:
        """In: user, and what `score` needs besides."""
        context, standing, similarity = self.context, self.profiles.standing(), self.learning.similarity()
        sides = context.map(partial(circles.sides, with_hidden=with_hidden), self._links())
        degrees = context.workspace.write(
            context.placement.aggregate(["user"], circles.degrees, sides.only("user"))
        )
        contacts = context.map(circles.as_contacts, degrees, standing.only("user", "vouched", "market"))
        lookups = contacts, standing.only("user", "market")
        linked = context.grouped("user", circles.circles, sides, *lookups)
        baskets = similarity.baskets.only("user", "items")
        famous = context.placement.largest(
            2 * constants.CANDIDATES, ["trusters", "user"], linked.only("user", "trusters")
        )
        fetches = {
            "circles": Fetch(linked.only(*candidates.FETCHED), "contacts"),
            "samples": Fetch(
                similarity.samples.only("number", "raters", "sample"), "items", constants.RATERS
            ),
        }
        proposer = partial(candidates.Proposer, famous=np.array(famous["user"]))
        own = standing.only("user", "reviews", "market"), linked, baskets
        proposed = context.workspace.write(context.placement.by_block(proposer, fetches, users, *own))

        facts = linked.only("user", "links", "trusters", "trustees", "contacts")
        profiles = context.map(
            unchanged, standing.only(*scoring.PROFILE), self.profiles.reputations(), facts, baskets
        )
        numbering = similarity.catalogue.numbering
        return context.placement.by_block(
            lambda fetched: partial(score, scoring.Profiles(fetched, numbering)),
            {"profiles": Fetch(profiles, "candidates", constants.CONTACTS)},
            proposed,
        )

    @stage(link_rule)
    def _examples(self) -> pa.Table:
        hiding = self.context.grouped("user", circles.wanted, self._links())
        placement = self.context.placement
        users = self.context.workspace.write(placement.largest(FIT_USERS, ["draw"], hiding))
        return placement.gather(self._scored(users, False, scoring.Profiles.examples))

    def listed(self, without: str | None = None) -> Content:
        weights, top_n = scoring.learn(self._examples(), without), self.context.settings.recommend.top_n
        users = self.context.map(
            partial(with_preferences, defaults={}), self.ranking.audience().only("user_id")
        )
        return self._scored(users, True, partial(scoring.Profiles.best, weights=weights, top_n=top_n))

    @stage(list_rules)
    def people(self) -> Table:
        return self.context.keep("people", self.listed)
