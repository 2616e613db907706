"""Spark's settings and our limits, from the machine and the size of the input."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil
from platformdirs import user_cache_path

from cliquetrust.settings import Settings

CLASS_ARCHIVE = "cliquetrust-classes.jsa"
# Below this many input rows, generating and compiling Java takes longer than interpreting the plan.
INTERPRETED_ROWS = 20_000
# Below this many, one task with no shuffle beats any parallel plan.
ONE_TASK_ROWS = 500_000
LIGHT_BYTES = 120 << 20
COMPRESSION = 4
# The memory that an input row takes: in Python where a step runs on the driver, and in a broadcast.
DRIVER_ROW_BYTES, BROADCAST_ROW_BYTES = 400, 200
PARTITION_ROWS = 1_000_000
FEWEST_CLUSTER_CORES = 16
# By the controllers that /proc/self/cgroup names: none in version 2.
CGROUP_LIMITS = {"": "sys/fs/cgroup{}/memory.max", "memory": "sys/fs/cgroup/memory{}/memory.limit_in_bytes"}
# Shuffle files stay until the driver's collector runs. Spark's own deletion after each query races with
# whatever reads a DataFrame as an RDD, as GraphFrames and MLlib do.
SESSION_SETTINGS = {"spark.cleaner.periodicGC.interval": "2min"}
ONE_MACHINE_SETTINGS = {
    "spark.driver.maxResultSize": "0",  # broadcasts are sized against the heap instead
    "spark.buffer.pageSize": "4m",  # or else each small map takes 64 MB, which the collector then copies
    "spark.sql.execution.arrow.maxRecordsPerBatch": "100000",
    "spark.sql.objectHashAggregate.sortBased.fallbackThreshold": "100000",  # or each collect_list sorts
    "spark.python.sql.dataFrameDebugging.enabled": "false",
}


def is_local_master(master: str | None) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", master or ""))


def class_archive() -> Path:
    """Where `cliquetrust warm` leaves the JVM's loaded classes. The JVM ignores one that is out of date."""
    installed = Path(sys.prefix, CLASS_ARCHIVE)
    if installed.exists() or os.access(sys.prefix, os.W_OK):
        return installed
    return user_cache_path("cliquetrust") / installed.relative_to(installed.anchor)


def container_limits(root: Path = Path("/")) -> Iterator[int]:
    """The memory limits of this process's control groups and of those above them, in either version."""
    groups = root / "proc/self/cgroup"
    for line in groups.read_text().splitlines() if groups.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controllers in CGROUP_LIMITS:
            for group in (Path(path), *Path(path).parents):
                file = root / CGROUP_LIMITS[controllers].format(group)
                if file.exists() and (limit := file.read_text().strip()).isdigit():
                    yield int(limit)


def machine_memory() -> int:
    return min([int(psutil.virtual_memory().total), *container_limits()])


def usual_heap() -> int:
    return max(1 << 30, machine_memory() // 3)


def heap() -> int:
    """Of the JVM that this process is attached to."""
    from pyspark import SparkContext

    return int(SparkContext._jvm.java.lang.Runtime.getRuntime().maxMemory())  # type: ignore[union-attr]


def is_light(settings: Settings) -> bool:
    """Whether the inputs are local files small enough for a run of seconds."""
    files = [Path(source.path or "") for source in settings.input.sources().values()]
    return (
        all(file.is_file() for file in files)
        and sum(
            file.stat().st_size * (1 if file.suffix in (".csv", ".tsv", ".txt") else COMPRESSION)
            for file in files
        )
        < LIGHT_BYTES
    )


def jvm_settings(light: bool) -> dict[str, str]:
    """For a JVM that we start: sized to the machine, and bound to loopback."""
    # The ALS baseline's lineage overflows the usual stack.
    java_options = ["-XX:+UseParallelGC", "-Xms1g", "-XX:MetaspaceSize=256m", "-Xss8m", "-Xlog:disable"]
    if light:  # the optimising compiler takes a core, and would not pay it back in time
        java_options += ["-XX:TieredStopAtLevel=1", "-XX:ReservedCodeCacheSize=240m"]
        # The system is slow to hand out fresh pages, so there are few and large ones. Only Linux has those.
        java_options += ["-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UseTransparentHugePages", "-Xmn256m"]
    if class_archive().exists():
        java_options.append(f'"-XX:SharedArchiveFile={class_archive()}"')
    return {
        "spark.app.name": "cliquetrust",
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{usual_heap() >> 20}m",
        "spark.driver.defaultJavaOptions": " ".join(java_options),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }


def shuffle_settings(rows: int, cores: int) -> dict[str, str]:
    """Whole waves of tasks, each of bounded size."""
    return {"spark.sql.shuffle.partitions": str(cores * (1 + rows // (cores * PARTITION_ROWS)))}


def cluster_settings(rows: int, cores: int) -> dict[str, str]:
    """Executors may still be joining, and adaptive execution merges the partitions that turn out small."""
    return shuffle_settings(rows, max(cores, FEWEST_CLUSTER_CORES))


def query_settings(rows: int, cores: int) -> dict[str, str]:
    """A tiny plan is interpreted. A larger one broadcasts its inputs where the heap has room."""
    compiled, roomy = rows >= INTERPRETED_ROWS, rows * BROADCAST_ROW_BYTES < heap() / 2
    return {
        "spark.sql.codegen.wholeStage": str(compiled),
        "spark.sql.codegen.factoryMode": "FALLBACK" if compiled else "NO_CODEGEN",
        "spark.sql.autoBroadcastJoinThreshold": ("512m" if roomy else "10m") if compiled else "-1",
        **shuffle_settings(rows, cores),
        "spark.sql.adaptive.enabled": str(rows > ONE_TASK_ROWS),
        # A megabyte can be a second's work, so no core is left idle to save a task.
        "spark.sql.files.openCostInBytes": "256k",
        "spark.sql.adaptive.coalescePartitions.minPartitionSize": "64k",
        "spark.sql.adaptive.autoBroadcastJoinThreshold": f"{heap() // 32}b",
        "spark.sql.maxSinglePartitionBytes": f"{2**62}b",
        "spark.sql.constraintPropagation.enabled": "false",
    }


def on_one_machine(settings: Settings, jvm_bytes: int) -> Settings:
    """Where the driver and the executors are one machine, shipping rows saves no memory."""
    limits, spare = settings.limits, min(machine_memory() // 4, (machine_memory() - jvm_bytes) // 2)
    raised = {"driver_rows": max(limits.driver_rows, spare // DRIVER_ROW_BYTES), "driver_cliques": 2**62}
    return settings.changed(limits={key: raised[key] for key in raised.keys() - limits.model_fields_set})
