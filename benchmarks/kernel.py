"""The clique kernel on one thread, ordering included, against igraph and NetworKit listing in memory."""

import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import igraph
import networkit
import numpy as np
import pandas as pd

from benchmarks.common import DATA, REAL, show
from cliquetrust.model.cliques.kernels.bron_kerbosch import list_cliques
from cliquetrust.model.cliques.kernels.degeneracy import degeneracy_graph
from cliquetrust.model.cliques.kernels.packing import pack

# facebook_combined is left out: the libraries cannot hold its cliques.
GRAPHS = {name: trust for name, (_, trust) in REAL.items()} | {
    name.partition(".")[0]: f"graphs/{name}"
    for name in (
        "soc-Epinions1.csv.gz",
        "Wiki-Vote.txt",
        "Email-Enron.txt.gz",
        "soc-sign-bitcoinotc.csv.gz",
        "brock200_2.csv",
        "keller4.csv",
    )
}


def _edges(file: str) -> np.ndarray:
    """Distinct either-way edges, between vertices numbered from 0."""
    cells = pd.read_csv(
        DATA / file,
        sep="," if ".csv" in file else r"\s+",
        comment="#",
        header=None,
        usecols=[0, 1],
        dtype=str,
    )
    pairs = np.sort(cells.apply(pd.to_numeric, errors="coerce").dropna().to_numpy(np.int64))
    return np.unique(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0), return_inverse=True)[1].reshape(
        -1, 2
    )


def _best_time(work: Callable[[], object]) -> tuple[float, object]:
    """The best of as many runs as fit in a second. Freeing the result is not timed."""
    times = []
    while sum(times) < 1 and len(times) < 200:
        result, start = None, time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def _compare(edges: np.ndarray) -> tuple[int, float, float, float]:
    size, (first, second) = int(edges.max()) + 1, edges.T.astype(np.int32).copy()
    as_igraph, as_networkit = igraph.Graph(size, edges.tolist()), networkit.Graph(size)
    for edge in edges.tolist():
        as_networkit.addEdge(*edge)

    def ours() -> int:
        graph = degeneracy_graph(first, second, size)
        batches = list_cliques(graph, pack(np.diff(graph.later_starts), 1, split=False)[0], 2)
        return sum(len(starts) - 1 for starts, _ in batches)

    ours()  # loads the compiled code
    seconds, count = _best_time(ours)
    by_igraph, listed = _best_time(lambda: as_igraph.maximal_cliques(min=2))
    if len(listed) != count:
        raise RuntimeError(f"We list {count} cliques, and igraph {len(listed)}.")
    del listed
    return (
        count,
        seconds,
        by_igraph,
        _best_time(lambda: networkit.clique.MaximalCliques(as_networkit).run())[0],
    )


def run(_work: Path) -> None:
    networkit.setNumberOfThreads(1)
    rows, ratios = [], []
    for name, file in GRAPHS.items():
        count, *seconds = _compare(_edges(file))
        ratios.append(min(seconds[1:]) / seconds[0])
        times = {
            who: f"{1000 * time:,.2f}"
            for who, time in zip(("cliquetrust, ms", "igraph", "NetworKit"), seconds, strict=True)
        }
        rows.append({"": name, "cliques": f"{count:,}", **times, "times as fast": f"{ratios[-1]:.1f}"})
    show(f"The clique kernel: a geometric mean of {geometric_mean(ratios):.1f} times as fast", rows)
