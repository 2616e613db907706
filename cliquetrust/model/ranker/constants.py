"""The ranker's constants. The weights of its signals are not among them: each run learns those.

Exponents and lengths were chosen on validation splits of seven public data sets, one value for all
(docs/quality.md). Bounds were chosen for memory.
"""

from typing import NamedTuple

import numpy as np


class Discount(NamedTuple):
    """(degree + shift) ** -power: the busier an item or a user, the less one of its entries says."""

    shift: float
    power: float

    def of(self, degree: np.ndarray) -> np.ndarray:
        return np.asarray((degree + self.shift) ** -self.power)


# Bounds
CATALOGUE_ITEMS = 400_000  # the head: the most prominent items, which have facts of their own
TAIL_CATEGORIES = 32  # the largest, which the tail is divided by
FACTOR_ITEMS = 32_768  # of those, the ones in the low-rank model
FACTOR_USERS = 32_768  # the best linked users, links to whom are in the low-rank model
PROPOSED_ITEMS = 8_192  # of those, the ones that the low-rank model may propose
MOST_CATEGORIES = 10_000
MOST_RATERS = 1_500  # about this many of an item's raters are sampled to find its neighbours
RATER_ITEMS = 200  # the newest items of each of those raters
NEIGHBOURS, NEIGHBOURS_PER_RATER = 100, 8
CONTACTS = 64
CONTACT_ITEMS = 128
MOST_LINKS = 500  # of one user, in the low-rank model
CANDIDATES = 180
RESERVED = 20  # candidates for the most prominent items, and as many for the most trending
VARIED_PER_PLACE = 6  # further candidates for each place in a list, under recommend.max_per_category
MOST_SCANNED = 20_000  # to find those among the items that are eligible
BASKETS_PER_USER = 32  # a block of items fetches about this many baskets for each of limits.block_users
FIT_USERS = 6_000

# The tail is also divided by these: a step's width, the first step, and the one past the last.
# Raters are counted in doublings of FEWEST_RATERS, and the mean as a share of the scale.
TAIL_STEPS = {"raters": (0.25, -8, 56), "mean": (0.1, 0, 11), "trend": (0.4, -3, 5), "activity": (0.5, -2, 4)}

# Candidates are the best by similarity + taste + CONTACTS_SHARE · contacts, each over the user's best.
CONTACTS_SHARE = 0.5
LEAST_TASTE = 0.3  # of the user's best, for an item that nothing else speaks for

# Likes
LEAST_STRENGTH = 0.7  # of the lowest rating, where the highest is 1
MOST_STRENGTH = 2.0  # of a count, where the median is 1
RATING_DAMPING = 3.5  # the raters at which an item's mean rating is believed half
MOMENTS = 1024  # the steps that time is counted in
ERAS = 32
ERA_BLUR = 2.0  # in eras
# A like fades by exp(-rate · the share of all likes that are newer). Faster rates made lists unsteady.
TREND_RATES = (5.0, 2.0)
TREND_SHIFT = 0.5  # likes that are added to both sides of the ratio of recent likes to expected ones
OWN_RATE = 15.0  # the same for a user's own likes, from their newest

# Item to item
FEWEST_RATERS = 1.5  # in voices. One rater's other items say too little of an item
SOURCE = Discount(0, 0.6)
RATER = Discount(5, 0.8)
TARGET = Discount(0, 0.4)
RARITY = Discount(3, 0.5)
SEEDS = 30  # the items most similar to a user's, whose own neighbours are a second step
LEAST_FANS = 0.5  # in voices, of an item in the fallback
# Of an item's best neighbour, in similar_items. Fainter ones rest on accounts without standing.
LEAST_SIMILAR = 0.01

# Contacts
CONTACT_LINKS = Discount(1, 0.5)
CONTACT_REVIEWS = Discount(5, 0.5)

# Low rank
RANK = 256
ROWS_PER_RANK = 6  # in little data the rank is lower
BANDS = (8, 3, 1)  # features are taken at the rank divided by each of these
PASSES = 4
ROW = Discount(3, 0.4)
COLUMN = Discount(3, 0.4)
LINK_ROW = Discount(5, 0.5)
LINK_COLUMN = Discount(5, 0.4)
LINK_WEIGHT = 0.5
RESTORE = Discount(3, -0.25)

SHORT_USER, SHORT_ITEM = 0.01, 0.003  # vectors of this length have half their cosine

# A sum is a feature as asinh(sum / its usual size).
USUAL_SIZE = {
    "contacts": 0.002,
    "similar": 0.02,
    "taste": 0.01,
    "circle": 0.001,
    "alike": 0.00002,
    "rare": 0.004,
    "two steps": 0.002,
}

# Fitting
NEWEST_SHARE = 0.125
RANDOM_SHARE = 0.2
# Towards the prior, in hidden reviews' log likelihoods: of a weight, and of how it varies by user.
SHRINKAGE, CONTEXT_SHRINKAGE = 15.0, 100.0
# The newest reviews share one moment's fashions. With less, the weights' noise made lists unsteady.
NEWEST_SHRINKAGE, NEWEST_CONTEXT_SHRINKAGE = 200.0, 3000.0
VALIDATION_DEPTH = 10
