"""From likes to the catalogue, users' baskets and items' neighbours."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from cliquetrust.execution.blocks import Fetch
from cliquetrust.execution.placement import Work, unchanged
from cliquetrust.execution.workspace import Content, Table
from cliquetrust.model.ranker import baskets, catalogue, constants, neighbours
from cliquetrust.model.ranker.catalogue import Catalogue
from cliquetrust.model.ranker.numbering import Numbering
from cliquetrust.model.ranker.strata import Strata
from cliquetrust.model.statistics import Statistics
from cliquetrust.pipeline.context import Context

Keep = Callable[[str, Callable[[], Content]], Table]


@dataclass(frozen=True)
class Numbered:
    catalogue: Catalogue
    numbers: Table  # item, item_id, number
    baskets: Table


@dataclass(frozen=True)
class Similarity(Numbered):
    samples: Table  # of each item's raters
    neighbours: Table


@dataclass(frozen=True)
class SimilaritySteps:
    """Its inputs are functions, since none is needed where the tables are adopted."""

    context: Context
    statistics: Statistics
    likes: Callable[[], Table]
    ages: Callable[[], np.ndarray]
    with_shelf: Callable[[Table], Table]  # adds categories and SHELF_COLUMNS to items
    shown: Work = unchanged  # the likes that count
    users: Table | None = None  # where only these will be scored

    def numbered(self, keep: Keep) -> Numbered:
        items = cache(self._items)
        known = Catalogue(keep("work/catalogue", lambda: self._catalogue(items())).collect().combine_chunks())
        numbers = keep("work/numbers", lambda: self._numbers(items(), known))
        return Numbered(known, numbers, keep("work/baskets", partial(self._baskets, numbers)))

    def similarity(self, numbered: Numbered, keep: Keep) -> Similarity:
        known, numbers, own = numbered.catalogue, numbered.numbers, numbered.baskets
        samples = keep("work/samples", partial(self._samples, own, known.numbering))
        nearest = keep("work/neighbours", partial(self._neighbours, samples, own, numbers, known.numbering))
        return Similarity(known, numbers, own, samples, nearest)

    def _items(self) -> Table:
        sums, shown = partial(catalogue.item_sums, ages=self.ages(), statistics=self.statistics), self.shown
        facts = self.context.placement.aggregate(
            ["item_id", "item"], lambda rows: sums(shown(rows)), self.likes(), finish=catalogue.item_facts
        )
        return self.with_shelf(self.context.workspace.write(facts))

    def _catalogue(self, items: Table) -> Content:
        placement = self.context.placement
        head = placement.largest(constants.CATALOGUE_ITEMS, ["prominence", "item"], items)
        strata = Strata.below(head, self.statistics)
        return strata.catalogue(head, placement.gather(placement.aggregate(["stratum"], strata.sums, items)))

    def _numbers(self, items: Table, known: Catalogue) -> Content:
        strata = Strata.below(known.facts[: known.head], self.statistics)
        return self.context.placement.numbered(["stratum", "item"], self.context.map(strata.ordering, items))

    def _baskets(self, numbers: Table) -> Content:
        likes = self.likes().only("user", "item", "strength", "rating", "moment", "voice", "draw")
        shown, ages = self.shown, self.ages()
        return self.context.placement.by_key(
            "user", lambda rows: baskets.baskets(shown(rows), ages), likes, numbers.only("item", "number")
        )

    def _samples(self, own: Table, numbering: Numbering) -> Content:
        placement, only = self.context.placement, None
        if self.users:
            theirs = placement.map(unchanged, self.users, own.only("user", "items"))
            only = neighbours.needed_by(placement.gather(theirs))
        draw = partial(neighbours.drawn_raters, numbering=numbering, only=only)
        drawn = self.context.map(draw, own.only(*baskets.LIKED, "voice", "draw"))
        return placement.by_key("number", neighbours.samples, drawn)

    def _neighbours(self, samples: Table, own: Table, numbers: Table, numbering: Numbering) -> Content:
        # Each sampled rater may fetch one basket, and scoring a user fetches several.
        (raters,) = self.context.placement.total(neighbours.sampled, samples.only("raters"))
        return self.context.placement.by_block(
            partial(neighbours.NeighbourSearch, numbering=numbering),
            {"baskets": Fetch(own.only(*baskets.LIKED), "sample", constants.RATER_ITEMS)},
            samples,
            numbers.only("number", "item_id"),
            users=int(raters) // constants.BASKETS_PER_USER + 1,
        )
