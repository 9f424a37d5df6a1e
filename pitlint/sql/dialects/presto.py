"""Presto."""

from msgspec.structs import replace

from pitlint.sql.dialects import trino
from pitlint.sql.dialects.record import Guessing

DIALECT = replace(trino.DIALECT, guessing=Guessing(), target=None)
