"""A user's script for an engine."""

from msgspec.structs import replace

from pitlint.config import Config
from pitlint.engines.scripts import runnable
from pitlint.errors import PitlintError
from pitlint.join.emit.translation import translate
from pitlint.sql.parsing import parse_script


def native_sql(text: str, path: str, config: Config, dialect: str) -> str:
    """Rendered, with its variables filled in, and translated from the dialect in which lint reads it."""
    source = parse_script(text, path, config.dialect, config.vars).dialect
    filled = runnable(text, path, replace(config, dialect=source), source)
    try:
        return translate(parse_script(filled, path, source), dialect)
    except PitlintError as error:
        if config.dialect:
            raise
        advice = f"The file was read as {source} SQL. If it is {dialect} SQL, pass --dialect {dialect}."
        raise PitlintError(f"{error} {advice}") from error
