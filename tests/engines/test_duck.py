import signal
import subprocess
import sys
import time
from datetime import date, datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pitlint.config import Config, Table
from pitlint.engines.duck import DuckEngine
from pitlint.engines.reading import read_table
from pitlint.errors import PitlintError

ORDERS = pa.table({"id": [1, 2, 3], "dt": [datetime(2025, 1, day, 12) for day in (1, 20, 31)]})


@pytest.fixture
def orders(tmp_path):
    pq.write_table(ORDERS, tmp_path / "orders.parquet")
    return tmp_path / "orders.parquet"


@pytest.fixture
def run(orders):
    def run(sql, frames=None, dialect="duckdb", tables=None, **settings):
        declared = {"orders": Table(path=str(orders)), "unused": Table(path="missing.csv"), **(tables or {})}
        with DuckEngine(Config(dialect=dialect, tables=declared, **settings), frames) as engine:
            return engine.rows(engine.run_script(sql))

    return run


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) AS unused FROM ORDERS; -- done",
        'SELECT count(*) FROM shop.orders JOIN "prod".shop.orders USING (id)',
        "CREATE TABLE mart.t AS FROM orders; CREATE VIEW v AS FROM mart.t; SELECT count(*) FROM v",
        "DROP TABLE IF EXISTS f; CREATE TABLE f AS SELECT count(*) FROM orders",
        "BEGIN; CREATE TABLE t (n INT); INSERT INTO t SELECT count(*) - 1 FROM orders; "
        "UPDATE t SET n = n + 1; COMMIT",
        "INSERT INTO warehouse.features (n) SELECT count(*) FROM orders",
        "CREATE MACRO every() AS TABLE FROM orders; SET VARIABLE k = 0; "
        "SELECT count(*) + getvariable('k') FROM every()",
        "CREATE OR REPLACE TABLE orders AS SELECT max(id) AS id FROM orders; FROM orders",
        "PIVOT (SELECT 'a' AS k FROM orders) ON k USING count(*)",
        "SET threads = 1; SELECT {'a': count(*)}.a FROM orders WHERE [1, 2][1:1] = [1]",
    ],
)
def test_scripts(run, sql):
    assert run(sql) == [(3,)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("COPY (SELECT 1) TO '{orders}'; SELECT 1", "Refusing"),
        ("EXPLAIN ANALYZE COPY (SELECT 1) TO '{orders}'", "no query"),
        ("INSERT INTO orders FROM orders", "Refusing"),
        ("DELETE FROM orders; FROM orders", "Refusing"),
        ("UPDATE orders SET id = 0; FROM orders", "Refusing"),
        ("ATTACH '{orders}.db'; SELECT 1", "Refusing"),
        ("INSTALL excel; SELECT 1", "Refusing"),
        ("SET enable_external_access = true; SELECT 1", "locked"),
        ("FROM read_text('{orders}.txt')", "not a declared table"),
        ("FROM ordrs", "no data for table `ordrs`. Did you mean `orders`"),
        ("FROM unused", "missing.csv: no such file"),
        ("SELECT idd FROM orders", "idd"),
        ("SELEC 1", "syntax error"),
        ("FROM orders WHERE dt <= :day", "--var day=VALUE"),
        ("-- nothing", "no query"),
    ],
)
def test_refusals_change_nothing(run, orders, sql, message):
    (orders.parent / "orders.parquet.txt").write_text("private")
    before = {path: path.read_bytes() for path in orders.parent.iterdir()}
    with pytest.raises(PitlintError, match=message):
        run(sql.replace("{orders}", str(orders)))
    assert {path: path.read_bytes() for path in orders.parent.iterdir()} == before


@pytest.mark.parametrize("placeholder", [":day", "$day", "'${day}'", "'{{ day }}'"])
def test_variables(run, placeholder):
    assert run(f"SELECT count(*) FROM orders WHERE dt <= {placeholder}", vars={"day": "2025-01-21"}) == [(2,)]


