"""Score a block of users' candidates: for their lists, or as examples to learn from."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cliquetrust.execution.index import Index, distinct_numbers
from cliquetrust.model.grouping import flat, list_starts, numbers, owners, places, unpacked
from cliquetrust.model.people import constants
from cliquetrust.model.people.candidates import numbered
from cliquetrust.model.people.circles import has_standing
from cliquetrust.model.people.kernels import paths
from cliquetrust.model.ranker import fitting
from cliquetrust.model.ranker.baskets import as_rows, matrix
from cliquetrust.model.ranker.constants import CONTEXT_SHRINKAGE, RARITY, SHRINKAGE
from cliquetrust.model.ranker.numbering import Local, Numbering
from cliquetrust.model.ranker.reasons import SEVERAL, as_codes, strongest

PROFILE = ("user", "user_id", "reviews", "vouched", "market")
CODES = np.array([code for code, _ in constants.FEATURES.values()])


@dataclass(frozen=True)
class Evidence:
    """Arrays are users × places, after any other axis."""

    rows: np.ndarray  # of the profiles, or -1 where nobody may be offered
    contexts: np.ndarray  # users × CONTEXTS
    features: np.ndarray  # users × FEATURES × places
    holds: dict[str, np.ndarray]  # whether a reason's words are true


class Profiles:
    """Holds the candidates' profiles, circles and baskets."""

    def __init__(self, fetched: dict[str, pa.Table], numbering: Numbering) -> None:
        self.table = fetched["profiles"]
        self.local = Local(numbering, flat(self.table["items"]), flat(fetched["rows"]["items"]))
        self.rarity = RARITY.of(numbering.raters[self.local.rows])
        linked = distinct_numbers(flat(self.table["contacts"]))
        self.row_of, self.number, self.size = Index(self.table["user"].to_numpy()), Index(linked), len(linked)
        self.circles = numbered(self.table, "contacts", self.number, constants.CONTACTS)
        self.baskets = self._items(self.table, self.rarity)
        names = ("links", "trusters", "trustees", "reputation", *PROFILE[2:])
        self.columns = {name: np.append(numbers(self.table, name), 0) for name in names}

    def _items(self, users: pa.Table, values: np.ndarray) -> paths.Rows:
        starts, items = list_starts(users["items"]), self.local(flat(users["items"]))
        return as_rows(
            matrix(starts, items, values[items] * (places(starts) < constants.OWN_ITEMS), len(values))
        )

    def evidence(self, users: pa.Table) -> Evidence:
        starts = list_starts(users["candidates"])
        sums = unpacked(users["sums"], constants.CANDIDATES, paths.SUMS)
        rows = np.full(sums.shape[:2], -1, np.int32)
        rows[owners(starts), places(starts)] = self.row_of(flat(users["candidates"]))
        theirs = {name: values[rows] for name, values in self.columns.items()}
        links, reviews, market = (numbers(users, name)[:, None] for name in ("links", "reviews", "market"))

        near = matrix(
            list_starts(users["near"]), self.number(flat(users["near"])), flat(users["nearness"]), self.size
        )
        three_steps = paths.overlaps(as_rows(near), self.circles, rows, self.size)
        shared_items, rare_items = (
            paths.overlaps(self._items(users, values), self.baskets, rows, len(values))
            for values in (np.ones_like(self.rarity), self.rarity)
        )
        sizes = np.sqrt(
            (np.minimum(reviews, constants.OWN_ITEMS) + 3)
            * (np.minimum(theirs["reviews"], constants.OWN_ITEMS) + 3)
        )
        root = np.sqrt(theirs["links"] + 1)
        features = {
            "clique members": np.log(np.maximum(sums[..., paths.CLIQUE_MEMBERS], 1)),
            "clique links": np.log1p(sums[..., paths.CLIQUE_LINKS]) / 2,
            "clique weight": sums[..., paths.CLIQUE_WEIGHT],
            "shared": np.log1p(sums[..., paths.SHARED]),
            "shared by rarity": sums[..., paths.BY_RARITY],
            "shared by root": sums[..., paths.BY_ROOT],
            "trusted by contacts": sums[..., paths.FORWARD],
            "trusts contacts": sums[..., paths.BACKWARD],
            "overlap": 5 * sums[..., paths.SHARED] / (root * np.sqrt(links + 1)),
            "three steps": three_steps,
            "three steps by degree": three_steps / root**2,
            "trusts you": sums[..., paths.TRUSTS_YOU],
            "rare items": sums[..., paths.RARE_ITEMS],
            "shared items": np.log1p(shared_items),
            "cosine": rare_items / sizes,
            "trusters": np.log1p(theirs["trusters"]) / 2,
            "trustees": np.log1p(theirs["trustees"]) / 2,
            "reviews": np.log1p(theirs["reviews"]) / 2,
            "reputation": theirs["reputation"],
            "busier": np.abs(np.log((theirs["links"] + 1) / (links + 1))) / 2,
        }
        features |= {name: np.arcsinh(scale * features[name]) for name, scale in constants.SCALES.items()}
        holds = {
            "clique": sums[..., paths.CLIQUE_MEMBERS] >= 2,
            "shared_contacts": sums[..., paths.SHARED] > 0,
            "trusts_you": sums[..., paths.TRUSTS_YOU] > 0,
            "taste": shared_items >= SEVERAL,
            "reputation": theirs["trusters"] >= SEVERAL,
        }
        rows[~has_standing(theirs["vouched"], theirs["market"], market)] = -1
        contexts = np.hstack(
            [np.ones_like(links), (np.log1p(links) - 2.5) / 1.5, (np.log1p(reviews) - 2.5) / 1.5]
        )
        stacked = np.stack([features[name] * (rows >= 0) for name in constants.FEATURES], 1, dtype=np.float32)
        return Evidence(rows, contexts.astype(np.float32), stacked, holds)

    def examples(self, users: pa.Table) -> pa.Table:
        """In: users with `wanted`. Out: rows for `Examples`."""
        evidence, starts = self.evidence(users), list_starts(users["wanted"])
        wanted = self.row_of(flat(users["wanted"]))
        return fitting.example_rows(
            users["user"], evidence.contexts, evidence.features, evidence.rows, starts, wanted
        )

    def best(self, users: pa.Table, weights: np.ndarray, top_n: int) -> pa.Table:
        """Out: user_id, rank, trustee, score, reason_codes."""
        evidence = self.evidence(users)
        terms = (evidence.contexts @ weights)[:, :, None] * evidence.features
        scores, rows = np.round(terms.sum(1), 5), evidence.rows
        keys = np.append(self.table["user"].to_numpy(), 0)[rows]
        order = np.lexsort((keys, -scores, rows < 0))[:, :top_n]
        user, place = np.nonzero(np.take_along_axis(rows, order, 1) >= 0)
        chosen = user, order[user, place]
        parts = terms[chosen[0], :, chosen[1]] @ (CODES[:, None] == list(evidence.holds))
        reasons = strongest(parts, [holds[chosen] for holds in evidence.holds.values()])
        return pa.table(
            {
                "user_id": users["user_id"].take(user),
                "rank": (place + 1).astype(np.int32),
                "trustee": self.table["user_id"].take(rows[chosen]),
                "score": scores[chosen],
                "reason_codes": as_codes(reasons, list(evidence.holds)),
            }
        )


def learn(rows: pa.Table, without: str | None = None) -> np.ndarray:
    """CONTEXTS × FEATURES. The features of one reason code can be left out, to see what they add."""
    shape, used = (len(constants.CONTEXTS), len(constants.FEATURES)), without != CODES
    examples, prior = fitting.Examples.of(rows, shape, constants.CANDIDATES), np.zeros(shape)
    examples.features[:, ~used] = 0
    prior[0] = used * [weight for _, weight in constants.FEATURES.values()]
    shrinkage = fitting.by_context(shape, SHRINKAGE, CONTEXT_SHRINKAGE)
    return np.round(fitting.fitted(examples, prior, fitting.firmness(examples) * shrinkage), 4)
