"""REP, cliques and TRUST."""

from dataclasses import dataclass
from functools import partial

from pyspark.sql import DataFrame

from cliquetrust.errors import InputError
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model import network, reputation, trust
from cliquetrust.model.cliques import edges
from cliquetrust.pipeline.clique_search import CliqueSearch
from cliquetrust.pipeline.context import Context, clique_rules, link_rule, stage, trust_rules
from cliquetrust.pipeline.data import Data


@dataclass(frozen=True)
class Network:
    context: Context
    data: Data

    @stage()
    def reputation(self) -> Table:
        def make() -> DataFrame:
            statistics = self.data.statistics()
            users = reputation.reputation(
                self.data.ratings().frame,
                self.data.roles().frame,
                statistics.max_helpfulness,
                statistics.helpfulness_has_gaps,
            )
            if self.context.settings.reputation.source == "helpfulness":
                return users
            users, links = self.context.workspace.write(users).frame, self.data.links().frame
            with network.analysis(users, links, self.context.workspace.checkpoint) as graph:
                return reputation.from_pagerank(users, graph.pagerank())

        return self.context.keep("reputation", make)

    def _undirected(self, pairs: Table, fewest_links: int = 1) -> Content:
        once = partial(edges.edges, fewest_links=fewest_links)
        return self.context.placement.by_key("first", once, self.context.map(edges.ends, pairs))

    @stage(link_rule)
    def edges(self) -> Table:
        fewest_links = 2 if self.context.settings.cliques.links == "mutual" else 1
        return self.context.keep(
            "work/edges", lambda: self._undirected(self.data.links().only("truster", "trustee"), fewest_links)
        )

    @stage()
    def mutual_share(self) -> float:
        """Of all links."""
        links, rules = self.data.links(), self.context.settings.cliques
        if rules.links == "mutual":
            return 2 * self.edges().rows / max(links.rows, 1)
        # A mutual pair of links is one edge.
        return 2 * (links.rows - self.edges().rows) / max(links.rows, 1)

    @stage(link_rule)
    def clique_search(self) -> CliqueSearch:
        return CliqueSearch(self.edges(), self.reputation(), self.context.placement)

    @stage(clique_rules)
    def clique_count(self) -> int:
        """Exact up to `cliques.max_count`."""
        rules = self.context.settings.cliques
        return self.clique_search().count(rules.min_size, rules.max_count + 1)

    @stage(clique_rules)
    def cliques(self) -> Table | None:
        """None where there are too many to list."""
        if self.clique_count() > self.context.settings.cliques.max_count:
            return None
        return self.context.keep(
            "cliques",
            lambda: self.clique_search().listing(self.context.settings.cliques.min_size, self.clique_count()),
        )

    @stage(clique_rules)
    def mates(self) -> Table:
        """Those of cliques."""
        size, write = self.context.settings.cliques.min_size, self.context.workspace.write
        if size == 2:
            return self.edges()
        return self.context.keep(
            "work/mates", lambda: self._undirected(write(self.clique_search().mates(size)))
        )

    @stage(trust_rules)
    def trust(self) -> Table:
        def make() -> DataFrame:
            mates, members = self.mates().frame, self.data.members()
            if members:
                mates = self.context.workspace.write(trust.with_group_mates(mates, members.frame)).frame
            are_linked = self.context.settings.cliques.links == "mutual" and not members
            return trust.trust(
                self.data.links().frame, mates, are_linked, self.reputation().frame, self.data.preferences()
            )

        return self.context.keep("trust", make)

    @stage(clique_rules)
    def contacts(self) -> Table:
        """The trust table less the one column that α and Δ change, so that variants share it."""
        return self.trust().only("truster", "trustee", "reliability", "in_clique")

    @property
    def too_many_cliques(self) -> str:
        most = self.context.settings.cliques.max_count
        return f"there are more than cliques.max_count ({most:,}) maximal cliques."

    def listed_cliques(self) -> Table:
        """For callers who want the cliques or nothing."""
        if table := self.cliques():
            return table
        raise InputError(
            f"No clique was listed: {self.too_many_cliques} Raise it or cliques.min_size, or use --count."
        )