def test_a_frame_beats_a_path(run):
    assert run("SELECT count(*) FROM orders", {"Orders": ORDERS[:1]}) == [(1,)]


def test_the_zone_is_the_configs(run):
    sql = "SELECT CAST(TIMESTAMPTZ '2025-01-01 20:00:00Z' AS DATE)"
    assert run(sql) == [(date(2025, 1, 1),)]
    assert run(sql, timezone="Asia/Tokyo") == [(date(2025, 1, 2),)]
    with pytest.raises(PitlintError, match="not a time zone"):
        run(sql, timezone="Mars/Olympus")


def test_a_database_file_with_views_and_macros(run, tmp_path):
    path = tmp_path / "shop.duckdb"
    with duckdb.connect(path) as connection:
        connection.execute("""
            CREATE TYPE mood AS ENUM ('ok'); CREATE SCHEMA raw; CREATE SEQUENCE serial;
            CREATE TABLE users (id INT PRIMARY KEY DEFAULT nextval('serial'), m mood);
            INSERT INTO users VALUES (1, 'ok');
            CREATE TABLE visits (id INT REFERENCES users); CREATE INDEX by_id ON visits (id);
            INSERT INTO visits VALUES (1);
            CREATE TABLE raw.clicks AS SELECT 1 AS id; CREATE VIEW seen AS FROM visits
            JOIN raw.clicks USING (id);
            CREATE MACRO twice(x, factor := 2) AS x * factor;
        """)
    before = path.read_bytes()
    sql = (
        "CREATE TABLE visits2 AS FROM seen; SELECT twice(id), m FROM visits2 "
        "JOIN shop.main.users USING (id) JOIN orders USING (id)"
    )
    assert run(sql, database=str(path)) == [(2, "ok")]
    with pytest.raises(PitlintError, match="Refusing"):
        run("INSERT INTO visits VALUES (1)", database=str(path))
    assert path.read_bytes() == before


STORED = {
    "yyyymmdd": [20250101, 20250120, 20250131],
    "epoch": [1735689600, 1737331200, 1738281600],
    "digits": ["20250101", "20250120", "20250131"],
    "iso": ["2025-01-01", "2025-01-20", "2025-01-31"],
    "dotted": ["01.01.2025", "20.01.2025", "31.01.2025"],
    "ambiguous": ["01/01/2025", "01/02/2025", "01/03/2025"],
}


def coded(run, coding, sql):
    frame = pa.table({"dt": STORED[coding]})
    return run(sql, {"a": frame, "b": frame}, tables={"a": Table(time="dt"), "b": Table(time="dt")})


@pytest.mark.parametrize("coding", list(STORED)[:-1])
def test_sql_for_a_clean_file_works_on_coded_times(run, coding):
    sql = (
        "SELECT count(*) FROM a, b WHERE b.dt BETWEEN a.dt - INTERVAL 15 DAY AND a.dt "
        "AND a.dt >= '2025-01-02'"
    )
    assert coded(run, coding, sql) == [(3,)]


@pytest.mark.parametrize(
    ("coding", "sql"),
    [
        ("yyyymmdd", "SELECT count(*) FROM a WHERE dt BETWEEN 20250101 AND 20250121"),
        ("yyyymmdd", "SELECT count(*) FROM a JOIN b ON a.dt = b.dt WHERE a.dt IN (20250101, 20250120)"),
        ("yyyymmdd", "SELECT max(dt // 100) FROM a"),
        (
            "yyyymmdd",
            "SELECT max(try_strptime(CAST(day AS VARCHAR), '%Y%m%d')) FROM (SELECT dt AS day FROM a)",
        ),
        ("epoch", "SELECT count(*) FROM a, b WHERE b.dt BETWEEN a.dt - 86400 * 15 AND a.dt"),
        ("epoch", "SELECT max(a.dt) - min(b.dt) FROM a, b"),
        ("epoch", "SELECT epoch(max(to_timestamp(dt))) FROM a"),
        ("digits", "SELECT count(*) FROM a WHERE dt >= '20250120'"),
        ("iso", "SELECT max(substr(dt, 1, 7)) FROM a"),
        ("dotted", "SELECT max(strptime(dt, '%d.%m.%Y')) FROM a"),
        ("ambiguous", "SELECT max(strptime(dt, '%m/%d/%Y')) FROM a"),
    ],
)
def test_sql_for_the_stored_form_gives_what_duckdb_gives(run, coding, sql):
    with duckdb.connect() as plain:
        for name in "ab":
            plain.register(name, pa.table({"dt": STORED[coding]}))
        assert coded(run, coding, sql) == plain.execute(sql).fetchall()


