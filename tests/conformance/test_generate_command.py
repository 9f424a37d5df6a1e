import subprocess

import duckdb
import pytest

import pitlint
from pitlint.cli.main import main
from tests.conformance.cases import CASES

CONFIG = """
[samples]
table = "labels"
path = "labels.csv"
time = "ts"
keys = ["user_id"]

[tables.orders]
path = "orders.csv"
time = "day"
"""
SPEC = '[[features]]\ntable = "orders"\ncolumn = "amount"\naggregates = ["sum"]\nwindows = ["7d"]\n'


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pitlint.toml").write_text(CONFIG)
    (tmp_path / "features.toml").write_text(SPEC)
    (tmp_path / "labels.csv").write_text("user_id,ts\n1,2025-01-10 09:00:00\n")
    (tmp_path / "orders.csv").write_text("user_id,day,amount\n1,2025-01-09,5\n1,2025-01-10,70\n")
    return tmp_path


def test_a_date_column_in_the_data_means_day_grain(project):
    assert main(["generate", "features.toml", "--output", "features.sql"]) == 0
    assert pitlint.build("features.sql")["orders_amount_sum_7d"].to_pylist() == [5]


def test_it_needs_no_data_and_says_what_it_assumed(project, capsys):
    for file in project.glob("*.csv"):
        file.unlink()
    assert main(["generate", "features.toml", "--dialect", "postgresql"]) == 0
    sql = capsys.readouterr().out
    assert sql.startswith("-- pitlint: dialect=postgres samples=labels time=ts\n")
    assert "without the tables' types" in sql


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["features.toml", "--dialect", "mysql"], "no exact way to write it"),
        (["features.toml", "--dialect", "sparc"], "Did you mean `spark`"),
        (["features.toml", "--output", "features.toml"], "must end in .sql"),
        (["missing.toml"], "Cannot read"),
    ],
)
def test_bad_usage_changes_nothing(project, capsys, arguments, message):
    assert main(["generate", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert (project / "features.toml").read_text() == SPEC


def test_keys_of_different_types_are_refused(project):
    (project / "orders.csv").write_text("user_id,day,amount\nu1,2025-01-09,5\n")
    with pytest.raises(pitlint.PitlintError, match="do not match in type"):
        pitlint.generate("features.toml")


def test_a_name_that_postgres_would_cut_is_refused(project):
    with pytest.raises(pitlint.PitlintError, match="63 bytes"):
        pitlint.generate(SPEC + f'name = "{"long" * 15}"', dialect="postgres")


def test_an_expression_keeps_its_meaning(project):
    spec = SPEC.replace('"amount"', "\"date_diff('hour', day, day + INTERVAL 90 MINUTE)\"\nname = 'wait'")
    assert "TIMESTAMPDIFF(HOUR, DATE_TRUNC('hour', r.day)" in pitlint.generate(spec, dialect="spark")


def test_a_model_refers_to_models_and_sources(project):
    spec = SPEC.replace('"orders"', '"shop.refunds"') + '[tables."shop.refunds"]\ntime = "ts"\n'
    model = pitlint.generate(spec, dbt=True)
    assert "FROM {{ ref('labels') }} AS s" in model
    assert "FROM {{ source('shop', 'refunds') }} AS r" in model


@pytest.mark.tools
def test_dbt_runs_the_model(tmp_path):
    case = CASES["ties"]
    braces = {"table": "events", "windows": "7d", "name": "odd", "where": "note <> '{{ 1 }} {% x'"}
    (tmp_path / "models").mkdir()
    (tmp_path / "dbt_project.yml").write_text("name: shop\nprofile: shop\nmodels: {+materialized: table}\n")
    profile = "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}\n"
    (tmp_path / "profiles.yml").write_text(profile)
    for name, table in case.tables.items():
        duckdb.from_arrow(table).write_parquet(str(tmp_path / f"{name}.parquet"))
        (tmp_path / "models" / f"{name}.sql").write_text(f"SELECT * FROM '{name}.parquet'")
    pitlint.generate(case.spec, dbt=True, output=tmp_path / "models" / "features.sql")
    pitlint.generate(case.spec | {"features": [braces]}, dbt=True, output=tmp_path / "models" / "odd.sql")
    command = ["dbt", "run", "--profiles-dir", ".", "--no-send-anonymous-usage-stats"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    with duckdb.connect(tmp_path / "shop.duckdb", read_only=True) as built:
        assert case.differences(built.sql("FROM features").to_arrow_table()) == []
        assert built.sql("SELECT max(odd_count_7d) FROM odd").fetchall() == [(6,)]
    assert "'{{ 1 }} {% x'" in (tmp_path / "target/compiled/shop/models/odd.sql").read_text()
