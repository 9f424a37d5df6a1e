"""Readings as short text, so that a test's table shows what an expression means."""

from sqlglot import exp

from pitlint.sql.dates import readings
from pitlint.sql.dates.meaning import read_time
from pitlint.sql.parsing import parse_script


def expression(sql, dialect):
    script = parse_script(f"select {sql} from t", dialect=dialect)
    assert not script.problems
    return script.statements[0].expressions[0]


def meaning(sql, dialect):
    reading = read_time(expression(sql, dialect), dialect)
    return reading and show(reading, dialect)


def show(item, dialect):
    if isinstance(item, exp.Expr):
        reading = read_time(item.unnest(), dialect)
        return show(reading, dialect) if reading else item.unnest().sql()
    match item:
        case readings.Clock():
            return "now"
        case readings.Moment(value, date_only):
            return str(value.date() if date_only else value)
        case readings.Shift(operand, amount, unit, sign):
            count = amount.sql().replace("--", "")
            count, sign = (count[1:], -sign) if count.startswith("-") else (count, sign)
            return f"{show(operand, dialect)} {'+' if sign > 0 else '-'} {count} {unit}"
        case readings.Truncate(operand, unit):
            return f"{unit}({show(operand, dialect)})"
        case readings.Convert(operand):
            return show(operand, dialect)
        case readings.Count(operand, unit):
            return f"{unit}s({show(operand, dialect)})"
        case readings.FromCount(operand, unit):
            return f"from_{unit}s({show(operand, dialect)})"
        case readings.Difference(later, earlier, unit, counts_boundaries):
            verb = "crossed" if counts_boundaries else "elapsed"
            return f"{unit}s {verb} {show(earlier, dialect)}..{show(later, dialect)}"
