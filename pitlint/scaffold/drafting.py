"""From a survey to the text of a config. A guess that could hide a leak is left as a comment."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from pitlint import names
from pitlint.config import Config
from pitlint.config.model import CONFIG_VERSION
from pitlint.report.terminal import printable
from pitlint.scaffold.survey import SampleSettings, Survey, SurveyedTable

_COMMENT_COLUMN = 34


def draft(survey: Survey, given: Config, folder: Path) -> str:
    """`given` holds what the user said in flags."""
    anchor = _main_anchor(survey, given)
    dialect = given.dialect or next(iter(Counter(survey.dialects.values()).most_common(1)), [None])[0]
    samples = survey.find(anchor.table) if anchor.table else None
    sections = [
        _general(survey, given, dialect, folder),
        _samples(anchor, samples, given, folder),
        *(
            _table(table, folder)
            for table in sorted(survey.tables, key=lambda t: t.name)
            if table is not samples
        ),
        *_overrides(survey, anchor, dialect, folder),
    ]
    return "\n".join("".join(f"{line}\n" for line in section) for section in sections)


def _main_anchor(survey: Survey, given: Config) -> SampleSettings:
    if given.samples.cutoff:
        return SampleSettings(cutoff=given.samples.cutoff)
    if not given.samples.table and survey.anchors:
        return Counter(survey.anchors.values()).most_common(1)[0][0]
    likely = (table.name for table in survey.tables if names.is_sample_table(table.name))
    name = given.samples.table or next(likely, None)
    table = survey.find(name) if name else None
    used = (anchor.time for anchor in survey.anchors.values() if anchor.table == name)
    return SampleSettings(name, given.samples.time or next(used, None) or (_time(table) if table else None))


def _general(survey: Survey, given: Config, dialect: str | None, folder: Path) -> Iterator[str]:
    yield "# Drafted by `pitlint init`. pitlint takes what stands here as fact, so check each line."
    yield _line("version", CONFIG_VERSION)
    yield _line("dialect", dialect) if dialect else _hint("dialect", "duckdb", "else inferred for each file")
    yield _hint("timezone", "UTC", "of times that carry no zone")
    if survey.database:
        yield _line("database", _relative(survey.database, folder), "holds the tables with no path")
    if given.vars:
        yield _line("vars", given.vars)


def _samples(
    anchor: SampleSettings, table: SurveyedTable | None, given: Config, folder: Path
) -> Iterator[str]:
    yield "[samples]"
    if anchor.cutoff:
        yield _line("cutoff", anchor.cutoff, "one prediction time for the whole run")
    else:
        yield _line_or_hint("table", anchor.table, "samples", "one row for each prediction")
        time = table.spelled(anchor.time) if table and anchor.time else anchor.time
        yield _line_or_hint("time", time, "event_time", "when the prediction is made")
        kind = table.columns.get(time or "") if table else None
        if time and (kind == "date" or (kind == "timestamp" and names.is_date(time))):
            yield _line("dates", [time] * (kind == "date"), "whether that time is a DATE")
    columns = list(table.columns) if table else []
    if table:
        yield from _location(table, folder)
        own_ids = [c for c in columns if names.is_own_id(table.name, c) and not names.is_entity_id(c)]
        if own_ids:
            yield _line("id", own_ids[0], "unique in each row")
        keys = [column for column in columns if names.is_id(column) and column not in own_ids]
        yield _line_or_hint("keys", keys[:1], ["user_id"], "whom each prediction is about")
    if given.samples.offset:
        yield _line("offset", given.samples.offset)
    labels = list(given.samples.labels) or [c for c in columns if names.is_label(c) and not names.is_time(c)]
    yield _line_or_hint("label", labels, ["label"], "only these may read the future")
    yield _hint("label_delay", "30d", "how long after its sample a label is known")


def _table(table: SurveyedTable, folder: Path) -> Iterator[str]:
    yield f"[tables.{_key(table.name)}]"
    yield from _location(table, folder)
    time = _time(table)
    entity_ids = [c for c in table.columns if names.is_own_id(table.name, c) and names.is_entity_id(c)]
    if entity_ids:
        yield _line("keys", entity_ids[:1])
    if time and (table.used_as_time or not entity_ids):
        yield from _timing(table, time)
    else:
        yield _hint("time", time or "created_at", "when a row happened, or was added")
        yield _hint("kind", "static", 'if rows never change; "snapshot" if they are overwritten')


def _timing(table: SurveyedTable, time: str) -> Iterator[str]:
    yield _line("time", time, "as the SQL uses it" if table.used_as_time else "guessed from the columns")
    others = [name for name, kind in table.columns.items() if kind != "other" and name != time]
    if closing := next(filter(names.is_version_end, others), None):
        yield _line("valid_to", closing, "closes a version")
    if loaded := next(filter(names.is_load_time, others), None):
        yield _line("available_at", loaded, "when the row could first be read")
    if late := {name: name for name in others if names.is_outcome_time(name)}:
        yield _line("known_at", late, "written after the row; add what is written with them")
    if dates := [name for name in (time, closing, loaded, *late) if table.columns.get(name or "") == "date"]:
        yield _line("dates", list(dict.fromkeys(dates)), "DATEs: each is known from the next midnight")
    elif not table.columns:
        yield _hint("dates", [time], "if it is a DATE")


def _location(table: SurveyedTable, folder: Path) -> Iterator[str]:
    if table.path:
        yield _line("path", _relative(table.path, folder))
    if table.read_error:
        yield "# " + printable(table.read_error.replace(f"{folder}/", ""))


def _overrides(
    survey: Survey, anchor: SampleSettings, dialect: str | None, folder: Path
) -> Iterator[list[str]]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for file, file_dialect in survey.dialects.items():
        file_anchor = survey.anchors.get(file, anchor)
        lines = [_line("dialect", file_dialect)] * (file_dialect != dialect)
        lines += [_line("samples", {key: value for key, value in file_anchor._asdict().items() if value})] * (
            file_anchor != anchor
        )
        if lines:
            groups.setdefault(tuple(lines), []).append(
                "/" + re.sub(r"[*?[\\]", r"\\\g<0>", _relative(file, folder))
            )
    return (["[[overrides]]", _line("paths", paths), *lines] for lines, paths in groups.items())


def _time(table: SurveyedTable) -> str | None:
    if table.used_as_time:
        return table.spelled(table.used_as_time.most_common(1)[0][0])
    times = [name for name, kind in table.columns.items() if kind != "other"]
    times = [name for name in times if not names.is_birth(name)]
    early = (
        t for t in times if not (names.is_outcome_time(t) or names.is_load_time(t) or names.is_version_end(t))
    )
    return next(early, times[0] if times else None)


def _relative(path: Path, folder: Path) -> str:
    return path.relative_to(folder).as_posix()


def _line(key: str, value: object, comment: str = "") -> str:
    setting = f"{key} = {_value(value)}"
    return f"{setting:{_COMMENT_COLUMN}} # {comment}" if comment else setting


def _hint(key: str, example: object, comment: str) -> str:
    return _line(f"# {key}", example, comment)


def _line_or_hint(key: str, value: object, example: object, comment: str) -> str:
    return _line(key, value, comment) if value else _hint(key, example, comment)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: object) -> str:
    """JSON's strings, numbers and booleans are TOML's too."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(k)} = {_value(v)}" for k, v in value.items() if v is not None) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
