"""What every command shares: options, logging, and failures as exit codes."""

import logging
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from cliquetrust.cli.logs import handler_for
from cliquetrust.errors import CliqueTrustError, HeldBack, InputError, first_cause
from cliquetrust.settings import Settings
from cliquetrust.settings.loading import load_settings
from cliquetrust.settings.secrets import hide_in_text

if TYPE_CHECKING:
    from cliquetrust.execution.session import Spark

# Each flag is short for one setting.
FLAGS = {
    "reviews": (
        "input.reviews.path",
        "PATH",
        "user_id, item_id, [rating, category_id, helpfulness, timestamp]",
    ),
    "trust": ("input.trust.path", "PATH", "truster, trustee, [reliability, timestamp]"),
    "preferences": ("input.preferences.path", "PATH", "user_id, [alpha, delta, threshold]"),
    "groups": ("input.groups.path", "PATH", "group_id, user_id, [status]"),
    "votes": ("input.votes.path", "PATH", "voter, helpfulness, and review_id or user_id and item_id"),
    "pairs": ("input.pairs.path", "PATH", "user_id, item_id"),
    "users": ("input.users.path", "PATH", "user_id: make lists for these users only"),
    "blocked": (
        "input.blocked.path",
        "PATH",
        "item_id, [user_id]: never list these items, or not for that user",
    ),
    "items": ("input.items.path", "PATH", "item_id, [name, category_id, available]"),
    "as-of": ("input.as_of", "DATE", "Ignore later reviews and links"),
    "output": ("output.path", "DIR", "The folder or URI that holds the runs"),
    "run-id": ("output.run_id", "ID", "The run's name"),
}
log = logging.getLogger("cliquetrust")


def record_run(manifest: dict[str, Any]) -> None:
    """For the last record of the log."""
    click.get_current_context().meta["manifest"] = manifest


def _outcome(exit_code: int) -> dict[str, Any]:
    manifest = click.get_current_context().meta.get("manifest", {})
    status = "failed" if exit_code not in (0, HeldBack.exit_code) else manifest.get("status", "done")
    about_run = {key: manifest.get(key) for key in ("run_id", "warnings", "failed_gates", "counts", "drift")}
    return {"outcome": {"status": status, "exit_code": exit_code, **about_run}}


def command(*flags: str, stages: Sequence[str] = ()) -> Callable[[Callable[..., None]], click.Command]:
    """A command whose function takes the settings first, with these flags and the common options.

    `stages` are the steps of its progress bar.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        @wraps(function)
        def run(
            config: str | None, pairs_: tuple[str, ...], log_format: str, debug: bool, **options: Any
        ) -> None:
            log.handlers, log.propagate = [handler_for(log_format, stages)], False
            log.setLevel(logging.INFO)
            given = {FLAGS[flag][0]: options.pop(flag.replace("-", "_")) for flag in flags}
            settings = None
            try:
                settings = load_settings(config, pairs_, given)
                function(settings, **options)
            except (click.ClickException, BrokenPipeError):  # which click reports, or passes over
                raise
            except Exception as error:
                known = isinstance(error, CliqueTrustError)
                if debug:
                    click.echo(hide_in_text(traceback.format_exc(), settings), err=True)
                message = (
                    str(error)
                    if known
                    else f"{type(error).__name__}: {first_cause(error)} (--debug shows more)"
                )
                *problems, last = error.problems if isinstance(error, InputError) else [message]
                for problem in problems:
                    log.error("%s", hide_in_text(problem, settings))
                code = error.exit_code if isinstance(error, CliqueTrustError) else 1
                log.error("%s", hide_in_text(last, settings), extra=_outcome(code))
                sys.exit(code)
            if log_format == "json":
                log.info("done", extra=_outcome(0))

        built = click.command(function.__name__.rstrip("_"))(run)
        built.params[:0] = [
            click.Option([f"--{flag}"], metavar=FLAGS[flag][1], help=FLAGS[flag][2]) for flag in flags
        ]
        built.params += [
            click.Option(["--config"], metavar="FILE.toml", help="Settings, paths included"),
            click.Option(
                ["--set", "pairs_"],
                multiple=True,
                metavar="SECTION.KEY=VALUE",
                help="One setting; repeatable",
            ),
            click.Option(
                ["--log-format"],
                type=click.Choice(["text", "json"]),
                default="text",
                help="Of standard error",
            ),
            click.Option(["--debug"], is_flag=True, help="Show the stack trace of a failure"),
        ]
        return built

    return decorate


def require(settings: Settings, *names: str) -> None:
    """Refuse, before Spark starts, a command that lacks an input or its output."""
    given = {*settings.input.sources(), *(["output"] if settings.output.path else [])}
    keys = {
        name: "output.path" if name == "output" else f"input.{name}" for name in names if name not in given
    }
    if keys:
        raise InputError(*(f"Give --{name}, or {key} in the config file." for name, key in keys.items()))


@contextmanager
def running_spark(
    settings: Settings, graphframes: bool = False, heavy: bool = False, exports: bool = False
) -> Iterator["Spark"]:
    from cliquetrust.execution.allocator import reuse_freed_memory
    from cliquetrust.execution.sizing import is_light

    if light := is_light(settings) and not heavy:
        reuse_freed_memory()

    from cliquetrust.execution.session import Spark
    from cliquetrust.inputs.listing import spark_formats

    # pyspark logs a Java stack trace, options included, for each error that it also raises.
    for name in ("SQLQueryContextLogger", "DataFrameQueryContextLogger"):
        logging.getLogger(name).disabled = True
    packages = spark_formats(settings)
    if exports and settings.export:
        from cliquetrust.runs.export import packages_for

        packages |= packages_for(settings.export)
    if graphframes or settings.reputation.source == "pagerank":
        packages.add("graphframes")
    spark = Spark(settings.spark, packages, light)
    try:
        yield spark
    except Exception as error:
        error.add_note(spark.jvm_log()[-5000:])  # for --debug
        raise
    finally:
        spark.stop()
