"""Learn the features' weights: a softmax over each user's candidates, shrunk towards a prior."""

import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.optimize import minimize

from cliquetrust.execution.index import Index
from cliquetrust.model.grouping import numbers, owners, packed, unpacked
from cliquetrust.model.ranker import constants
from cliquetrust.model.ranker.signals import CONTEXTS, FEATURES

# The features of an empty place are 0, and this is added to its score.
EMPTY = -1e4
# With fewer users, a figure would be mostly noise.
FEWEST_VALIDATED = 30
SHAPE = len(CONTEXTS), len(FEATURES)


def by_context(shape: tuple[int, int], for_everyone: float, for_others: float) -> np.ndarray:
    return np.vstack([np.full(shape[1], for_everyone), np.full((shape[0] - 1, shape[1]), for_others)])


SHRINKAGE = by_context(SHAPE, constants.SHRINKAGE, constants.CONTEXT_SHRINKAGE)
NEWEST_SHRINKAGE = by_context(SHAPE, constants.NEWEST_SHRINKAGE, constants.NEWEST_CONTEXT_SHRINKAGE)


def named(weights: np.ndarray) -> dict[str, Any]:
    """Signal → feature → context → weight."""
    tree: dict[str, Any] = {}
    for (signal, feature), column in zip(FEATURES, weights.T.tolist(), strict=True):
        tree.setdefault(signal, {})[feature] = dict(zip(CONTEXTS, column, strict=True))
    return tree


def from_named(tree: dict[str, Any]) -> np.ndarray:
    return np.array(
        [[tree[signal][feature][context] for signal, feature in FEATURES] for context in CONTEXTS]
    )


def prior(holdout: str) -> np.ndarray:
    """`scripts/benchmark prior` derives these from the public data sets."""
    return from_named(json.loads(files(__package__).joinpath("prior.json").read_text())[holdout])


def example_rows(
    users: pa.ChunkedArray,
    contexts: np.ndarray,
    features: np.ndarray,
    candidates: np.ndarray,
    starts: np.ndarray,
    wanted: np.ndarray,
) -> pa.Table:
    """For the users who want one of their candidates. Each one's list in `wanted` begins at `starts`."""
    pairs = owners(starts) << 32 | wanted.view(np.uint32)
    offered = np.arange(len(users))[:, None] << 32 | candidates.view(np.uint32)
    labels = np.where(candidates < 0, -1, Index(pairs)(offered.ravel()).reshape(offered.shape) >= 0)
    useful = (labels > 0).any(1)
    return pa.table(
        {
            "user": users.filter(useful),
            "wanted": np.diff(starts)[useful],
            "contexts": packed(contexts[useful]),
            "labels": packed(labels[useful]),
            "features": packed(features[useful] * (labels[useful] >= 0)[:, None]),
        }
    )


@dataclass(frozen=True)
class Examples:
    """The users who have a hidden item among their candidates."""

    contexts: np.ndarray  # users × CONTEXTS
    features: np.ndarray  # users × FEATURES × places
    labels: np.ndarray  # users × places: 1 for a hidden item, 0 for another, -1 for an empty place
    wanted: np.ndarray  # how many items each user has hidden

    @classmethod
    def of(
        cls, rows: pa.Table, shape: tuple[int, int] = SHAPE, places: int = constants.CANDIDATES
    ) -> "Examples":
        """From `example_rows`."""
        order = pc.sort_indices(rows["user"]).to_numpy()
        contexts, features, labels = (
            unpacked(rows[name].take(order), *each)
            for name, each in (
                ("contexts", shape[:1]),
                ("features", (shape[1], places)),
                ("labels", (places,)),
            )
        )
        return cls(contexts, features, labels.astype(np.int8), numbers(rows, "wanted")[order])

    def take(self, users: np.ndarray | slice) -> "Examples":
        return Examples(self.contexts[users], self.features[users], self.labels[users], self.wanted[users])

    def scores(self, weights: np.ndarray) -> np.ndarray:
        own = (self.contexts @ weights).astype(np.float32)
        return np.asarray((own[:, None] @ self.features)[:, 0] + np.float32(EMPTY) * (self.labels < 0))

    def ndcg(self, weights: np.ndarray) -> float:
        """Summed over the users."""
        depth = constants.VALIDATION_DEPTH
        best = np.argsort(-self.scores(weights), axis=1)[:, :depth]
        discount = 1 / np.log2(np.arange(depth) + 2)
        ideal = np.cumsum(discount)[np.minimum(self.wanted, depth).astype(int) - 1]
        return float(((np.take_along_axis(self.labels, best, 1) > 0) @ discount / ideal).sum())


