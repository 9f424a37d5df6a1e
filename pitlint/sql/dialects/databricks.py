"""Databricks SQL. What pitlint generates for it is Spark's SQL."""

from msgspec.structs import replace

from pitlint.sql.dialects import spark
from pitlint.sql.dialects.record import Guessing

DIALECT = replace(
    spark.DIALECT,
    aliases=(),
    guessing=Guessing(),
    queries=replace(spark.DIALECT.queries, has_qualify=True, star_exclusion="EXCEPT"),
)
