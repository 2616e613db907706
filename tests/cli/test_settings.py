import json
import subprocess
import sys

import pytest

from cliquetrust.settings.loading import load_settings
from tests.support import EXAMPLE, ROOT


def test_every_settings_error_is_given_at_once(cli):
    said = cli(
        "score", "--set", "model.alpha=2", "--set", "model.dleta=0.1", "--set", "cliques.links=both", exits=2
    )
    assert all(
        part in said
        for part in ("model.alpha", "found 2", "Did you mean model.delta?", "'mutual' or 'either'")
    )


def test_a_missing_input_or_config_is_named(cli):
    assert "Give --reviews" in cli("score", "--trust", "x", "--output", "y", exits=2)
    assert "nowhere.toml" in cli("score", "--config", "nowhere.toml", exits=2)


def test_flags_beat_pairs_which_beat_the_file_whose_paths_are_its_own():
    settings = load_settings(
        str(EXAMPLE),
        ["model.threshold=3", "input.trust=a.csv", "output.path=b", "spark.sql.ansi.enabled=true"],
        {"output.path": "c"},
    )
    assert (settings.model.threshold, settings.input.trust.path, settings.output.path) == (3, "a.csv", "c")
    assert settings.input.reviews.path == str(ROOT.resolve() / "conf/example/reviews.csv")
    assert settings.spark == {"sql.ansi.enabled": True}


@pytest.mark.parametrize(
    "arguments", [["--help"], ["score", "--set", "model.alpha=2"], ["explain", "--user", "1", "--item", "4"]]
)
def test_spark_is_not_even_imported_for(arguments, example_output):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "cliquetrust",
        *arguments,
        "--output",
        example_output,
    ]
    done = subprocess.run(
        command if arguments[0] != "--help" else command[:-2], capture_output=True, text=True
    )
    assert done.returncode == (2 if "score" in arguments else 0)
    assert " pyspark" not in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["show", "--user", "1"],
        ["show", "--item", "4"],
        ["show", "--user", "new"],
        ["explain", "--user", "1", "--item", "4"],
    ],
)
def test_a_lookup_prints_the_same_in_a_process_without_pandas(arguments, example_output, cli):
    arguments = [*arguments, "--output", example_output]
    command = [sys.executable, "-X", "importtime", "-m", "cliquetrust", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout == cli(*arguments)
    assert " pandas.core" not in done.stderr


def test_logs_can_be_json(cli):
    said = cli("score", "--set", "model.alpha=2", "--log-format", "json", exits=2)
    assert json.loads(said)["level"] == "error"
