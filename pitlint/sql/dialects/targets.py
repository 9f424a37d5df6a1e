"""The dialects that pitlint writes."""

from pitlint.errors import PitlintError
from pitlint.sql.dialects.registry import DIALECTS, dialect_named
from pitlint.sql.dialects.writing import Target

TARGETS = {name: dialect.target for name, dialect in DIALECTS.items() if dialect.target}


def target_named(dialect: str) -> Target:
    if target := TARGETS.get(dialect_named(dialect)):
        return target
    choices = ", ".join(sorted(TARGETS))
    raise PitlintError(f"pitlint reads {dialect}, but has no exact way to write it. Choose one of {choices}.")
