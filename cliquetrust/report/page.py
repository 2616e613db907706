"""The page: a scoring run, with the latest evaluation and graph analysis of the same folder."""

import warnings
from typing import Any

import jinja2

from cliquetrust.report import aggregates, charts
from cliquetrust.report.lookups import with_names
from cliquetrust.report.verdict import figures, verdict
from cliquetrust.runs.store import METRICS, Run, Store

CLIQUES_DRAWN = 4
STAGES_SHOWN = 10
ITEMS_SHOWN = 8
TRENDS = {"validation NDCG": "{x:.3f}", "list places that are new": "{x:.0%}", "reviews": "{x:,.0f}"}


def render(store: Store, run: Run) -> str:
    finished = store.finished()
    latest = {each.manifest["command"]: each for each in [*finished, run]}
    with charts.style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser's fonts draw the text
        context = (
            _tonight(verdict(store, run, finished))
            | _model(run)
            | _lists(run)
            | _evaluation(latest.get("evaluate"))
            | _graph(latest.get("graph"))
        )
        timings = sorted(run.manifest["timings"].items(), key=lambda timing: -timing[1])[: STAGES_SHOWN + 1]
        context["timings"] = charts.bars(
            {name: seconds for name, seconds in timings if name != "total"}, "seconds (stages overlap)"
        )
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True
    )
    pages.filters |= {
        "whole": "{:,}".format,
        "fixed": lambda value, places=3: "" if value is None else f"{value:.{places}f}",
    }
    return pages.get_template("page.html").render(run=run.manifest, **context)


def _tonight(found: dict[str, Any]) -> dict[str, Any]:
    labels, held = [each.id for each in found["runs"]], [each.is_held for each in found["runs"]]
    series = {name: [figures(each).get(name) for each in found["runs"]] for name in TRENDS}
    drawn = [
        charts.trend(name, labels, values, held, TRENDS[name])
        for name, values in series.items()
        if sum(value is not None for value in values) > 1
    ]
    return {"tonight": found, "trends": drawn}


def _model(run: Run) -> dict[str, Any]:
    middles = (aggregates.BINS[1:] + aggregates.BINS[:-1]) / 2
    drawn = [
        charts.columns(middles, aggregates.shares(run, table, table), 0.045, across, up)
        for table, across, up in (
            ("reputation", "reputation", "users"),
            ("trust", "trust", "linked or mate pairs"),
        )
        if run.has(table)
    ]
    if not run.manifest["tables"].get("cliques"):
        return {"distributions": drawn}
    sizes = aggregates.tally(run, "cliques", "size")
    largest = aggregates.unlike(aggregates.largest(run, "cliques", "size", 5000), CLIQUES_DRAWN)
    return {
        "distributions": [
            *drawn,
            charts.columns(list(sizes), list(sizes.values()), 0.8, "clique size", "maximal cliques"),
        ],
        "cliques": [
            clique | {"drawing": charts.clique(clique["members"], clique["administrator"])}
            for clique in largest
        ],
        "members_drawn": charts.MEMBERS_DRAWN,
    }


def _lists(run: Run) -> dict[str, Any]:
    if not run.manifest["tables"].get("recommendations"):
        return {}
    reasons = aggregates.tally(run, "recommendations", "reason").most_common(8)
    listed = aggregates.listed_items(run)
    return {
        "listed_items": len(listed),
        "most_listed": with_names(run, listed[:ITEMS_SHOWN].to_pylist()),
        "full_lists": aggregates.tally(run, "recommendations", "rank")[
            run.manifest["settings"]["recommend"]["top_n"]
        ],
        "reasons": reasons,
        "samples": aggregates.samples(run),
    }


def _evaluation(run: Run | None) -> dict[str, Any]:
    if run is None:
        return {}
    found = (run.folder / METRICS).read_json()
    ranked = {
        name: groups["all"]["ndcg"]
        for name, groups in found["methods"].items()
        if groups["all"].get("ndcg", {}).get("value") is not None
    }
    values = {name: ndcg["value"] for name, ndcg in ranked.items()}
    intervals = [(ndcg["low"], ndcg["high"]) for ndcg in ranked.values()]
    chart = charts.bars(values, f"NDCG@{found['k']}, with 95% intervals", "cliquetrust", intervals)
    return {"evaluation": found | {"run_id": run.id, "chart": chart}}


def _graph(run: Run | None) -> dict[str, Any]:
    if run is None:
        return {}
    cores = aggregates.tally(run, "graph", "core")
    return {
        "graph": {
            "run_id": run.id,
            "cores": charts.columns(list(cores), list(cores.values()), 0.8, "core number", "users"),
            "central": aggregates.largest(run, "graph", "pagerank", 8),
            "rings": aggregates.largest(run, "rings", "size", 10),
            "ring_count": run.manifest["tables"]["rings"],
        }
    }
