"""spark-submit, a standalone cluster and Spark Connect give what local mode gives."""

from contextlib import suppress

import psutil
import pytest

from cliquetrust import open_run
from tests.support import ROOT, assert_same_tables, real
from tests.system.processes import (
    BIN,
    QUICK_START,
    cliquetrust,
    finish,
    free_port,
    is_listening,
    running,
    succeed,
    wait_until,
)

pytestmark = pytest.mark.slow
IN_A_LENT_SESSION = """
import sys
from pyspark.sql import SparkSession
from cliquetrust import CliqueTrust
from cliquetrust.cli import main

spark = SparkSession.builder.remote(sys.argv[1]).getOrCreate()
main(sys.argv[2:])
reviews = spark.createDataFrame([(1, 7), (2, 7), (2, 8), (3, 8)], "user int, item int")
model, path = CliqueTrust().fit(reviews), sys.argv[-1] + "-model"
model.save(path)
model.write().overwrite().save(path)
print("alive", type(model).load(path).reputation().count())
"""


def test_spark_submit_with_no_settings(tmp_path):
    inputs = ["--reviews", real("filmtrust/ratings.txt"), "--trust", real("filmtrust/trust.txt")]
    succeed([ROOT / "scripts/submit", ROOT / "jobs/score.py", *inputs, "--output", tmp_path])
    counts = open_run(str(tmp_path)).manifest["counts"]
    assert counts["users_with_lists"] == counts["users"]


def test_long_lists_fit_a_small_heap(tmp_path):
    succeed(cliquetrust("sample", "--output", tmp_path, "--users", 3200))
    changes = ["--set=recommend.top_n=500", "--set=spark.driver.memory=1g", "--set=spark.master=local[2]"]
    succeed(cliquetrust("score", "--config", tmp_path / "sample.toml", *changes))
    assert open_run(str(tmp_path / "out")).manifest["tables"]["recommendations"] > 1_500_000


def test_spark_submit_on_one_machine_fills_in_only_the_settings_not_given(tmp_path):
    job = tmp_path / "job.py"
    job.write_text(
        "from cliquetrust.execution.session import Spark\n"
        "spark = Spark({})\n"
        "spark.expect(100)\n"
        "print(*(spark().conf.get(f'spark.sql.{key}') for key in ('shuffle.partitions', 'adaptive.enabled')))"
    )
    given = ["--master=local[2]", "--conf=spark.sql.shuffle.partitions=7"]
    assert succeed([BIN / "spark-submit", *given, job]).split() == ["7", "False"]


def test_without_the_graphframes_jar_the_message_gives_the_remedy(tmp_path):
    done = finish(
        [
            BIN / "spark-submit",
            ROOT / "jobs/graph.py",
            "--config",
            ROOT / "conf/example.toml",
            "--output",
            tmp_path,
        ]
    )
    assert done.returncode == 1
    assert "--packages io.graphframes:graphframes-spark" in done.stdout + done.stderr


def kill_an_executor(cluster, writing):
    """One that has such a file open, or else the oldest, since a small file is open for milliseconds."""
    executors = []
    for process in cluster.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            if any(part.endswith("ExecutorBackend") for part in process.cmdline()):
                is_idle = not any(writing in file.path for file in process.open_files())
                executors.append((is_idle, process.create_time(), process.pid))
    if executors:
        victim = psutil.Process(min(executors)[-1])
        victim.kill()
        victim.wait(60)
    return bool(executors)


def test_two_workers_with_an_executor_killed_in_the_clique_stage_and_in_rec(
    sample, scored_locally, dist, tmp_path
):
    port, folder = free_port(), tmp_path / "out/runs/night"
    settings = {
        "spark.archives": f"{dist}/environment.tar.gz#environment",
        "spark.pyspark.python": "./environment/bin/python",
        "spark.pyspark.driver.python": BIN / "python",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": 4,
        "spark.executor.extraJavaOptions": QUICK_START,
    }
    submit = [
        BIN / "spark-submit",
        "--master",
        f"spark://127.0.0.1:{port}",
        "--driver-java-options",
        QUICK_START,
    ]
    submit += [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
    job = [
        dist / "jobs/score.py",
        *sample,
        "--output",
        tmp_path / "out",
        "--run-id",
        "night",
        "--set",
        "limits.driver_rows=20000",  # which the links fit, and the reviews do not
    ]

    with running([ROOT / "scripts/cluster", tmp_path / "cluster", port], tmp_path / "cluster.log") as cluster:
        wait_until(lambda: "spark://" in (tmp_path / "cluster.log").read_text(), cluster)

        unharmed = {"cliques", "work/rec"}

        def has_killed_in_each_stage():
            """The two stages run side by side. Each is hit once a task of it has begun to write."""
            for table in sorted(unharmed):
                begun = any(folder.glob(f"_attempts/*/{table}/_temporary/*/*"))
                if begun and kill_an_executor(cluster, f"/{table}/_temporary"):
                    unharmed.remove(table)
            return not unharmed

        with running([*submit, *job], tmp_path / "submit.log") as driver:
            wait_until(has_killed_in_each_stage, driver)
            assert driver.wait(900) == 0, (tmp_path / "submit.log").read_text()[-3000:]
    assert (tmp_path / "submit.log").read_text().count("Lost executor") >= 2
    assert_same_tables(open_run(str(tmp_path / "out")), scored_locally)


def test_a_lent_spark_connect_session_scores_saves_a_model_and_lives_on(sample, scored_locally, tmp_path):
    port = free_port()
    server = [
        BIN / "spark-submit",
        "--class",
        "org.apache.spark.sql.connect.service.SparkConnectServer",
        "--master",
        "local[2]",
    ]
    server += ["--driver-memory", "3g", "--driver-java-options", QUICK_START]
    for setting in (
        "connect.grpc.binding.address=127.0.0.1",
        f"connect.grpc.binding.port={port}",
        "ui.enabled=false",
        "sql.shuffle.partitions=2",
    ):
        server += ["--conf", f"spark.{setting}"]
    with running([*server, "spark-internal"], tmp_path / "server.log") as process:
        wait_until(lambda: is_listening(port), process)
        job = ["score", *sample, "--output", tmp_path / "out"]
        printed = succeed([BIN / "python", "-c", IN_A_LENT_SESSION, f"sc://127.0.0.1:{port}", *job])
    assert printed.endswith("alive 3\n")
    assert_same_tables(open_run(str(tmp_path / "out")), scored_locally)
