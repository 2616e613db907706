import tempfile
from pathlib import Path

import click

from benchmarks import interfaces, kernel, processes, quality, scale, shapes, skew

SECTIONS = {
    "als": processes.against_als,
    "als-large": processes.against_als_at_scale,
    "small": processes.small,
    "commands": processes.other_commands,
    "submit": interfaces.submit,
    "api": interfaces.api,
    "shapes": shapes.run,
    "kernel": kernel.run,
    "cliques": processes.clique_commands,
    "explosions": processes.explosions,
    "growth": scale.growth,
    "stages": scale.stage_costs,
    "skew": skew.run,
    "quality": quality.run,
}


@click.command()
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(sections: tuple[str, ...]) -> None:
    """Print the docs' tables: all of them, or the named ones. Run nothing else meanwhile."""
    with tempfile.TemporaryDirectory() as work:
        for section in sections or SECTIONS:
            SECTIONS[section](Path(work))


main()
