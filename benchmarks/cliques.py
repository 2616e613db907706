"""The `cliques` command, and `score` where cliques explode."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import DATA, REAL, ROOT, Timing, cliquetrust, show, timed
from benchmarks.processes import rival, score, versus

# So small that a command on it is all start-up.
EXAMPLE = ROOT / "conf/example/trust.csv"


def command(work: Path) -> None:
    def cliques(trust: Path, *arguments: object, **settings: object) -> Timing:
        return timed(
            cliquetrust("cliques", "--trust", trust, *arguments, cliques__links="either", **settings), work
        )

    rows = []
    for cores in (1, 2):
        graphs = EXAMPLE, DATA / "graphs/facebook_combined.txt.gz"
        start_up, whole = (cliques(graph, "--count", spark__master=f"local[{cores}]") for graph in graphs)
        rows.append(
            {
                "cores": cores,
                "cliques": whole.printed.split()[-1],
                "time": whole,
                "after start-up": round(whole.seconds - start_up.seconds, 1),
            }
        )
    gain = rows[0]["after start-up"] / rows[1]["after start-up"]
    show(f"Counting facebook_combined: {gain:.2f} times as fast on two cores", rows)
    trust, rows = DATA / REAL["Epinions"][1], []
    theirs = rival("igraph", trust, work)
    for name, limits in {"in threads": {}, "on executors": {"limits__driver_cliques": 0}}.items():
        start_up, whole = (
            cliques(graph, "--output", work / "listed", **limits) for graph in (EXAMPLE, trust)
        )
        after = {"after start-up": round(whole.seconds - start_up.seconds, 1)}
        rows.append(versus(name, whole, theirs, "igraph") | after)
    show("Writing Epinions' 14,323,266 `either` cliques", rows)


def explosions(work: Path) -> None:
    """Against as many links, laid at random among enough users to make few cliques."""
    random = np.random.default_rng(0)
    graphs = {
        "facebook_combined": np.loadtxt(DATA / "graphs/facebook_combined.txt.gz", int),
        "3^20 cliques": np.array(
            [pair for pair in combinations(range(60), 2) if pair[0] // 3 != pair[1] // 3]
        ),
    }
    rows = []
    for name, edges in graphs.items():
        users = np.repeat(np.arange(edges.max() + 1), 10)
        reviews = pd.DataFrame(
            {
                "user": users,
                "item": random.integers(500, size=len(users)),
                "rating": random.integers(1, 6, len(users)),
            }
        )
        reviews.to_csv(work / "reviews.csv", index=False)

        def scored(links: np.ndarray, size: int) -> Timing:
            np.savetxt(work / "trust.txt", links, "%d")
            return score(
                work,
                "explosion",
                "--reviews",
                work / "reviews.csv",
                "--trust",
                work / "trust.txt",
                cliques__links="either",
                cliques__min_size=size,
            )

        usual = scored(random.integers(max(edges.max(), len(edges) // 10), size=edges.shape), 2)
        rows.append(
            {"": name, "usual": usual}
            | {
                f"min_size {size}": f"{scored(edges, size).seconds / usual.seconds:.2f}×"
                for size in range(2, 6)
            }
        )
    show("`score` on a clique explosion", rows)
