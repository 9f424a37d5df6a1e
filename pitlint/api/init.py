"""`pitlint.init`."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from pitlint.config import Options, resolve_config
from pitlint.config.project import CONFIG_NAME, absolute, project_in, shown
from pitlint.errors import PitlintError
from pitlint.process import cleaning_up
from pitlint.scaffold.drafting import draft
from pitlint.scaffold.from_data import survey_data
from pitlint.scaffold.from_sql import survey_sql
from pitlint.scaffold.survey import Survey


@cleaning_up()
def init(folder: str | PathLike[str] = ".", *, write: bool = True, **options: Unpack[Options]) -> str:
    """Draft a config from the SQL, DDL and data files under `folder`, and return its text.

    With `write`, it is saved as the folder's pitlint.toml. A config that is already there is never replaced.
    """
    root = absolute(Path(folder))
    if not root.is_dir():
        raise PitlintError(f"There is no folder {shown(root)}.")
    if write and (existing := project_in(root)) and existing.file:
        raise PitlintError(f"{shown(existing.file)} already holds a config. --print shows a new draft.")
    survey = Survey()
    survey_sql(root, options, survey)
    survey_data(root, survey)
    given = resolve_config(None, {**options, "config": {}})
    if given.samples.table and (samples := survey.find(given.samples.table)):
        for column in filter(None, [given.samples.time, *given.samples.labels]):
            samples.require(column)
    text = draft(survey, given, root)
    if write:
        try:
            with (root / CONFIG_NAME).open("x", encoding="utf-8", errors="replace") as file:
                file.write(text)
        except OSError as error:
            raise PitlintError(f"Cannot write {shown(root / CONFIG_NAME)}: {error.strerror}.") from error
    return text
