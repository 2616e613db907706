"""The command line. Commands import what they need late, so that help and bad settings answer at once."""

import os
import sys
from collections.abc import Sequence

import click

from cliquetrust.cli import batch, published, runs


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="cliquetrust")
def cliquetrust() -> None:
    """Recommend items from reviews and a trust network, on Spark.

    Exit codes: 0 done, 2 bad settings or input, 3 held back by a quality gate, 1 anything else.
    """


for command in (*batch.COMMANDS, *published.COMMANDS, runs.runs):
    cliquetrust.add_command(command)


class _WithoutPandas:
    """pyarrow imports pandas if it can, which would be half of a lookup's time."""

    def find_spec(self, name: str, *_where: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def main(arguments: Sequence[str] | None = None) -> None:
    # Kernels bring their own threads, and idle BLAS threads would spin against them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if arguments is None and sys.argv[1:2] in (["show"], ["explain"]):
        sys.meta_path.insert(0, _WithoutPandas())
    try:
        cliquetrust.main(sys.argv[1:] if arguments is None else arguments, prog_name="cliquetrust")
    except SystemExit as leaving:
        if leaving.code:  # a host that runs the job in its own process may take even exit(0) for a failure
            raise
