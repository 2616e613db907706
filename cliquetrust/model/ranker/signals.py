"""The features of each user's candidates. Each belongs to one signal, and is about 1 in size."""

from dataclasses import dataclass

import numpy as np

from cliquetrust.model.grouping import owners
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.audience import Audience
from cliquetrust.model.ranker.catalogue import TRENDS, Catalogue, era_of, trend
from cliquetrust.model.ranker.kernels import pairs, sums
from cliquetrust.model.ranker.kernels.sparse import Rows
from cliquetrust.model.ranker.low_rank import Factors

FEATURES = (
    ("trusted", "contacts"),
    ("trusted", "alike"),
    ("circle", "trusters"),
    *(("circle", f"{measure} {band}") for band in constants.BANDS[::2] for measure in ("product", "cosine")),
    *(
        ("similar", name)
        for name in ("sum", "root of squares", "root of fourths", "recent", "rare", "two steps")
    ),
    *(("taste", f"{measure} {band}") for band in constants.BANDS for measure in ("product", "cosine")),
    ("taste", "activity"),
    ("taste", "length"),
    ("popular", "log"),
    ("popular", "log squared"),
    *(("trending", name) for name in TRENDS),
    ("era", "sharp"),
    ("era", "blurred"),
    ("rating", "mean"),
    ("category", "lift"),
    ("category", "share"),
)
# A feature's weight is linear in these facts of the user.
CONTEXTS = ("everyone", "reviews", "few reviews", "links", "mainstream", "absence")


@dataclass(frozen=True)
class Evidence:
    """Arrays are users × places, after any other axis."""

    contexts: np.ndarray  # users × CONTEXTS
    features: dict[tuple[str, str], np.ndarray]
    own_in_category: np.ndarray

    def stacked(self) -> np.ndarray:
        """Users × FEATURES × places."""
        return np.stack([self.features[name] for name in FEATURES], axis=1, dtype=np.float32)


def _squashed(values: np.ndarray, name: str) -> np.ndarray:
    return np.asarray(np.arcsinh(values / np.float32(constants.USUAL_SIZE[name])))