def test_an_ambiguous_column_stops_only_those_who_read_it(run, tmp_path):
    (tmp_path / "t.csv").write_text("id,day\n1,01/02/2024\n")
    tables = {"t": Table(path=str(tmp_path / "t.csv"))}
    assert run("SELECT id FROM t", tables=tables) == [(1,)]
    with pytest.raises(PitlintError, match=r"^Cannot tell whether `01/02/2024`"):
        run("SELECT day FROM t", tables=tables)


@pytest.mark.parametrize(
    ("dialect", "sql", "value"),
    [
        ("spark", "SELECT date_sub(max(dt), 30) FROM orders", date(2025, 1, 1)),
        ("spark", "SELECT max_by(nullif(id, 3), dt) FROM orders", None),
        (
            "spark",
            "SELECT datediff(DAY, TIMESTAMP '2025-01-01 23:59:00', TIMESTAMP '2025-01-02 00:01:00')",
            0,
        ),
        ("spark", "SELECT datediff(TIMESTAMP '2025-01-02 00:01:00', TIMESTAMP '2025-01-01 23:59:00')", 1),
        ("spark", "SELECT cast(1.6 AS int) + cast('2' AS int) + cast(true AS int)", 4),
        ("spark", "SELECT unix_timestamp(min(dt)) + cast(min(dt) AS long) FROM orders", 2 * 1735732800),
        (
            "spark",
            "CACHE TABLE t AS SELECT id FROM orders; "
            "INSERT OVERWRITE TABLE f PARTITION (d='1') SELECT mean(id) FROM t",
            2,
        ),
        (
            "hive",
            "SET hive.exec.parallel=true; CREATE TABLE f STORED AS ORC AS SELECT count(*) FROM orders",
            3,
        ),
        ("postgres", "SELECT max(id) / 2 + 1.5 / 2 FROM orders", 1.75),
        (
            "bigquery",
            "DECLARE d DATE DEFAULT DATE '2025-01-21'; SELECT COUNTIF(dt < d) FROM `p.shop.orders`",
            2,
        ),
        (
            "tsql",
            "DECLARE @d DATE = '2025-01-21'; SELECT COUNT(*) FROM dbo.orders WHERE dt < DATEADD(day, 1, @d)",
            2,
        ),
        ("snowflake", "SELECT datediff(day, min(dt), max(dt)) FROM orders", 30),
        ("spark", "SELECT datediff(s, '2025-01-01') + year(s) FROM (SELECT '2025-01-31' AS s)", 2055),
        ("spark", "SELECT unix_timestamp('02.01.1970', 'dd.MM.yyyy')", 86_400),
        ("spark", "SELECT add_months(min(dt), 1) FROM orders", date(2025, 2, 1)),
        ("spark", "SELECT dayofweek(DATE '2025-01-05')", 1),
        ("spark", "SELECT percentile(id, 0.25) FROM orders", 1.5),
        ("hive", "SELECT min(id) / 0 FROM orders", None),
        ("postgres", "SELECT min(dt) + INTERVAL '1.5 hours' FROM orders", datetime(2025, 1, 1, 13, 30)),
        ("snowflake", "SELECT dateadd(day, -3, '2025-01-31')", datetime(2025, 1, 28)),
        ("snowflake", "SELECT date_part(dow, min(dt)) FROM orders", 3),
        ("bigquery", "SELECT DATE(TIMESTAMP '2025-01-31 23:00:00', 'Asia/Tokyo')", date(2025, 2, 1)),
        ("trino", "SELECT date_diff('month', DATE '2025-01-31', DATE '2025-02-01')", 0),
        (None, "SELECT count(*) FROM orders WHERE dt > date_sub('2025-01-31', 15)", 2),
    ],
)
def test_other_dialects_keep_their_meaning(run, dialect, sql, value):
    assert run(sql, dialect=dialect) == [(value,)]


