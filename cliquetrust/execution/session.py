"""The Spark session of a command: the one that spark-submit or Spark Connect gives, or a local one."""

import os
import shutil
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any

from cliquetrust.errors import CliqueTrustError, InputError
from cliquetrust.execution import sizing
from cliquetrust.execution.jars import fetching, unfetched
from cliquetrust.execution.versions import require_supported
from cliquetrust.location import jvm
from cliquetrust.settings import Settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from cliquetrust.execution.workspace import Workspace
    from cliquetrust.location import Location


def flattened(tree: Mapping[str, Any], prefix: str = "spark") -> Iterator[tuple[str, str]]:
    for key, value in tree.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}.{key}")
        else:
            yield f"{prefix}.{key}", str(value).lower() if isinstance(value, bool) else str(value)


def _active_remote_session() -> Any:
    """A Spark Connect session that the process had before we started."""
    connect = sys.modules.get("pyspark.sql.connect.session")
    return connect and (connect.SparkSession.getActiveSession() or connect.SparkSession._default_session)


class Spark:
    """Starts in the background, so that inputs are read meanwhile. Call it to get the session."""

    def __init__(
        self, settings: Mapping[str, Any], packages: Collection[str] = (), light: bool = False
    ) -> None:
        self._given, self._packages = dict(flattened(settings)), packages
        self._light = light
        import pyspark.sql  # here, since two threads importing a package at once can deadlock

        # A platform such as Databricks runs the job inside a session of its own.
        context, self._remote = pyspark.SparkContext._active_spark_context, _active_remote_session()
        connects = bool(self._remote) or "SPARK_REMOTE" in os.environ or "spark.remote" in self._given
        self._is_borrowed = bool(context or self._remote)
        # Its settings, and its catalog, are someone else's.
        self.is_lent = self._is_borrowed or connects
        is_submitted = "PYSPARK_GATEWAY_PORT" in os.environ and not self.is_lent
        self._chosen = self._given
        if is_submitted:
            pyspark.SparkContext._ensure_initialized()  # or else SparkConf has not seen spark-submit's
            self._chosen = dict(pyspark.SparkConf().getAll()) | self._given
        master = str(context.master) if context else self._chosen.get("spark.master", "local")
        self.is_local = not (self.is_lent or is_submitted) and master.startswith("local")
        self._one_machine = not connects and (self.is_local or sizing.is_local_master(master))
        self._session: Future[SparkSession] = Future()
        self._rows: int | None = None
        self._fitting, self._thread = threading.Lock(), threading.local()
        self._log: IO[bytes] | None = None
        if self.is_local and not (os.environ.get("JAVA_HOME") or shutil.which("java")):
            raise CliqueTrustError("Spark needs Java 17 or later. Install it, or set JAVA_HOME.")
        threading.Thread(target=self._start, daemon=True).start()
        if not connects:
            jvm.expect_session(self._session.result)

    def __call__(self) -> "SparkSession":
        spark = self._session.result()
        # Spark finds catalogs through a thread's active session, and ours was started in another thread.
        if (view := vars(spark).get("_jvm")) and not hasattr(self._thread, "is_active"):
            view.SparkSession.setActiveSession(spark._jsparkSession)
            self._thread.is_active = True
        with self._fitting:
            if self._rows is not None:
                self._fit(spark, self._rows)
                self._rows = None
        return spark

    def expect(self, rows: int) -> None:
        """Fit a session of our own to the size of the input, without waiting for it to start."""
        if not self.is_lent:
            self._rows = rows

    def fitted(self, settings: Settings) -> Settings:
        if not self._one_machine:
            return settings
        return sizing.on_one_machine(settings, sizing.usual_heap() if self.is_local else sizing.heap())

    def _unless_chosen(self, defaults: Mapping[str, str]) -> dict[str, str]:
        return {key: value for key, value in defaults.items() if key not in self._chosen}

    def _fit(self, spark: "SparkSession", rows: int) -> None:
        cores = spark.sparkContext.defaultParallelism
        sized = (sizing.query_settings if self._one_machine else sizing.cluster_settings)(rows, cores)
        for key, value in self._unless_chosen(sized).items():
            spark.conf.set(key, value)

    def jvm_log(self) -> str:
        """What a local JVM has printed."""
        if self._log is None:
            return ""
        return os.pread(self._log.fileno(), self._log.tell(), 0).decode(errors="replace")

    def stop(self) -> None:
        """A local JVM ends with this process. A cluster has to be told that the application is over."""
        if not (self.is_local or self._is_borrowed) and self._session.exception() is None:
            self().stop()

    def _start(self) -> None:
        from pyspark.sql import SparkSession

        try:
            if self._remote:
                for key, value in self._given.items():
                    self._remote.conf.set(key, value)
                return self._session.set_result(self._remote)
            builder = SparkSession.Builder()
            defaults = sizing.SESSION_SETTINGS | (sizing.ONE_MACHINE_SETTINGS if self._one_machine else {})
            settings = self._unless_chosen({} if self.is_lent else defaults) | self._given
            if self.is_local:
                self._start_jvm(sizing.jvm_settings(self._light) | settings)
            else:
                builder.config(map=dict(settings))
            spark = builder.getOrCreate()
            require_supported(spark)
            self._session.set_result(spark)
        except BaseException as error:
            self._session.set_exception(error)

    def _start_jvm(self, settings: dict[str, str]) -> None:
        import pyspark
        from pyspark.java_gateway import launch_gateway

        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        settings = fetching(self._packages, pyspark.__version__, settings)
        conf = pyspark.SparkConf(loadDefaults=False).setAll(list(settings.items()))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (open for as long as the JVM runs)
        try:
            gateway = launch_gateway(conf, {"stdout": self._log, "stderr": self._log})
        except pyspark.errors.PySparkRuntimeError:
            said = self.jvm_log()
            if failure := unfetched(self._packages, pyspark.__version__, said):
                raise failure from None
            raise CliqueTrustError(
                f"Spark did not start; it needs Java 17 or later. It said: {said[:400]}"
            ) from None
        pyspark.SparkContext(conf=conf, gateway=gateway)


def scratch_folder(shared: str | None, is_local: bool, spark: Callable[[], "SparkSession"]) -> "Location":
    """A new folder that the driver and the executors can both reach."""
    from cliquetrust.location import Location

    if not shared and not is_local:
        shared = spark().conf.get("spark.checkpoint.dir", None)
        if not shared and not (spark().conf.get("spark.master", "") or "").startswith("local"):
            raise InputError(
                "On a cluster, set output.scratch (scratchDir in the API) to a folder that the driver and "
                "the executors share, such as one on HDFS or S3."
            )
    folder = Location.of(shared or tempfile.gettempdir()) / f"cliquetrust-scratch-{uuid.uuid4().hex}"
    folder.make_private_folder()
    return folder


@contextmanager
def scratch_workspace(settings: Settings, spark: Spark) -> Iterator["Workspace"]:
    from cliquetrust.execution.workspace import Workspace

    folder = scratch_folder(settings.output.scratch or settings.output.path, spark.is_local, spark)
    try:
        yield Workspace(folder, spark)
    finally:
        folder.remove()
