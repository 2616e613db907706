"""One throw-away run, which leaves compiled kernels, bytecode and an archive of the JVM's classes behind."""

import compileall
import logging
import os
import sys
import tempfile
from pathlib import Path

from pyspark import SparkContext

from cliquetrust.commands.sample import Shape, write_sample
from cliquetrust.commands.score import score
from cliquetrust.errors import InputError
from cliquetrust.execution.session import Spark
from cliquetrust.execution.sizing import class_archive
from cliquetrust.settings import Settings
from cliquetrust.settings.sources import Source

log = logging.getLogger(__name__)


def warm_up(settings: Settings) -> None:
    log.info("Warming up, which takes up to a minute and makes later runs start sooner")
    for steps in ("cliquetrust.pipeline", "cliquetrust.execution"):  # which are not of the user's data
        logging.getLogger(steps).setLevel(logging.WARNING)
    class_archive().parent.mkdir(parents=True, exist_ok=True)
    if not os.access(class_archive().parent, os.W_OK):
        log.info("This install is read-only, and has been warmed already")
        return
    class_archive().unlink(missing_ok=True)
    # The JVM crashes on a half-written archive, so it gets its name only once it is whole.
    with tempfile.TemporaryDirectory(dir=class_archive().parent) as folder:
        archive = Path(folder, "classes.jsa")
        archiving = {
            "driver.extraJavaOptions": f'"-XX:ArchiveClassesAtExit={archive}"',
            "sql.adaptive.enabled": True,  # so that the classes of larger runs are loaded too
        }
        spark = Spark(settings.spark | archiving)
        if not spark.is_local:
            raise InputError("`warm` is for local mode. Run it without spark-submit.")
        write_sample(folder, Shape(600))
        sources = {name: Source(path=f"{folder}/{name}.csv") for name in ("reviews", "trust")}
        score(Settings().changed(input=sources, output={"path": folder}, cliques={"min_size": 3}), spark)
        jvm = SparkContext._gateway.proc  # type: ignore[union-attr]
        jvm.stdin.close()
        _write_bytecode()
        jvm.wait()
        if archive.exists():
            archive.replace(class_archive())


def _write_bytecode() -> None:
    """Under PYTHONDONTWRITEBYTECODE, as in many images, Python would compile every module at each start."""
    for module in list(sys.modules.values()):
        if file := vars(module).get("__file__"):
            compileall.compile_file(file, quiet=2)