@pytest.mark.parametrize("name", ["o.parquet", "o.csv", "o.TSV", "o.jsonl", "it's.csv.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    with DuckEngine(Config(), {"orders": ORDERS}) as engine:
        assert engine.write("FROM orders -- all", tmp_path / name) == 3
    assert read_table(tmp_path / name).to_pylist() == ORDERS.to_pylist()
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["o.parquet", "o.parquet.zst"])
def test_a_sum_of_integers_keeps_every_digit_in_parquet(tmp_path, name):
    large = 2**63 - 1
    query = "SELECT 1 AS n, sum(n) AS n, [sum(n)] AS listed, {'a HUGEINT,': sum(n)} AS nested FROM t -- all"
    with DuckEngine(Config(), {"t": pa.table({"n": [large, large, 1]})}) as engine:
        engine.write(query, tmp_path / name)
    total = 2 * large + 1
    assert pq.read_table(tmp_path / name).to_pylist() == [
        {"n": 1, "n_1": total, "listed": [total], "nested": {"a HUGEINT,": total}}
    ]


def test_a_pivot_is_written(tmp_path):
    with DuckEngine(Config(), {"orders": ORDERS}) as engine:
        assert engine.write("PIVOT (SELECT id FROM orders) ON id USING sum(id)", tmp_path / "o.parquet") == 1
    assert pq.read_table(tmp_path / "o.parquet").to_pylist() == [{"1": 1, "2": 2, "3": 3}]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    output = tmp_path / "o.csv"
    output.write_text("old")
    with DuckEngine(Config()) as engine, pytest.raises(PitlintError, match="boom"):
        engine.write("SELECT CASE WHEN range < 9000 THEN 1 ELSE error('boom') END FROM range(10000)", output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("declared", "output"),
    [
        ("orders.parquet", "orders.parquet"),
        ("orders.parquet", "link.parquet"),
        ("", "new.parquet"),
        ("*.parquet", "new.parquet"),
    ],
)
def test_an_input_is_no_output(orders, declared, output):
    (orders.parent / "link.parquet").symlink_to(orders)
    config = Config(tables={"orders": Table(path=str(orders.parent / declared))})
    with DuckEngine(config) as engine, pytest.raises(PitlintError, match="would change the input"):
        engine.write("SELECT 1", orders.parent / output)


def script(orders, body):
    head = "from pitlint.config import *; from pitlint.engines.duck import DuckEngine; import sys\n"
    config = f"Config(dialect='duckdb', tables={{'orders': Table(path={str(orders)!r}, time='dt')}})"
    return [sys.executable, "-c", f"{head}with DuckEngine({config}) as e:\n    {body}"]


def test_a_parquet_job_loads_no_frame_library(orders, tmp_path):
    body = (
        "e.write(e.run_script('FROM orders'), 'o.parquet'); print({'pandas', 'pyarrow', 'numpy', "
        "'sqlglot'} & set(sys.modules))"
    )
    assert subprocess.check_output(script(orders, body), cwd=tmp_path, text=True) == "set()\n"


def test_ctrl_c_leaves_nothing(orders, tmp_path):
    body = (
        "print(e.scratch, flush=True); e.write('SELECT sum(hash(range)) FROM range(1e13::BIGINT)', 'o.csv')"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(script(orders, body), cwd=tmp_path, preexec_fn=restore, **pipes) as process:
        scratch = process.stdout.readline().strip()
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        try:
            assert process.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == [orders]
    assert not (tmp_path / scratch).exists()
