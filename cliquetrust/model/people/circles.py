"""Each user's links in either direction, as bounded lists, and the choice of links to learn from."""

import numpy as np
import pyarrow as pa

from cliquetrust.model.grouping import Groups, numbers, places
from cliquetrust.model.keys import draws, keys_of, scrambled
from cliquetrust.model.people import constants

TRUSTS, IS_TRUSTED = 1, 2


def keyed(links: pa.Table, listed_once: bool, hidden_together: bool) -> pa.Table:
    """In: stated links. Out: user, contact, is_trust, and is_hidden for those that a fit predicts."""
    truster, trustee = keys_of(links["truster"]), keys_of(links["trustee"])
    ends = (
        (np.minimum(truster, trustee), np.maximum(truster, trustee))
        if hidden_together
        else (truster, trustee)
    )
    is_trust = numbers(links, "reliability") > 0
    is_hidden = is_trust & (draws(ends[0], scrambled(ends[1], 0)) < constants.HIDDEN_SHARE)
    ways = [(truster, trustee), (trustee, truster)] if listed_once else [(truster, trustee)]
    return pa.concat_tables(
        pa.table({"user": user, "contact": contact, "is_trust": is_trust, "is_hidden": is_hidden})
        for user, contact in ways
    )


def sides(links: pa.Table, with_hidden: bool) -> pa.Table:
    """Out: user, contact, kind, which is 0 for distrust."""
    links = links if with_hidden else links.filter(~links["is_hidden"].to_numpy())
    user, contact, is_trust = (links[name].to_numpy() for name in ("user", "contact", "is_trust"))
    own = pa.table({"user": user, "contact": contact, "kind": TRUSTS * is_trust.astype(np.int8)})
    back = pa.table({"user": contact, "contact": user, "kind": np.full(len(user), IS_TRUSTED, np.int8)})
    return pa.concat_tables([own, back.filter(is_trust)])


def degrees(sides: pa.Table) -> pa.Table:
    """Out: user, degree, in which a mutual link counts twice."""
    users = Groups(sides["user"])
    return pa.table({"user": users.keys, "degree": users.count()})


def as_contacts(users: pa.Table) -> pa.Table:
    """In: degrees, with each user's vouched and market."""
    return users.rename_columns(["contact", "degree", "vouched", "their_market"])


def has_standing(vouched: np.ndarray, market: np.ndarray, own_market: np.ndarray) -> np.ndarray:
    """Within the separate market, nobody needs to be vouched for."""
    return np.asarray((vouched >= constants.LEAST_VOUCHED) | ((market > 0) & (own_market > 0)))


def circles(sides: pa.Table) -> pa.Table:
    """In: all of a user's sides, with their market and `as_contacts`.

    Out: user, links, trusters, trustees, and the lists contacts, kinds, degrees and known (trusted or not).
    """
    heard = has_standing(*(numbers(sides, name) for name in ("vouched", "their_market", "market")))
    sides = sides.filter(heard | (sides["kind"].to_numpy() != IS_TRUSTED))
    users, contact, kind = Groups(sides["user"]), sides["contact"].to_numpy(), sides["kind"].to_numpy()
    degree = numbers(sides, "degree", 1).astype(np.float32)
    known = users.lists(np.flatnonzero(kind != IS_TRUSTED), known=contact)

    order = np.lexsort((contact, degree, users.of_row))
    is_first = (np.diff(contact[order], prepend=0) != 0) | (np.diff(users.of_row[order], prepend=-1) != 0)
    kinds = np.zeros(len(sides), np.int8)
    np.bitwise_or.at(kinds, order[is_first][np.cumsum(is_first) - 1], kind[order])
    linked = order[kinds[order] > 0]
    drawn = linked[places(users.starts(linked)) < constants.CONTACTS]
    counts = {"links": kinds > 0, "trusters": kinds & IS_TRUSTED > 0, "trustees": kinds & TRUSTS > 0}
    return pa.table(
        {
            "user": users.keys,
            **{name: users.sum(counted) for name, counted in counts.items()},
            **users.lists(drawn, contacts=contact, kinds=kinds, degrees=degree),
            **known,
        }
    )


def wanted(links: pa.Table) -> pa.Table:
    """Out: user, wanted (their hidden links), and a draw."""
    links = links.filter(links["is_hidden"])
    users = Groups(links["user"])
    lists = users.lists(np.arange(len(links)), wanted=links["contact"].to_numpy())
    return pa.table({"user": users.keys, **lists, "draw": draws(np.array(users.keys), 0)})
