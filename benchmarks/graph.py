"""`graph` on generated communities, and the smaller one against networkx."""

from pathlib import Path

import networkx as nx
import pandas as pd

from benchmarks.common import cliquetrust, show, timed
from cliquetrust import open_run
from cliquetrust.commands.sample import Shape, write_sample

MOST_COMPARED = 2000


def _against_networkx(folder: Path) -> str:
    links = nx.from_pandas_edgelist(
        pd.read_csv(folder / "trust.csv", dtype=str), "truster", "trustee", None, nx.DiGraph
    )
    found = open_run(str(folder / "out")).dataset("graph").to_table().to_pandas().set_index("user_id")
    links.add_nodes_from(found.index)
    either = links.to_undirected()
    components = set(map(frozenset, found.groupby("component").groups.values()))
    is_same = (found.core.to_dict(), found.triangles.to_dict(), components) == (
        nx.core_number(either),
        nx.triangles(either),
        set(map(frozenset, nx.connected_components(either))),
    )
    ranks = pd.Series(nx.pagerank(links, tol=1e-12, max_iter=1000)) * len(links)
    error = (found.pagerank / ranks - 1).abs().max()
    return f"{'equal' if is_same else 'DIFFERENT'}; PageRank within {error:.0e}"


def _measured(work: Path, users: int) -> dict[str, object]:
    folder = work / f"graph-{users}"
    timing = timed(cliquetrust("graph", "--config", write_sample(str(folder), Shape(users), seed=1)), work)
    return {
        "users": f"{users:,}",
        "time": timing,
        "networkx": _against_networkx(folder) if users <= MOST_COMPARED else "",
    }


def run(work: Path) -> None:
    show("`graph`", [_measured(work, users) for users in (1500, 200_000)])
