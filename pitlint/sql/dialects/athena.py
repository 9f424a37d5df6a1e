"""Amazon Athena."""

from msgspec.structs import replace

from pitlint.sql.dialects import presto

DIALECT = replace(presto.DIALECT, grammar="trino")
