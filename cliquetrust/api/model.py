"""A fitted model, in the manner of `pyspark.ml`'s ALSModel."""

from math import nan
from typing import Any

from pyspark.ml import Model
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, FloatType

from cliquetrust.api.frames import pipeline_in, scratch_for, snapshot
from cliquetrust.api.params import CliqueTrustParams
from cliquetrust.api.saving import FITTED
from cliquetrust.errors import InputError
from cliquetrust.execution.memo import Memo
from cliquetrust.execution.workspace import Table, Workspace
from cliquetrust.location import Location
from cliquetrust.model import rec
from cliquetrust.pipeline import Pipeline
from cliquetrust.settings import Settings
from cliquetrust.settings.loading import load_settings
from cliquetrust.settings.sources import Source

USER, ITEM = ("user_id", "userCol"), ("item_id", "itemCol")
# A fitted model follows a change in these.
FREE_SECTIONS = {"model", "cliques", "recommend", "blend"}


def _fixed(settings: Settings) -> dict[str, Any]:
    """What a model keeps from its fit. Its userCol and itemCol name the columns of later inputs."""
    sections = settings.model_dump(exclude=FREE_SECTIONS)
    reviews = sections["input"]["reviews"] = (settings.input.reviews or Source()).model_dump()
    if not isinstance(reviews["columns"], list):
        named = (reviews["columns"] or {}).items()
        reviews["columns"] = {field: column for field, column in named if field not in rec.PAIR}
    return sections


