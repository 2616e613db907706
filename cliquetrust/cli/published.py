"""Commands that need no Spark."""

import click

from cliquetrust.cli.common import command, require
from cliquetrust.cli.json_output import as_json, json_text
from cliquetrust.errors import InputError
from cliquetrust.settings import Settings

SIMILAR_COLUMNS = ("rank", "similar_id", "similar_name", "score")
PEOPLE_COLUMNS = ("rank", "trustee", "score", "reason_codes")
SHARED_COLUMNS = ("rank", "item_id", "name", "score", "lowest_rec")


@command("output", "run-id")
@click.option("--user", help="A user's list, or the fallback for an unknown user")
@click.option("--item", help="The items that are similar to this one")
@click.option("--group", help="A declared group's list, or a clique's by its clique_id")
@as_json
def show(settings: Settings, user: str | None, item: str | None, group: str | None, wants_json: bool) -> None:
    """Print one list from the current run."""
    require(settings, "output")
    if sum(given is not None for given in (user, item, group)) != 1:
        raise click.UsageError("Give one of --user, --item and --group.")
    from cliquetrust.cli import text
    from cliquetrust.report import lookups
    from cliquetrust.runs.store import open_run

    run, columns, people = open_run(settings.output.path or "", settings.output.run_id), text.LIST_COLUMNS, []
    if user is not None:
        rows, people = lookups.user_list(run, user), lookups.people(run, user)
        nothing = f"No item is eligible for user {user!r}."
        if not rows and (unknown := lookups.unknown_user(run, user)):
            if not run.has("fallback"):
                raise InputError(unknown)
            click.echo(f"{unknown} This is the fallback, for newcomers.", err=wants_json)
            rows = lookups.fallback(run)
    elif item is not None:
        rows, columns = lookups.similar_items(run, item), SIMILAR_COLUMNS
        nothing = f"Too few have liked item {item!r} together with another eligible one."
    else:
        rows, columns = lookups.group_list(run, str(group)), SHARED_COLUMNS
        nothing = f"No item is new to, and eligible for, every member of group {group!r}."
    click.echo(json_text(rows) if wants_json else text.lists(rows, columns) if rows else nothing)
    if people and not wants_json:
        click.echo(f"\nPeople whom they may want to trust:\n{text.lists(people, PEOPLE_COLUMNS)}")


@command("output", "run-id")
@click.option("--user", required=True, help="The user's id")
@click.option("--item", required=True, help="The item's id")
@as_json
def explain(settings: Settings, user: str, item: str, wants_json: bool) -> None:
    """Say why an item is, or is not, in a user's list."""
    require(settings, "output")
    from cliquetrust.cli import explanation_text
    from cliquetrust.report.explanation import explain as explained
    from cliquetrust.runs.store import open_run

    explanation = explained(open_run(settings.output.path or "", settings.output.run_id), user, item)
    click.echo(json_text(explanation) if wants_json else explanation_text.explanation(explanation))


@command("output", "run-id")
@click.option("--to", "target", metavar="FILE.html", help="By default DIR/reports/<run_id>.html")
def report(settings: Settings, target: str | None) -> None:
    """Write one self-contained HTML page about a run."""
    require(settings, "output")
    from cliquetrust.location import Location
    from cliquetrust.report.page import render
    from cliquetrust.runs.store import Store

    store = Store(settings.output.path or "")
    run = store.open(settings.output.run_id)
    file = Location.of(target) if target else store.root / f"reports/{run.id}.html"
    file.write_bytes(render(store, run).encode())
    click.echo(f"Wrote {file}")


@command("output")
@click.option(
    "--users", "size", type=click.IntRange(10), default=2000, show_default=True, help="The community's size"
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--format", "form", type=click.Choice(["csv", "parquet"]), default="csv", show_default=True)
def sample(settings: Settings, size: int, seed: int, form: str) -> None:
    """Write a synthetic community to try: reviews, trust, and a config file that names them."""
    require(settings, "output")
    from cliquetrust.commands.sample import Shape, write_sample

    config = write_sample(settings.output.path or "", Shape(size), seed, form)
    click.echo(f"Wrote a community of {size:,} users. Score it with:\n  cliquetrust score --config {config}")


COMMANDS = (show, explain, report, sample)
