"""Score a block of users: for their lists, for given items, or as examples to learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.model.grouping import flat, list_starts, numbers, owners, places
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.audience import Audience, Lists
from cliquetrust.model.ranker.catalogue import TRENDS
from cliquetrust.model.ranker.fitting import example_rows
from cliquetrust.model.ranker.kernels import sums
from cliquetrust.model.ranker.kernels.candidates import Shelf, propose
from cliquetrust.model.ranker.kernels.pairs import strongest_sources
from cliquetrust.model.ranker.kernels.sparse import Rows
from cliquetrust.model.ranker.names import PART_COLUMNS, SIGNALS
from cliquetrust.model.ranker.reasons import SEVERAL, as_number, strongest
from cliquetrust.model.ranker.signals import FEATURES, Evidence, Signals
from cliquetrust.model.statistics import Statistics
from cliquetrust.model.variety import within_cap
from cliquetrust.settings.model import Blend, Recommend

SOURCES_KEPT = 3
Chosen = tuple[np.ndarray, np.ndarray]  # users, and places among their candidates


def _chosen_parts(all_parts: np.ndarray, chosen: Chosen) -> np.ndarray:
    return np.round(all_parts[chosen[0], :, chosen[1]].astype(np.float64), 5)


def _scores(audience: Audience, parts: np.ndarray, chosen: Chosen) -> dict[str, pa.Array]:
    return {"user_id": audience.users["user_id"].take(chosen[0]), "score": np.round(parts.sum(1), 9)}


@dataclass(frozen=True)
class Scorer:
    """Its functions take users as `Audience` does, and the lists that were fetched for them."""

    signals: Signals
    shelf: Shelf
    statistics: Statistics

    def lists(self, tables: dict[str, pa.Table]) -> Lists:
        signals = self.signals
        return Lists(tables, signals.catalogue.numbering, signals.onward, self.shelf, self.statistics)

    def _evidence(self, audience: Audience, candidates: np.ndarray, found: np.ndarray) -> Evidence:
        return self.signals.evidence(audience, audience.lists.local.rows[candidates], found)

    def _proposed(
        self,
        audience: Audience,
        width: int,
        exclude_seen: bool,
        given: np.ndarray | None = None,
        reserved: int = 2 * constants.RESERVED,
    ) -> tuple[np.ndarray, np.ndarray]:
        """This many candidates for each user, or none and the given ones, with their sums."""
        lists, viewers = audience.lists, audience.viewers(self.signals.rarity)
        candidates = np.full((len(audience.users), width), -1, np.int32)
        tastes = (audience.tastes[0] + audience.tastes[1]) @ self.signals.proposed[: None if width else 0].T
        seeds = propose(viewers, tastes, lists.arrays, lists.shelf, candidates, reserved, exclude_seen)
        candidates = candidates if given is None else given
        found = sums.add_up(viewers, lists.arrays, seeds, lists.onward, candidates, len(lists.local))
        return candidates, found

    def examples(self, lists: Lists, users: pa.Table) -> pa.Table:
        """In: users with `wanted`. Out: rows for `Examples`."""
        audience = Audience(users, lists, self.signals.factors)
        candidates, found = self._proposed(audience, constants.CANDIDATES, True)
        evidence, starts = self._evidence(audience, candidates, found), list_starts(users["wanted"])
        wanted = lists.number(flat(users["wanted"]))
        return example_rows(users["user"], evidence.contexts, evidence.stacked(), candidates, starts, wanted)


@dataclass(frozen=True)
class Ranker(Scorer):
    """Out: user_id, the item, score, its parts, reasons, because_of, sources and source_shares."""

    weights: np.ndarray
    blend: Blend
    rules: Recommend

    def best(self, lists: Lists, users: pa.Table) -> pa.Table:
        """Each user's best candidates, by number: enough that a list is almost sure to be full after ξ."""
        audience, top_n = Audience(users, lists, self.signals.factors), self.rules.top_n
        varied = constants.VARIED_PER_PLACE * top_n if self.rules.max_per_category else 0
        width = max(constants.CANDIDATES, 2 * top_n + 2 * constants.RESERVED) + varied
        candidates, found = self._proposed(
            audience, width, self.rules.exclude_seen, reserved=2 * constants.RESERVED + varied
        )
        evidence = self._evidence(audience, candidates, found)
        parts = self._parts(evidence)
        order = np.lexsort((candidates, -parts.sum(1), candidates < 0))

        # Where some contacts' reviews are unseen, an item must be able to bear one more lowest rating.
        unseen = ~(audience.sees_all_contacts() & self.rules.exclude_seen)[:, None]
        base, threshold = 1 - numbers(users, "alpha")[:, None], numbers(users, "threshold")[:, None]
        weight = base * lists.shelf.sums[candidates, 0] + found[..., sums.BOOST] + unseen
        total = base * lists.shelf.sums[candidates, 1] + found[..., sums.BOOSTED_RATINGS]
        with np.errstate(invalid="ignore"):
            is_safe = (
                total + unseen * self.statistics.scale[0]
                > (threshold + 1e-4 * self.statistics.width) * weight
            )
        is_safe = np.take_along_axis(is_safe & np.isfinite(threshold), order, 1)
        ordered, lengths = np.take_along_axis(candidates, order, 1), top_n + unseen * (1 + top_n // 10)
        needed = np.cumsum(is_safe, axis=1) - is_safe < lengths
        if cap := self.rules.max_per_category:
            entries = lists.local.rows[ordered.ravel()].clip(min=0), is_safe.ravel().astype(np.float32)
            rows = Rows(np.arange(len(users) + 1) * width, *entries)
            needed = within_cap(rows, self.signals.categories, cap, lengths.ravel()).reshape(-1, width)
        user, place = np.nonzero(needed & (ordered >= 0))
        chosen = user, order[user, place]
        rows = self._described(audience, candidates, found, evidence, parts, chosen)
        return rows.add_column(1, "number", pa.array(lists.local.numbers[candidates[chosen]]))

    def given(self, lists: Lists, users: pa.Table, explained: bool) -> pa.Table:
        """In: users with a short list of distinct items, from `asking`. The item is item_id and item.

        Nothing after the score is there unless it is `explained`.
        """
        audience, starts = Audience(users, lists, self.signals.factors), list_starts(users["asked"])
        chosen, keys = (owners(starts), places(starts)), flat(users["asked_keys"])[::2]
        own_market, public = lists.number(keys | audience.market[chosen[0]]), lists.number(keys)
        candidates = np.full((len(users), np.diff(starts).max(initial=1)), -1, np.int32)
        candidates[chosen] = np.where(own_market >= 0, own_market, public)
        _, found = self._proposed(audience, 0, False, candidates)
        evidence = self._evidence(audience, candidates, found)
        parts = self._parts(evidence)
        if explained:
            rows = self._described(audience, candidates, found, evidence, parts, chosen)
        else:
            rows = pa.table(_scores(audience, _chosen_parts(parts, chosen), chosen))
        return rows.add_column(1, "item_id", pc.list_flatten(users["asked"])).append_column(
            "item", pa.array(keys)
        )

    @cached_property
    def _by_signal(self) -> np.ndarray:
        """SIGNALS × FEATURES: a signal's multiplier for each of its features."""
        rows = [
            [getattr(self.blend, signal) * (name == signal) for name, _ in FEATURES] for signal in SIGNALS
        ]
        return np.array(rows, np.float32)

    def _parts(self, evidence: Evidence) -> np.ndarray:
        """Users × SIGNALS × places."""
        own = (evidence.contexts @ self.weights).astype(np.float32)
        return np.asarray((own[:, None] * self._by_signal) @ evidence.stacked())

    def _described(
        self,
        audience: Audience,
        candidates: np.ndarray,
        found: np.ndarray,
        evidence: Evidence,
        all_parts: np.ndarray,
        chosen: Chosen,
    ) -> pa.Table:
        catalogue, lists, tallies = self.signals.catalogue, audience.lists, found[chosen]
        items = lists.local.rows[candidates[chosen]]
        parts = _chosen_parts(all_parts, chosen)
        starts = np.searchsorted(chosen[0], np.arange(len(candidates) + 1))
        liked = self.statistics.is_liking(flat(audience.users["ratings"]))
        sources, values = strongest_sources(
            Rows(starts, candidates[chosen], tallies[:, sums.SIMILAR].copy()),
            Rows(audience.own.starts, audience.own_rows, audience.own.values * liked),
            lists.arrays.neighbours,
            len(lists.local) + 1,
            SOURCES_KEPT,
        )
        # What is typical of a stratum need not be true of one of its items.
        in_head, feature = items < catalogue.head, evidence.features
        has_fans = in_head & (catalogue.column("fans")[items] >= SEVERAL)
        is_similar = (sources[:, 0] >= 0) & (parts[:, SIGNALS.index("similar")] > 0)
        holds = {
            "trusted": tallies[:, sums.TRUSTED] > 0,  # REC's join then counts those who like it
            "circle": (tallies[:, sums.FANS] >= SEVERAL),
            "similar": is_similar,
            "taste": has_fans & (feature["taste", "product 1"][chosen] > 0),
            "popular": has_fans & (feature["popular", "log"][chosen] > 0),
            "trending": (catalogue.column(TRENDS[0])[items] >= 1)
            & (feature["trending", TRENDS[0]][chosen] > 0.2)
            & has_fans,
            "era": feature["era", "blurred"][chosen] > 0.2,
            "rating": in_head & (feature["rating", "mean"][chosen] > 0),
            "category": (evidence.own_in_category[chosen] >= SEVERAL)
            & (feature["category", "lift"][chosen] > 0),
        }
        known, ids = sources >= 0, lists.item_ids
        source_starts = np.append(0, np.cumsum(known.sum(1))).astype(np.int32)
        shares = values / np.maximum(tallies[:, sums.SIMILAR, None], 1e-30)
        return pa.table(
            {
                **_scores(audience, parts, chosen),
                **dict(zip(PART_COLUMNS, parts.T, strict=True)),
                "reasons": as_number(strongest(parts, [holds[signal] for signal in SIGNALS])),
                "because_of": ids.take(pa.array(sources[:, 0], mask=~is_similar)),
                "sources": pa.ListArray.from_arrays(source_starts, ids.take(sources[known])),
                "source_shares": pa.ListArray.from_arrays(source_starts, shares[known]),
            }
        )