class CliqueTrustModel(Model, CliqueTrustParams):
    """A fitted model. Its tables are the command line's."""

    def __init__(self, pipeline: Pipeline | None = None, fitted_with: Settings | None = None) -> None:
        super().__init__()
        self._fitted, self._fitted_with = pipeline, fitted_with

    @property
    def _pipeline(self) -> Pipeline:
        """Under the parameters as they are now, which `transform`, `copy` or `set` may have changed."""
        if self._fitted is None or self._fitted_with is None:
            raise InputError("This model is not fitted, or has been released.")
        now = self.resolved_settings()
        if stale := [
            name for name, section in _fixed(now).items() if section != _fixed(self._fitted_with)[name]
        ]:
            raise InputError(f"The model was fitted with other {stale[0]} settings. Fit it again with these.")
        free = {name: dict(getattr(now, name)) for name in FREE_SECTIONS}
        return self._fitted.variant(self._fitted.settings.changed(**free))

    def reputation(self) -> DataFrame:
        return self._pipeline.network.reputation().frame

    def cliques(self) -> DataFrame:
        return self._pipeline.network.listed_cliques().frame

    def trust(self) -> DataFrame:
        return self._pipeline.network.trust().frame

    def _listing(self, length: int | None, users: DataFrame | None = None) -> Pipeline:
        pipeline, chosen = self._pipeline, None
        if users is not None:
            chosen = pipeline.workspace.write(
                users.select(self._key(users, "userCol").alias("user_id")).dropna()
            )
        rules = load_settings(
            given={"recommend.top_n": length or pipeline.settings.recommend.top_n}
        ).recommend
        return pipeline.variant(pipeline.settings.changed(recommend={"top_n": rules.top_n}), chosen)

    def recommendations(self, numItems: int | None = None, users: DataFrame | None = None) -> DataFrame:
        """One row for each place in a list: of all users, or of those in the userCol of `users`."""
        return self._listing(numItems, users).ranking.recommendations().frame

    def similarItems(self, numItems: int | None = None, items: DataFrame | None = None) -> DataFrame:
        """itemCol, and an array of (itemCol, rating): of all items, or of those in the itemCol of `items`."""
        places = self._listing(numItems).item_lists.similar_items().frame
        if items is not None:
            places = places.join(self._items_of(items).frame, "item_id", "left_semi")
        return self._nested(places, ITEM, ("similar_id", "itemCol"))

    def fallback(self, numItems: int | None = None) -> DataFrame:
        return self._listing(numItems).item_lists.fallback().frame

    def people(self, numUsers: int | None = None, users: DataFrame | None = None) -> DataFrame:
        return self._listing(numUsers, users).people.people().frame

    def groupRecommendations(self, numItems: int | None = None) -> DataFrame:
        return self._listing(numItems).shared_lists.group_recommendations().frame

    def recommendForAllUsers(self, numItems: int) -> DataFrame:
        """As ALS: userCol, and `recommendations`, an array of (itemCol, rating, …) in descending rating."""
        return self._nested(self.recommendations(numItems), USER, ITEM, "expected_rating", "rec", "reason")

    def recommendForUserSubset(self, dataset: DataFrame, numItems: int) -> DataFrame:
        places = self.recommendations(numItems, dataset)
        return self._nested(places, USER, ITEM, "expected_rating", "rec", "reason")

    def recommendForAllItems(self, numUsers: int) -> DataFrame:
        """As ALS: itemCol, and `recommendations`, an array of (userCol, rating, …) in descending rating."""
        return self._users_for(self._pipeline.profiles.items().only("item_id"), numUsers)

    def recommendForItemSubset(self, dataset: DataFrame, numUsers: int) -> DataFrame:
        return self._users_for(self._items_of(dataset), numUsers)

    def _items_of(self, frame: DataFrame) -> Table:
        ids = frame.select(self._key(frame, "itemCol").alias("item_id"))
        return self._pipeline.workspace.write(ids.dropna().distinct())

    def _users_for(self, items: Table, length: int) -> DataFrame:
        places = self._listing(length).shared_lists.users_for(items)
        return self._nested(places, ITEM, USER, "expected_rating", "rec")

    def release(self) -> None:
        """Delete the model's scratch folder now. The DataFrames that it returned stop working."""
        self._pipeline.workspace.root.remove()
        self._fitted = None

    def _nested(
        self, places: DataFrame, owner: tuple[str, str], entry: tuple[str, str], *more: str
    ) -> DataFrame:
        """The owner and the entry are each a column, and the parameter that names it."""
        listed, key = (F.col(column).alias(self.getOrDefault(param)) for column, param in (entry, owner))
        fields = F.struct(listed, F.col("score").alias("rating"), *more)
        ordered = F.sort_array(F.collect_list(F.struct("rank", fields.alias("entry"))))
        return places.groupBy(key).agg(ordered["entry"].alias("recommendations"))

    def _key(self, frame: DataFrame, param: str) -> Column:
        """A column's ids in the model's type, and null for one that the type cannot hold exactly."""
        name = self.getOrDefault(param)
        ours = self._pipeline.data.ratings().frame.schema[int(param == "itemCol")].dataType
        if name not in frame.columns:
            raise InputError(f"{param} is {name!r}, and the columns are: {', '.join(frame.columns)}.")
        column, theirs = "`{}`".format(name.replace("`", "``")), frame.schema[name].dataType
        whole = f"try_cast({column} as long)" if isinstance(theirs, FloatType | DoubleType) else column
        cast = f"try_cast({whole} as {ours.simpleString()})"
        return F.expr(f"if(try_cast({cast} as {theirs.simpleString()}) = {column}, {cast}, null)")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        """Adds predictionCol, the expected rating, and `rec`."""
        keys, prediction = ["_cliquetrust_user", "_cliquetrust_item"], self.getOrDefault("predictionCol")
        pipeline, strategy = self._pipeline, self.getOrDefault("coldStartStrategy").lower()
        ids = {
            column: self._key(dataset, param).alias(key)
            for key, (column, param) in zip(keys, (USER, ITEM), strict=True)
        }
        keyed, pairs = snapshot(dataset, ids, pipeline.workspace)
        scored = pipeline.ranking.predicted(pairs)
        if strategy != "estimate":
            scored = scored.join(self.reputation(), "user_id", "left_semi")
            scored = scored.join(pipeline.profiles.items().frame, "item_id", "left_semi")
        scored = scored.select(*rec.PAIR, "expected_rating", "rec").toDF("_user", "_item", prediction, "rec")
        if pipeline.context.placement.suits_broadcast(pairs.rows):
            scored = F.broadcast(scored)
        same = keyed[keys[0]].eqNullSafe(scored["_user"]) & keyed[keys[1]].eqNullSafe(scored["_item"])
        joined = keyed.drop("rec").join(scored, same, "inner" if strategy == "drop" else "left")
        return joined.drop(*keys, "_user", "_item").withColumn(
            prediction, F.coalesce(scored[prediction], F.lit(nan))
        )

    def _saved_frames(self) -> dict[str, DataFrame]:
        return {name: table.frame for name, table in self._pipeline.inputs.items()}

    def _save_fitted(self, folder: Location) -> None:
        pipeline = self._pipeline
        saved = Workspace(folder, lambda: pipeline.workspace.spark)
        saved.copies(pipeline.fitted())

    def _restore(self, path: str, names: list[str], fitted: Location | None, spark: SparkSession) -> None:
        """It works on copies, so that it can be saved over its own folder."""
        settings = self.resolved_settings()
        workspace, kept = scratch_for(spark, settings), {}
        if fitted:
            tables = workspace.copies({name: Table.at(fitted / name, workspace) for name in names})
            kept = workspace.copies(workspace.finished_in(fitted / FITTED))
        else:
            frames = {name: spark.read.parquet(f"{path}/{name}") for name in names}
            if "blocked" in frames and "user_id" not in frames["blocked"].columns:  # format 1
                nobody = F.lit(None).cast(frames["trust"].schema["truster"].dataType)
                frames["blocked"] = frames["blocked"].withColumn("user_id", nobody)
            tables = {name: workspace.write(frame) for name, frame in frames.items()}
        self._fitted, self._fitted_with = pipeline_in(workspace, tables, settings, Memo(kept)), settings
