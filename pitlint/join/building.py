"""Building a spec on DuckDB."""

from functools import cache

from pitlint.engines.duck import DuckEngine
from pitlint.engines.quoting import identifier, literal, table_sql
from pitlint.join.checking import check_types
from pitlint.join.coverage import coverage_warnings, moment_sql
from pitlint.join.plan import Plan, Ripeness
from pitlint.join.planning import plan_spec
from pitlint.join.results import Built, Columns, Settings, needs_no_sql, with_features
from pitlint.join.spec import Spec
from pitlint.join.sweep.run import Sweep
from pitlint.join.sweep.values import varies_in_size

_SAMPLES = "_samples"


def build_spec(engine: DuckEngine, spec: Spec, settings: Settings) -> Built:
    describe = cache(lambda table: engine.columns(table_sql(table)))
    plan = plan_spec(spec, describe)

    def all_rows(table: str, condition: str) -> bool:
        return not engine.rows(f"SELECT 1 FROM {table_sql(table)} WHERE NOT ({condition}) LIMIT 1")

    check_types(plan, describe, all_rows)
    own = describe(plan.samples)
    with settings.resources.reading(engine, wide=any(map(varies_in_size, own.values()))):
        engine.define(_SAMPLES, f"SELECT * FROM {table_sql(plan.samples)}", materialize=True)
    plan = plan._replace(samples=_SAMPLES)
    warnings = list(coverage_warnings(engine, plan))
    sweep = Sweep(engine, plan, settings.resources)
    explain = lambda: [account.describe() for account in sweep.statistics]  # noqa: E731
    names = [*own, *plan.outputs]
    if settings.direct and not plan.derived and needs_no_sql([*own.values(), *sweep.types.values()]):
        return Built(Columns(sweep, [(name, name) for name in names]), explain, warnings)
    # Binding the formulas first finds a mistake in one before the long part.
    blank = "".join(f", CAST(NULL AS {kind}) AS {identifier(name)}" for name, kind in sweep.types.items())
    engine.describe(_finished(plan, f"SELECT *{blank} FROM {_SAMPLES}", names))
    measured = (
        with_features(engine, sweep, _SAMPLES, on_disk=settings.limited)
        if sweep.types
        else f"FROM {_SAMPLES}"
    )
    settings.resources.allow_duckdb(engine, alone=True)
    return Built(_finished(plan, measured, names), explain, warnings)


def _finished(plan: Plan, measured: str, names: list[str]) -> str:
    """DuckDB lets each item of a select list use the names of those before it."""
    ripe = "".join(f", {_ripe(ripeness)} AS {identifier(ripeness.name)}" for ripeness in plan.ripeness)
    measured = f"SELECT *{ripe} FROM ({measured})"
    made = [f"{d.expression.sql('duckdb', identify=True)} AS {identifier(d.name)}" for d in plan.derived]
    everything = f"SELECT {', '.join(['*', *made])} FROM ({measured})"
    return f"SELECT {', '.join(map(identifier, names))} FROM ({everything})"


def _ripe(ripeness: Ripeness) -> str:
    column, operator, moment, _ = ripeness.reached
    reach = f"(SELECT max({identifier(column)}) FROM {table_sql(ripeness.table)})"
    if ripeness.until:
        reach = f"TIMESTAMP {literal(ripeness.until.isoformat())}"
    return f"coalesce({reach} {operator} {moment_sql(moment)}, false)"