class Signals:
    """All of the model that is not a list for one item or user. Its size is bounded."""

    def __init__(self, catalogue: Catalogue, factors: Factors, onward: Rows, eras: Rows) -> None:
        """`onward` has the neighbours of the first items."""
        self.catalogue, self.factors, self.onward, self.eras = catalogue, factors, onward, eras
        support, raters = catalogue.column("support"), catalogue.column("raters")
        logs, voices = np.log(support + 0.5), catalogue.voices()
        # Against the item of a typical review, so that the size of the site drops out.
        self.popularity = (logs - np.float32(voices @ logs / max(voices.sum(), 1))) / 2
        self.trends = [
            trend(catalogue.column(name), support, rate)
            for name, rate in zip(TRENDS, constants.TREND_RATES, strict=True)
        ]
        self.offset, self.activity = catalogue.column("offset"), catalogue.column("activity")
        self.rarity = constants.RARITY.of(raters)
        self.categories, self.category_shares = catalogue.categories
        self.dated = np.bincount(owners(eras.starts), eras.values, catalogue.size + 1).astype(np.float32)

        rank, self.restore = factors.items.shape[1], constants.RESTORE.of(raters)
        self.bands = np.array(
            [np.arange(rank) < np.ceil(rank / band) for band in constants.BANDS], np.float32
        )
        self.lengths = np.pad(np.sqrt(self.bands @ factors.items.T**2), ((0, 0), (0, 1)))
        logs = np.log(self.lengths[-1] + constants.SHORT_ITEM)
        self.log_length = logs - np.average(logs, weights=raters[: len(logs)] + 1e-6)
        proposed = min(constants.PROPOSED_ITEMS, len(factors.items))
        self.proposed = factors.items[:proposed] * self.restore[:proposed, None]

    def evidence(self, audience: Audience, candidates: np.ndarray, found: np.ndarray) -> Evidence:
        """`candidates` are rows of the catalogue, and `found` has the sums that `add_up` gives for them."""
        counts, shares = pairs.usual_categories(
            candidates, audience.own_in_catalogue, self.categories, self.category_shares
        )
        size = np.diff(audience.own.starts).astype(np.float32)[:, None]
        popularity = self.popularity[candidates]
        expected = (size + 2) * np.maximum(shares, 1e-6)
        features = {
            ("trusted", "contacts"): _squashed(found[..., sums.TRUSTED], "contacts"),
            ("circle", "trusters"): _squashed(found[..., sums.INBOUND], "contacts"),
            ("similar", "sum"): _squashed(found[..., sums.SIMILAR], "similar"),
            ("similar", "root of squares"): _squashed(np.sqrt(found[..., sums.SQUARES]), "similar"),
            ("similar", "recent"): _squashed(found[..., sums.RECENT], "similar"),
            ("similar", "root of fourths"): _squashed(np.sqrt(np.sqrt(found[..., sums.FOURTHS])), "similar"),
            ("similar", "rare"): _squashed(found[..., sums.RARE], "rare"),
            ("similar", "two steps"): _squashed(found[..., sums.TWO_STEPS], "two steps"),
            ("trusted", "alike"): _squashed(found[..., sums.ALIKE], "alike"),
            ("taste", "activity"): self.activity[candidates],
            ("taste", "length"): self.log_length[np.minimum(candidates, len(self.factors.items))],
            ("popular", "log"): popularity,
            ("popular", "log squared"): popularity**2,
            **{
                ("trending", name): trend[candidates] for name, trend in zip(TRENDS, self.trends, strict=True)
            },
            ("rating", "mean"): 8 * self.offset[candidates],
            ("category", "lift"): (shares > 0) * np.log((counts + 2 * shares + 1e-6) / expected),
            ("category", "share"): 3 * counts / (size + 2),
            **self._low_rank(audience, candidates),
            **self._eras(audience, candidates),
        }
        return Evidence(self._contexts(audience), features, counts)

    def _low_rank(self, audience: Audience, candidates: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        sides = dict(zip(("taste", "circle"), audience.tastes, strict=True))
        named = [(signal, name.split()[1]) for signal, name in FEATURES if name.startswith("product")]
        bands = [constants.BANDS.index(int(band)) for _, band in named]
        vectors = np.stack(
            [sides[signal] * self.bands[band] for (signal, _), band in zip(named, bands, strict=True)], axis=1
        )
        products = pairs.products(candidates, self.factors.items, vectors)
        norms = np.linalg.norm(vectors, axis=2)
        factored, features = np.minimum(candidates, len(self.factors.items)), {}
        for place, ((signal, name), band) in enumerate(zip(named, bands, strict=True)):
            # A short vector's direction rests on next to nothing.
            lengths = (norms[:, place, None] + constants.SHORT_USER) * (
                self.lengths[band][factored] + constants.SHORT_ITEM
            )
            features[signal, f"product {name}"] = _squashed(
                products[:, place] * self.restore[candidates], signal
            )
            features[signal, f"cosine {name}"] = 4 * products[:, place] / lengths
        return features

    def _eras(self, audience: Audience, candidates: np.ndarray) -> dict[tuple[str, str], np.ndarray]:
        """The log of how much likelier than by chance it is that user and item were active in one era."""
        eras, dated = constants.ERAS, ~np.isnan(audience.ages)
        cells = audience.owner[dated] * eras + era_of(audience.ages[dated])
        counts = np.bincount(cells, minlength=len(candidates) * eras).reshape(-1, eras)
        shares = (counts + 0.5 / eras) / (counts.sum(1, keepdims=True) + 0.5)
        blur = np.exp(-0.5 * (np.subtract.outer(np.arange(eras), np.arange(eras)) / constants.ERA_BLUR) ** 2)
        vectors = np.stack([shares, shares @ (blur / blur.sum(0))], axis=1).astype(np.float32)
        lifts = (eras * pairs.overlaps(candidates, self.eras, vectors) + 1) / (
            self.dated[candidates][:, None] + 1
        )
        logs = np.log((lifts + 0.1) / 1.1)
        return {("era", "sharp"): logs[:, 0], ("era", "blurred"): logs[:, 1]}

    def _contexts(self, audience: Audience) -> np.ndarray:
        size = audience.column("size")
        mainstream = np.bincount(
            audience.owner, self.popularity[audience.own_in_catalogue.columns], len(size)
        ) / (size + 1)
        contexts = {
            "everyone": np.ones(len(size)),
            "reviews": (np.log1p(size) - 2.5) / 1.5,
            "few reviews": 2 / (size + 1),
            "links": (np.log1p(audience.column("links")) - 1.5) / 1.5,
            "mainstream": 2 * mainstream,
            "absence": 3 * audience.absence,
        }
        return np.column_stack([contexts[name] for name in CONTEXTS]).astype(np.float32)
