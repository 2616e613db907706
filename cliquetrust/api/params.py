"""The parameters that the estimator and its model share."""

import warnings
from typing import Any, Self

from pyspark.ml.param import Param, Params

from cliquetrust.api.saving import Saved
from cliquetrust.errors import InputError
from cliquetrust.settings import Settings
from cliquetrust.settings.loading import load_settings

# Each parameter is short for one setting.
SETTING_OF = {
    "userCol": "input.reviews.columns.user_id",
    "itemCol": "input.reviews.columns.item_id",
    "ratingCol": "input.reviews.columns.rating",
    "categoryCol": "input.reviews.columns.category_id",
    "helpfulnessCol": "input.reviews.columns.helpfulness",
    "timestampCol": "input.reviews.columns.timestamp",
    "alpha": "model.alpha",
    "delta": "model.delta",
    "threshold": "model.threshold",
    "cliqueLinks": "cliques.links",
    "minCliqueSize": "cliques.min_size",
    "order": "recommend.order",
    "excludeSeen": "recommend.exclude_seen",
    "scratchDir": "output.scratch",
    "seed": "standing.seed",
}
COLD_START_STRATEGIES = ("estimate", "nan", "drop")
# They steer ALS's solver, and ours needs no such choices. They are taken so that ALS's scripts run.
ALS_ONLY = (
    "rank",
    "maxIter",
    "regParam",
    "nonnegative",
    "numUserBlocks",
    "numItemBlocks",
    "numBlocks",
    "blockSize",
    "checkpointInterval",
    "intermediateStorageLevel",
    "finalStorageLevel",
)


def _param(name: str, doc: str | None = None) -> Param[Any]:
    return Param(Params._dummy(), name, doc or f"The setting {SETTING_OF[name]}")


class CliqueTrustParams(Saved):
    userCol = _param("userCol")
    itemCol = _param("itemCol")
    ratingCol = _param("ratingCol")
    categoryCol = _param("categoryCol")
    helpfulnessCol = _param("helpfulnessCol")
    timestampCol = _param("timestampCol")
    alpha = _param("alpha")
    delta = _param("delta")
    threshold = _param("threshold")
    cliqueLinks = _param("cliqueLinks")
    minCliqueSize = _param("minCliqueSize")
    order = _param("order")
    excludeSeen = _param("excludeSeen")
    scratchDir = _param("scratchDir")
    seed = _param("seed")
    implicitPrefs = _param("implicitPrefs", "Read ratingCol as counts of plays or purchases")
    coldStartStrategy = _param(
        "coldStartStrategy",
        f"What transform does with an unknown user or item: {', '.join(COLD_START_STRATEGIES)}",
    )
    predictionCol = _param("predictionCol", "The column in which transform puts the expected rating")
    settings = _param("settings", "Any other settings, by their dotted keys")

    def __init__(self) -> None:
        super().__init__()
        self._setDefault(
            predictionCol="prediction", settings={}, implicitPrefs=False, coldStartStrategy="estimate"
        )

    def setParams(self, **params: Any) -> Self:
        if unknown := [name for name in params if not self.hasParam(name)]:
            known = ", ".join(param.name for param in self.params if param.name not in ALS_ONLY)
            raise InputError(f"No such parameter: {', '.join(unknown)}. There are: {known}.")
        self.copy()._set(**params).resolved_settings()
        if unused := [name for name in params if name in ALS_ONLY]:
            warnings.warn(f"These are ALS's, and have no effect here: {', '.join(unused)}.", stacklevel=3)
        return self._set(**params)

    def _value(self, name: str) -> Any:
        """What is in force, or None where it is left to be found."""
        if self.isDefined(name) or name not in SETTING_OF:
            return self.getOrDefault(name) if self.isDefined(name) else None
        found: Any = self.resolved_settings().model_dump()
        for key in SETTING_OF[name].split("."):
            found = found.get(key) if isinstance(found, dict) else None
        return found

    def resolved_settings(self) -> Settings:
        if (strategy := self.getOrDefault("coldStartStrategy")).lower() not in COLD_START_STRATEGIES:
            raise InputError(f"coldStartStrategy is {strategy!r}. Use {', '.join(COLD_START_STRATEGIES)}.")
        if (
            self.isDefined("alpha")
            and isinstance(alpha := self.getOrDefault("alpha"), int | float)
            and alpha > 1
        ):
            raise InputError(
                f"alpha is {alpha}, but model.alpha is the weight of a link, in 0..1. "
                "If this is ALS's confidence, leave it out."
            )
        named = {key: self.getOrDefault(name) for name, key in SETTING_OF.items() if self.isDefined(name)}
        return load_settings(given=self.getOrDefault("settings") | named)


def _add_accessors(name: str) -> None:
    def setter(self: CliqueTrustParams, value: Any) -> CliqueTrustParams:
        return self.setParams(**{name: value})

    title = name[0].upper() + name[1:]
    setattr(CliqueTrustParams, f"set{title}", setter)
    setattr(CliqueTrustParams, f"get{title}", lambda self: self._value(name))


for _name in ALS_ONLY:
    setattr(CliqueTrustParams, _name, _param(_name, "ALS's; it has no effect here"))
for _name in [name for name, value in vars(CliqueTrustParams).items() if isinstance(value, Param)]:
    _add_accessors(_name)
