"""What queries and DDL show: the dialect, the samples, each table's time column and column types."""

from pathlib import Path

from sqlglot import exp

from pitlint.config import Options
from pitlint.config.loading import ConfigResolver
from pitlint.errors import PitlintError
from pitlint.linting.discovery import discover
from pitlint.linting.lineage import Lineage
from pitlint.linting.linter import Linter
from pitlint.linting.source import Source
from pitlint.scaffold.survey import Kind, SampleSettings, Survey
from pitlint.sql.script import Script


def survey_sql(folder: Path, options: Options, survey: Survey) -> None:
    files = discover([folder])
    linter = Linter(Lineage(ConfigResolver({**options, "config": {}}), files))
    linter.check_config(None)
    for file in files:
        try:
            _, _, script, analysis = linter.lint(Source.read(file))
        except PitlintError:
            continue  # `pitlint lint` will say what is wrong with it.
        if not script or not analysis:
            continue
        _note_types(script, survey)
        if not analysis.has_query:
            continue
        survey.dialects[file] = script.dialect
        anchor = analysis.anchor
        if anchor.cutoff or (anchor.table and anchor.time):
            survey.anchors[file] = (
                SampleSettings(cutoff=anchor.cutoff)
                if anchor.cutoff
                else SampleSettings(anchor.table, anchor.time)
            )
        for name, time in analysis.table_times.items():
            table = survey.table(name)
            if time:
                table.used_as_time[table.spelled(time)] += 1


def _note_types(script: Script, survey: Survey) -> None:
    for statement in script.statements:
        if (
            isinstance(statement, exp.Create)
            and isinstance(statement.this, exp.Schema)
            and not statement.expression
        ):
            table = survey.table(".".join(part.name for part in statement.this.this.parts))
            defined = {column.name: _kind(column) for column in statement.find_all(exp.ColumnDef)}
            table.columns = table.columns or defined


def _kind(column: exp.ColumnDef) -> Kind:
    if column.kind and column.kind.is_type("date"):
        return "date"
    return "timestamp" if column.kind and column.kind.is_type(*exp.DataType.TEMPORAL_TYPES) else "other"
