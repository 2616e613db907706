"""The undirected graph that cliques are found in."""

import pyarrow as pa
import pyarrow.compute as pc

from cliquetrust.model.grouping import Groups


def ends(links: pa.Table) -> pa.Table:
    """In: two columns of ids. Out: first, second, with first < second."""
    one, other = links.columns
    ascends = pc.less(one, other)
    return pa.table({"first": pc.if_else(ascends, one, other), "second": pc.if_else(ascends, other, one)})


def edges(pairs: pa.Table, fewest_links: int) -> pa.Table:
    """In: all the `ends` of a first user. Out: those that so many links have, each once."""
    alike = Groups.of_pairs(pairs["first"], pairs["second"])
    return pairs.take(alike.any_row()[alike.count() >= fewest_links])
