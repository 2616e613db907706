"""Commands that run Spark."""

import shlex
from typing import TYPE_CHECKING

import click

from cliquetrust.cli.common import command, log, record_run, require, running_spark
from cliquetrust.errors import HeldBack, InputError
from cliquetrust.settings import Settings

if TYPE_CHECKING:
    from cliquetrust.runs.run import Run

MODEL_FLAGS = ("reviews", "trust", "preferences", "groups", "votes", "items", "as-of")
RUN_FLAGS = ("output", "run-id")
MODEL_STAGES = ("private/ratings", "work/stated_links", "reputation", "work/standing")
SCORING = (*MODEL_STAGES, "trust", "work/neighbours", "work/weights", "private/candidates", "recommendations")


def _summarise(run: "Run") -> None:
    from cliquetrust.cli.summary_text import summary

    record_run(run.manifest)
    for handler in log.handlers:  # a rerun logs no stage, so its bar is still there
        handler.close()
    click.echo(summary(run))


@command(*MODEL_FLAGS, "users", "blocked", *RUN_FLAGS, stages=SCORING)
def score(settings: Settings) -> None:
    """Compute reputation, cliques, trust and each user's list, and publish them."""
    require(settings, "reviews", "output")
    with running_spark(settings, exports=True) as spark:
        from cliquetrust.commands import score as job
        from cliquetrust.runs import catalog, export
        from cliquetrust.runs.store import Store

        if database := settings.output.catalog:
            catalog.require_lasting(database, spark)
        run, store = job.score(settings, spark), Store(settings.output.path or "")
        _summarise(run)
        if run.is_held:
            promote = shlex.join(["cliquetrust", "runs", "promote", run.id, "--output", str(store.root)])
            advice = "" if run.manifest["is_broken"] else f" If the change is real: {promote}"
            failures = " ".join(run.manifest["failed_gates"])
            raise HeldBack(f"Run {run.id} is held back. {failures} Mend the cause and run it again.{advice}")
        if (current := store.open()).id != run.id:
            click.echo(f"latest.json stays at run {current.id}.")
        if database:
            catalog.register_views(current, database, spark)
        if settings.export:
            export.export(store, settings.export, spark)


@command("output")
def export_(settings: Settings) -> None:
    """Copy the current run's tables to the sinks under [export.NAME] in the config file."""
    require(settings, "output")
    if not settings.export:
        raise InputError("There is no sink. Add one to the config file, as in [export.shop].")
    with running_spark(settings, exports=True) as spark:
        from cliquetrust.runs.export import export
        from cliquetrust.runs.store import Store

        run = export(Store(settings.output.path or ""), settings.export, spark)
    click.echo(f"Exported run {run.id} to {', '.join(settings.export)}.")


@command(*MODEL_FLAGS, "pairs", *RUN_FLAGS, stages=(*MODEL_STAGES, "trust", "predictions"))
def predict(settings: Settings) -> None:
    """Compute REC and the expected rating of given (user, item) pairs."""
    require(settings, "reviews", "pairs", "output")
    with running_spark(settings) as spark:
        from cliquetrust.commands import predict as job

        _summarise(job.predict(settings, spark))


@command("trust", "reviews", "as-of", *RUN_FLAGS)
@click.option("--count", is_flag=True, help="Print how many there are, and write nothing")
def cliques(settings: Settings, count: bool) -> None:
    """List or count the maximal cliques of the trust network."""
    require(settings, "trust", *([] if count else ["output"]))
    given = click.get_current_context().params
    if count and (unused := [flag for flag in ("reviews", "run-id") if given[flag.replace("-", "_")]]):
        raise click.UsageError(f"--count makes no run and reads no reviews. Leave out --{unused[0]}.")
    with running_spark(settings) as spark:
        from cliquetrust.commands import cliques as job

        if not count:
            return _summarise(job.cliques(settings, spark))
        number, warnings = job.count_cliques(settings, spark)
        for warning in warnings:
            log.warning("%s", warning)
    click.echo(number)
    return None


@command("trust", "reviews", "as-of", *RUN_FLAGS, stages=(*MODEL_STAGES, "graph", "rings"))
def graph(settings: Settings) -> None:
    """Write each user's component, core number, triangles and PageRank, and list likely fake rings."""
    require(settings, "trust", "output")
    with running_spark(settings, graphframes=True) as spark:
        from cliquetrust.commands import graph as job

        _summarise(job.graph(settings, spark))


@command(*MODEL_FLAGS, "pairs", "users", "blocked")
def check(settings: Settings) -> None:
    """Validate the inputs alone, and print their profile and every problem."""
    if not settings.input.sources():
        require(settings, "reviews", "trust")
    with running_spark(settings) as spark:
        from cliquetrust.cli import inputs_text
        from cliquetrust.commands import check as job

        profile = job.check(settings, spark)
    click.echo(inputs_text.profile(profile, settings))
    if profile["problems"]:
        raise InputError(*profile["problems"])


@command(*MODEL_FLAGS, "blocked", *RUN_FLAGS)
def evaluate(settings: Settings) -> None:
    """Measure lists and predictions on held-out reviews, beside baselines and ablations.

    The evaluate.* settings choose the split, the baselines and an attack.
    """
    require(settings, "reviews", "output")
    with running_spark(settings, heavy="als" in settings.evaluate.baselines) as spark:
        from cliquetrust.cli import explanation_text
        from cliquetrust.evaluation.evaluate import evaluate as measure
        from cliquetrust.runs.store import METRICS

        run = measure(settings, spark)
    record_run(run.manifest)
    click.echo(explanation_text.metrics((run.folder / METRICS).read_json()))
    click.echo(f"\nWrote {run.folder / METRICS}")


@command(*MODEL_FLAGS, "blocked")
@click.option(
    "--output", "target", metavar="FILE.toml|DIR", default="tuned.toml", help="Where to write the settings"
)
def tune(settings: Settings, target: str) -> None:
    """Search α, Δ, ξ, the clique rules and the blend's weights on validation data."""
    require(settings, "reviews")
    with running_spark(settings) as spark:
        from cliquetrust.evaluation.tune import tune as search
        from cliquetrust.location import Location

        tuned = search(settings, spark)
    file = Location.of(target) if target.endswith(".toml") else Location.of(target) / "tuned.toml"
    file.write_bytes(tuned.as_toml().encode())
    click.echo(f"{tuned.verdict}\nWrote {file}; use it with `cliquetrust score --config`.")


@command()
def warm(settings: Settings) -> None:
    """Compile the kernels and archive the JVM's classes, so that local runs start seconds sooner."""
    from cliquetrust.commands.warm import warm_up

    warm_up(settings)


COMMANDS = (score, export_, predict, cliques, check, evaluate, tune, graph, warm)
