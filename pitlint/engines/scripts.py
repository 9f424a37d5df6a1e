"""A user's file as SQL that an engine can run."""

import re

from pitlint.config import Config
from pitlint.errors import PitlintError

_MAYBE_PLACEHOLDER = re.compile(r"[{$@%?\ufeff]|(?<!:):(?![:\d])")


def runnable(text: str, path: str, config: Config, dialect: str = "duckdb") -> str:
    """Templates rendered and variables filled in. SQL that is in `dialect` already stays as written."""
    if config.dialect == dialect and not _MAYBE_PLACEHOLDER.search(text):
        return text
    from pitlint.engines.transpiling import transpile
    from pitlint.sql.parsing import fill, parse_script

    if config.dialect != dialect:
        script = parse_script(text, path, config.dialect, config.vars)
        # A guess at the dialect counts only if the whole file reads that way.
        if script.dialect != dialect and (config.dialect or not script.problems):
            own = {name.casefold() for name in script.definitions}
            _require(
                [name for step in script.steps for name in step.unfilled if name.casefold() not in own], path
            )
            return transpile(script, dialect)
    filled = fill(text, path, dialect, config.vars)
    _require(list(filled.missing), path)
    return filled.text


def _require(missing: list[str], path: str) -> None:
    if missing:
        if not missing[0].isidentifier():
            raise PitlintError(
                f"{path} has a parameter without a name. Write it as `:name`, and pass --var name=VALUE."
            )
        flags = " ".join(f"--var {name}=VALUE" for name in dict.fromkeys(missing))
        raise PitlintError(f"{path} cannot run without a value for `{missing[0]}`. Pass {flags}.")
