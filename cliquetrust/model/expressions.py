"""Small expressions that several stages share."""

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F


def rounded(sql: str, decimals: int = 9) -> Column:
    """Like `round`, without its detour through BigDecimal."""
    return F.expr(f"rint(({sql}) * 1e{decimals}) / 1e{decimals}")


def double(value: float) -> str:
    """The same number in SQL."""
    return f"double('{value}')"


def clamped(sql: str, scale: tuple[float, float]) -> Column:
    """Null stays null."""
    low, high = map(double, scale)
    return F.expr(f"case when {sql} < {low} then {low} when {sql} > {high} then {high} else {sql} end")


def either_way(edges: DataFrame, first: str, second: str) -> DataFrame:
    """Each edge in both directions."""
    return edges.select(first, second).union(edges.select(second, first))


def first_of_each(rows: DataFrame, key: str, count: int, *order: Column) -> DataFrame:
    """The first rows of each key, with their rank from 1."""
    place = F.row_number().over(Window.partitionBy(key).orderBy(*order))
    return rows.withColumn("rank", place).where(F.col("rank") <= count)


@dataclass(frozen=True)
class Preferences:
    """The global α, Δ and ξ, and the optional table of users' own."""

    alpha: float
    delta: float
    threshold: float
    table: DataFrame | None = None

    @property
    def defaults(self) -> dict[str, float]:
        return {"alpha": float(self.alpha), "delta": float(self.delta), "threshold": float(self.threshold)}

    def onto(self, frame: DataFrame, user: str = "user_id") -> DataFrame:
        """Adds alpha, delta and threshold."""
        defaults = self.defaults
        if self.table is None:
            return frame.withColumns({name: F.lit(value) for name, value in defaults.items()})
        joined = frame.join(self.table.withColumnRenamed("user_id", user), user, "left")
        return joined.withColumns({name: F.coalesce(name, F.lit(value)) for name, value in defaults.items()})
