"""The guard against fake accounts: from each account's mass to its standing, voice and market.

An account is vouched for as far as trust reaches it. One that is not still has a full voice, unless it is
part of a crowd: more unvouched accounts agreeing on one item than its vouched raters make plausible.

Accounts whose items next to no vouched account reviews form the separate market. They may be a ring, or
a country of their own. Their reviews count in full for each other, and not at all for anyone else.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from cliquetrust.model.grouping import Groups, numbers
from cliquetrust.model.keys import draws
from cliquetrust.model.statistics import Statistics

# These were set against the attacks of `evaluate`, on validation splits of the public data sets.
FULL_MASS = 0.5  # as a share of the mean mass of the accounts that walks reach
LEAST_STANDING = 0.002
FLOOR_POWER = 4  # of the share of reviewers that no walk reaches, which is the floor of standing
CROWD_BASE, CROWD_SLACK = 3.0, 2.5  # a crowd has over BASE + SLACK · its expected size
CROWD_POWER = 4  # how fast a crowd's credit falls beyond that
ITEM_EVIDENCE = 10.0  # the most vouched raters that one item is expected to show
SEPARATE_SHARE = 0.2  # of the expected vouched raters, under which a user's items are a separate market's
POOL_VOICES = 15.0


def mass_totals(users: pa.Table) -> np.ndarray:
    mass, reviewed = numbers(users, "mass"), numbers(users, "reviews") > 0
    return np.array([mass.sum(), (mass > 0).sum(), reviewed.sum(), (reviewed & (mass == 0)).sum()])


def vouched(users: pa.Table, totals: np.ndarray) -> pa.Table:
    """Adds `vouched`, in 0..1. Where walks reach nobody, everyone is."""
    mass, reached = totals[:2]
    # Squared, so that spreading one real link's trust over a ring loses nearly all of it.
    earned = (numbers(users, "mass") * reached / (FULL_MASS * mass)) ** 2 if reached else np.ones(len(users))
    return users.append_column("vouched", pa.array(np.round(np.minimum(earned, 1), 9)))


def review_totals(users: pa.Table) -> np.ndarray:
    reviews = numbers(users, "reviews")
    return np.array([reviews @ numbers(users, "vouched"), reviews.sum()])


@dataclass(frozen=True)
class Guard:
    statistics: Statistics
    usual: float  # the share of all reviewing that is vouched for
    floor: float  # where most reviewers are outside the network, being outside it says little
    salt: int

    @classmethod
    def of(cls, statistics: Statistics, masses: np.ndarray, reviews: np.ndarray, salt: int) -> "Guard":
        reviewers, unreached = masses[2:]
        usual = round(float(reviews[0] / max(reviews[1], 1)), 9)
        return cls(statistics, max(usual, 1e-9), float(unreached / max(reviewers, 1)) ** FLOOR_POWER, salt)

    def _credit(self, vouched: np.ndarray, unvouched: np.ndarray) -> np.ndarray:
        """It never falls below the usual amount, so that piling praise on a rival's item cannot sink it."""
        odds, found = (1 - self.usual) / self.usual, np.maximum(unvouched, 1e-9)
        # One more vouched rater than it has: by chance alone, a small item may have none.
        plausible = np.minimum(1, (CROWD_BASE + CROWD_SLACK * odds * (vouched + 1)) / found)
        return np.asarray(np.clip(odds * vouched / found, plausible**CROWD_POWER, 1))

    def sides(self, ratings: pa.Table) -> pa.Table:
        """In: ratings, with `vouched`. Out: each item's raters and likers, and their vouched shares."""
        items, share = Groups(ratings["item_id"]), numbers(ratings, "vouched")
        liked = self.statistics.is_liking(numbers(ratings, "rating"))
        sums = {"likers": liked, "vouched": share, "vouched_likers": liked * share}
        found = {name: items.sum(values) for name, values in sums.items()}
        return pa.table({"item_id": items.keys, "raters": items.count(), **found})

    def crowds(self, items: pa.Table) -> pa.Table:
        """In: their sides. Out: what each item says of its unvouched raters."""
        raters, likers, share, liking = (
            numbers(items, name) for name in ("raters", "likers", "vouched", "vouched_likers")
        )
        expected = self.usual * (raters - 1)
        weight = ITEM_EVIDENCE / np.maximum(expected, ITEM_EVIDENCE)
        return pa.table(
            {
                "item_id": items["item_id"],
                "liking_credit": self._credit(liking, likers - liking),
                "disliking_credit": self._credit(share - liking, raters - likers - (share - liking)),
                "expected": weight * expected,
                "found": weight * share,
            }
        )

    def conduct(self, ratings: pa.Table) -> pa.Table:
        """In: all of a user's ratings, with their items' crowds. Out: user_id, credit, apart."""
        users, liked = Groups(ratings["user_id"]), self.statistics.is_liking(numbers(ratings, "rating"))
        credit = np.where(liked, numbers(ratings, "liking_credit"), numbers(ratings, "disliking_credit"))
        expected, found = (users.sum(numbers(ratings, name)) for name in ("expected", "found"))
        apart = found + 0.5 < SEPARATE_SHARE * expected
        return pa.table({"user_id": users.keys, "credit": users.min(credit, 1.0), "apart": apart})

    def standing(self, users: pa.Table) -> pa.Table:
        """Adds standing, voice, market (1 for the separate one) and `draw`, which samples are taken by."""
        share = numbers(users, "vouched")
        credit = numbers(users, "credit", 1.0)
        keys = users["user"].to_numpy()
        apart = (numbers(users, "apart") > 0) & (share < 0.5)
        added = {
            "standing": np.round(np.maximum(np.maximum(share, LEAST_STANDING), self.floor * credit), 9),
            "voice": np.round(np.where(apart, 1.0, influence(share, credit)), 6),
            "market": apart.astype(np.int32),
            # A vouched user's draw is the same each night. Nobody else can pick theirs by picking an id.
            "draw": np.where(share >= 0.5, draws(keys, 0), draws(keys, self.salt)),
        }
        kept = users.drop_columns(["bucket", "credit", "apart"])
        return pa.table(dict(zip(kept.column_names, kept.columns, strict=True)) | added)


def influence(standing: Any, benefit: Any) -> Any:
    """A rater's standing, plus the benefit of the doubt for the rest. For arrays or columns."""
    return standing + benefit * (1 - standing)


def rating_benefit(voiceless: np.ndarray) -> np.ndarray:
    """However many they are, raters without a voice move an item's mean like POOL_VOICES with one."""
    return np.asarray(POOL_VOICES / np.maximum(voiceless, POOL_VOICES))
