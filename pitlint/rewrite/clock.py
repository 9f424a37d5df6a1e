"""The wall clock as the sample time."""

from sqlglot import exp

from pitlint.rewrite.case import Case
from pitlint.rewrite.edits import NoFixError
from pitlint.rewrite.syntax import filters, lineage
from pitlint.sql import readings, spelling
from pitlint.sql.dates import read_time


def replace_clock(case: Case) -> None:
    draft, node = case.draft, case.leak.site.node
    select = case.route[0].select
    reading = read_time(node, draft.dialect)
    parts = filters(select)
    condition = next((step for step in lineage(node, select) if any(step is part for part in parts)), None)
    items = [i for i in draft.outline.items(select) if condition and draft.outline.mentions(condition, i)]
    filtered = next((item for item in reversed(items) if item is not case.sample_at(0)), None)
    if filtered and condition:
        case.route[0] = case.route[0]._replace(item=filtered)
        witness = next(c for c in condition.find_all(exp.Column) if filtered in draft.outline.owners(c))
        case.meet_to_filter(0, witness.name)
    time = case.meet(0, node).time
    if isinstance(reading, readings.Clock):
        sql = time.at()
    elif reading == readings.Truncate(readings.Clock(), "day"):
        sql = time.day()
    elif isinstance(reading, readings.Count) and reading.unit == "second":
        sql = time.at() if time.unit else spelling.to_epoch(time.at(), draft.dialect)
    elif literal := next((one for one in node.find_all(exp.Literal) if one.name.lower() == "now"), None):
        node, sql = literal, time.at()
    else:
        raise NoFixError(f"`{draft.script.written(node)}` has no spelling in terms of the sample time.")
    is_operand = isinstance(node.parent, exp.Sub | exp.Cast | exp.Mul | exp.Div) and node.arg_key != "this"
    draft.replace(node, f"({sql})" if is_operand and (" + " in sql or " - " in sql) else sql)
