"""How an estimator and a model are saved: MLlib's metadata, their input tables, and what was fitted."""

from functools import partial
from typing import Any

from pyspark import __version__ as spark_version
from pyspark.ml.param import Params
from pyspark.ml.util import (
    DefaultParamsReader,
    DefaultParamsWriter,
    MLReadable,
    MLReader,
    MLWritable,
    MLWriter,
)
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.utils import is_remote

from cliquetrust.errors import InputError
from cliquetrust.execution.digests import all_code
from cliquetrust.execution.threads import together
from cliquetrust.location import Location
from cliquetrust.settings.loading import load_settings

FITTED = "fitted"
SAVED_FORMAT = 2
# Format 1 saved the blend's weights themselves. These were its defaults, which are now multipliers of 1.
FORMAT_1_WEIGHTS = {
    "trusted": 0.15,
    "circle": 0.6,
    "taste": 1.45,
    "popular": 0.77,
    "trending": 0.4,
    "era": 1.0,
    "rating": 1.1,
    "category": 0.66,
}


def _as_multipliers(settings: dict[str, Any]) -> dict[str, Any]:
    blend = load_settings(given=settings).blend
    return settings | {
        f"blend.{name}": getattr(blend, name) / FORMAT_1_WEIGHTS[name] for name in blend.model_fields_set
    }


class Saved(Params, MLReadable[Any], MLWritable):
    def _saved_frames(self) -> dict[str, DataFrame]:
        raise NotImplementedError

    def _save_fitted(self, folder: Location) -> None:
        """An estimator has fitted nothing."""

    def _restore(self, path: str, names: list[str], fitted: Location | None, spark: SparkSession) -> None:
        """`names` are those of the saved frames. `fitted` is the same path, where it holds a usable fit."""
        raise NotImplementedError

    def write(self) -> MLWriter:
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Any]:
        return _Reader(cls)


def _on_driver(path: str, spark: SparkSession) -> Location | None:
    """Where Spark takes a saved model to be. A Spark Connect client may be unable to reach that."""
    try:
        metadata = Location.of(spark.read.text(f"{path}/metadata").inputFiles()[0])
        return metadata.parent.parent if metadata.exists() else None
    except (InputError, OSError):
        return None


def _handle(io: MLReader[Any] | MLWriter) -> Any:
    """What MLlib's metadata helpers take in this version of Spark."""
    return io.sc if spark_version.startswith("3.") else io.sparkSession


class _Writer(MLWriter):
    def __init__(self, instance: Saved) -> None:
        super().__init__()
        self._instance = instance

    def _handleOverwrite(self, path: str) -> None:
        if is_remote():  # Spark Connect, where MLlib's usual way has no JVM
            from pyspark.ml.connect.readwrite import RemoteMLWriter

            return RemoteMLWriter.handleOverwrite(path, True)
        return super()._handleOverwrite(path)

    def saveImpl(self, path: str) -> None:
        frames = self._instance._saved_frames()
        DefaultParamsWriter.saveMetadata(
            self._instance,
            path,
            _handle(self),
            {"frames": list(frames), "format": SAVED_FORMAT, "code": all_code()},
        )
        writes = [partial(frame.write.parquet, f"{path}/{name}") for name, frame in frames.items()]
        together(*writes, partial(self._save_fitted, path))

    def _save_fitted(self, path: str) -> None:
        if folder := _on_driver(path, self.sparkSession):
            self._instance._save_fitted(folder / FITTED)


class _Reader(MLReader[Any]):
    def __init__(self, kind: type[Saved]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Saved:
        metadata, instance = DefaultParamsReader.loadMetadata(path, _handle(self)), self._kind()
        instance._resetUid(metadata["uid"])
        DefaultParamsReader.getAndSetParams(instance, metadata)
        if "format" not in metadata:
            instance._set(settings=_as_multipliers(instance.getOrDefault("settings")))
        # Another release fits again from the inputs, so the fitted tables are no format to keep.
        fitted = _on_driver(path, self.sparkSession) if metadata.get("code") == all_code() else None
        instance._restore(path, metadata["frames"], fitted, self.sparkSession)
        return instance
