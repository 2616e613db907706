"""The one pair of Spark and Java that the version ranges allow and that cannot work."""

from typing import TYPE_CHECKING

from cliquetrust.errors import CliqueTrustError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# The Arrow library in Spark 3.5 needs a constructor that this Java removed.
FIRST_JAVA_FOR_SPARK_4_ONLY = 21


def require_supported(spark: "SparkSession") -> None:
    jvm = vars(spark).get("_jvm")  # a Spark Connect client has none
    if jvm and spark.version.startswith("3."):
        java = int(jvm.System.getProperty("java.specification.version").removeprefix("1."))
        if java >= FIRST_JAVA_FOR_SPARK_4_ONLY:
            raise CliqueTrustError(
                f"Spark {spark.version} cannot use Arrow on Java {java}. "
                "Set JAVA_HOME to Java 17, or use Spark 4."
            )
