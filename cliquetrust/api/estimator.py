"""An estimator in the manner of `pyspark.ml`'s ALS."""

import warnings
from typing import Any

from pyspark.ml import Estimator
from pyspark.sql import DataFrame, SparkSession

from cliquetrust.api.frames import edges_of, pipeline_over
from cliquetrust.api.model import CliqueTrustModel
from cliquetrust.api.params import CliqueTrustParams
from cliquetrust.execution.threads import together
from cliquetrust.inputs import columns
from cliquetrust.location import Location
from cliquetrust.pipeline.diagnosis import diagnose
from cliquetrust.settings.sources import Source


class CliqueTrust(Estimator[CliqueTrustModel], CliqueTrustParams):
    """`CliqueTrust(trust=links).fit(reviews)`.

    `trust` is a DataFrame or a GraphFrame. The other tables have the columns of the command line's
    inputs. Keyword parameters: userCol, itemCol, ratingCol, categoryCol, helpfulnessCol, timestampCol,
    predictionCol, alpha, delta, threshold, cliqueLinks, minCliqueSize, order, excludeSeen, scratchDir,
    implicitPrefs, coldStartStrategy, seed, and `settings` for the rest. Each has a `set…` and a `get…`.
    A column that is not named is found by its usual names.
    """

    def __init__(
        self,
        trust: Any = None,
        *,
        preferences: DataFrame | None = None,
        groups: DataFrame | None = None,
        votes: DataFrame | None = None,
        blocked: DataFrame | None = None,
        items: DataFrame | None = None,
        **params: Any,
    ) -> None:
        super().__init__()
        links = None if trust is None else edges_of(trust)
        frames = {
            "trust": links,
            "preferences": preferences,
            "groups": groups,
            "votes": votes,
            "blocked": blocked,
            "items": items,
        }
        self._frames = {name: frame for name, frame in frames.items() if frame is not None}
        self.setParams(**params)

    def _fit(self, dataset: DataFrame) -> CliqueTrustModel:
        settings, extra = self.resolved_settings(), {}
        found = columns.match("reviews", settings.input.reviews or Source(), dataset.columns, "reviews")
        if self.getOrDefault("implicitPrefs") and settings.ratings.kind == "auto":
            kind = "counts" if "rating" in found else "events"
            extra = {self.settings: self.getOrDefault("settings") | {"ratings.kind": kind}}
            settings = self.copy(extra).resolved_settings()
        inputs, pipeline = pipeline_over({"reviews": dataset, **self._frames}, settings)
        together(pipeline.network.reputation, pipeline.network.edges)
        for warning in diagnose(inputs, pipeline):
            warnings.warn(warning, stacklevel=3)
        together(pipeline.profiles.items, pipeline.network.contacts)
        model = self._copyValues(CliqueTrustModel(pipeline, settings), extra)
        if (links := inputs.settings.cliques.links) != settings.cliques.links:  # the reader inferred it
            model._set(cliqueLinks=links)
        return model._set(
            userCol=dataset.columns[found["user_id"]], itemCol=dataset.columns[found["item_id"]]
        )

    def _saved_frames(self) -> dict[str, DataFrame]:
        return self._frames

    def _restore(self, path: str, names: list[str], fitted: Location | None, spark: SparkSession) -> None:
        self._frames = {name: spark.read.parquet(f"{path}/{name}") for name in names}