class Likelihood:
    """The negative log likelihood of the hidden items, with its first two derivatives. It is convex."""

    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        # A user with many hidden items counts for more, but not in proportion.
        self.targets = ((examples.labels > 0) / np.sqrt(examples.wanted)[:, None]).astype(np.float32)
        self.totals = self.targets.sum(1)

    def _logs(self, weights: np.ndarray) -> np.ndarray:
        scores = self.examples.scores(weights)
        scores = np.maximum(scores - scores.max(1, keepdims=True), -50)  # denormal numbers are slow
        return np.asarray(scores - np.log(np.exp(scores).sum(1, keepdims=True)))

    def value_and_slope(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = self._logs(weights)
        errors = np.exp(logs) * self.totals[:, None] - self.targets
        slopes = (self.examples.features @ errors[:, :, None])[..., 0].astype(np.float64)
        return -float((self.targets * logs).sum(dtype=np.float64)), self.examples.contexts.T @ slopes

    def curvature(self, weights: np.ndarray) -> np.ndarray:
        features = self.examples.features
        contexts = self.examples.contexts
        chances = np.exp(self._logs(weights))
        means = features @ chances[:, :, None]
        spreads = (features * chances[:, None]) @ features.transpose(0, 2, 1) - means * means.transpose(
            0, 2, 1
        )
        pairs = (contexts[:, :, None] * contexts[:, None]).reshape(len(contexts), -1) * self.totals[:, None]
        blocks = (pairs.T @ spreads.reshape(len(contexts), -1)).reshape(np.repeat(weights.shape, 2))
        return np.asarray(blocks.transpose(0, 2, 1, 3).reshape(weights.size, -1), np.float64)


def fitted(examples: Examples, prior: np.ndarray, shrinkage: np.ndarray = SHRINKAGE) -> np.ndarray:
    if not len(examples.wanted):
        return prior
    likelihood, pull = Likelihood(examples), shrinkage.ravel()
    # In these coordinates the loss is nearly round, so a few steps reach its minimum.
    sizes, axes = np.linalg.eigh(likelihood.curvature(prior) + np.diag(pull))
    whitening = axes / np.sqrt(sizes)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        change = whitening @ point
        value, slope = likelihood.value_and_slope(prior + change.reshape(prior.shape))
        return value + pull @ change**2 / 2, (slope.ravel() + pull * change) @ whitening

    found = minimize(
        loss, np.zeros(prior.size), jac=True, method="L-BFGS-B", options={"gtol": 1e-3, "ftol": 1e-9}
    )
    return np.asarray(prior + (whitening @ found.x).reshape(prior.shape))


def firmness(examples: Examples) -> float:
    """In a handful of users, hiding a row changes the signals too much for the fit to mean anything."""
    return 1 + (FEWEST_VALIDATED / max(len(examples.wanted), 1)) ** 2


def learn(examples: Examples, users: int, holdout: str) -> dict[str, Any]:
    """The weights, and the NDCG of all these users, each half under weights that the other half gave."""
    start, halves = prior(holdout), [examples.take(slice(first, None, 2)) for first in (0, 1)]
    ndcg, shrinkage = None, NEWEST_SHRINKAGE if holdout == "newest" else SHRINKAGE
    if users >= FEWEST_VALIDATED:
        ndcg = round(
            sum(one.ndcg(fitted(other, start, shrinkage)) for one, other in (halves, halves[::-1])) / users, 4
        )
    weights = np.round(fitted(examples, start, firmness(examples) * shrinkage), 4)
    return {
        "holdout": holdout,
        "validation": {"ndcg": ndcg, "k": constants.VALIDATION_DEPTH, "users": users},
        "fitted_on": int((examples.labels > 0).sum()),
        "influence": _influence(examples, weights),
        "weights": named(weights),
    }


def _influence(examples: Examples, weights: np.ndarray) -> dict[str, float]:
    """The standard deviation of each signal's part among a user's candidates, averaged over users."""
    if not len(examples.wanted):
        return {}
    own, filled, found = (examples.contexts @ weights).astype(np.float32), examples.labels >= 0, {}
    for signal in dict(FEATURES):
        parts = (
            (own * [name == signal for name, _ in FEATURES]).astype(np.float32)[:, None] @ examples.features
        )[:, 0]
        found[signal] = round(float(parts.std(1, where=filled).mean()), 3)
    return found
