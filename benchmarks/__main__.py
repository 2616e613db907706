import tempfile
from pathlib import Path

import click

from benchmarks import (
    blocks,
    cliques,
    cluster,
    commands,
    graph,
    guard,
    interfaces,
    kernel,
    nights,
    prior,
    processes,
    quality,
    ranker,
    shapes,
    skew,
)

SECTIONS = {
    "als": processes.against_als,
    "als-large": processes.against_als_at_scale,
    "small": processes.small,
    "commands": commands.on_epinions,
    "lookups": commands.lookups,
    "submit": interfaces.submit,
    "api": interfaces.api,
    "shapes": shapes.run,
    "kernel": kernel.run,
    "cliques": cliques.command,
    "explosions": cliques.explosions,
    "blocks": blocks.run,
    "cluster": cluster.run,
    "graph": graph.run,
    "guard": guard.run,
    "skew": skew.run,
    "quality": quality.run,
    "attacks": quality.attacks,
    "published": ranker.published,
    "ease": ranker.ease,
    "market": ranker.market,
    "people": ranker.people,
    "caps": ranker.caps,
    "weeks": nights.weeks,
    "steadiness": ranker.steadiness,
}
# Run only when named, since it rewrites a file of the package.
NAMED_ONLY = {"prior": prior.run}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice([*SECTIONS, *NAMED_ONLY]))
def main(sections: tuple[str, ...]) -> None:
    """Print the docs' tables: all of them, or the named ones. Run nothing else meanwhile."""
    with tempfile.TemporaryDirectory() as work:
        for section in sections or SECTIONS:
            (SECTIONS | NAMED_ONLY)[section](Path(work))


main()
