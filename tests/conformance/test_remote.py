"""What the remote engines promise about users' tables, sessions and passwords."""

import threading
import time
import traceback
from datetime import datetime
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pitlint
from pitlint.config import Config, Samples, Table
from pitlint.engines import remote as remote_module
from pitlint.engines.remote import connect
from pitlint.replay.checkpoints import Time
from pitlint.replay.remote_backend import RemoteBackend
from pitlint.sql.dialects.clocks import STANDARD_CLOCKS
from pitlint.sql.dialects.registry import DIALECTS
from tests.conformance import engines

NUMBERS = {"numbers": pa.table({"n": [1, 2, 0]})}
CONFIG = Config(tables={"numbers": Table()})


def column(remote, query):
    with connect(remote.engine, CONFIG) as engine:
        return sorted(engine.fetch(query)[0].to_pylist())


def table_names(remote):
    if remote.dialect == "spark":
        return sorted(row.tableName for row in remote.engine.sql("SHOW TABLES").collect())
    return column(remote, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")


def test_an_unknown_engine_is_not_repeated():
    with pytest.raises(pitlint.PitlintError, match="postgresql://USER") as raised:
        connect("mysql://me:hunter2@127.0.0.1/db", CONFIG)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(("url", "extra"), [("local[1]", "spark"), ("postgresql://127.0.0.1/db", "postgres")])
def test_a_missing_extra_is_named(monkeypatch, url, extra):
    monkeypatch.setattr(remote_module, "find_spec", lambda module: None)
    with pytest.raises(pitlint.PitlintError, match=rf'pip install ".\[{extra}\]"'):
        connect(url, CONFIG)


@pytest.mark.engines
class TestOutput:
    def test_a_table_is_replaced_only_on_request_and_only_when_complete(self, remote):
        remote.load(NUMBERS)
        before = table_names(remote)
        with connect(remote.engine, CONFIG) as engine:
            assert engine.write("SELECT n FROM numbers", "result") == 3
            with pytest.raises(pitlint.PitlintError, match="--replace"):
                engine.write("SELECT 7 AS n", "result")
        with connect(remote.engine, CONFIG, replace=True) as engine:
            with pytest.raises(pitlint.PitlintError, match=r"(?i)zero"):
                engine.write("SELECT 1 / n AS n FROM numbers", "result")
            assert column(remote, "SELECT n FROM result") == [0, 1, 2]
            assert engine.write("SELECT 7 AS n", "result") == 1
        assert column(remote, "SELECT n FROM result") == [7]
        assert table_names(remote) == sorted([*before, "result"])
        with connect(remote.engine, CONFIG, replace=True) as engine:
            with pytest.raises(pitlint.PitlintError, match="one of the inputs"):
                engine.write("SELECT n + 1 AS n FROM result", "result")
            with pytest.raises(pitlint.PitlintError, match="not a table name"):
                engine.write("SELECT 1 AS n", "two words")

    def test_a_query_cannot_be_a_command(self, remote):
        remote.load(NUMBERS)
        with connect(remote.engine, CONFIG) as engine, pytest.raises(pitlint.PitlintError):
            engine.fetch("DROP TABLE numbers")
        assert column(remote, "SELECT n FROM numbers") == [0, 1, 2]


@pytest.mark.engines
class TestPostgres:
    def test_a_function_cannot_change_a_table(self, postgres):
        import psycopg

        postgres.load(NUMBERS)
        with psycopg.connect(postgres.engine) as admin:
            admin.execute(
                "CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM numbers; SELECT 1' LANGUAGE sql"
            )
        with connect(postgres.engine, CONFIG) as engine:
            for run in (engine.fetch, lambda query: engine.write(query, "result")):
                with pytest.raises(pitlint.PitlintError, match="read-only"):
                    run("SELECT wipe()")
        assert column(postgres, "SELECT n FROM numbers") == [0, 1, 2]

    @pytest.mark.parametrize("password", ["wr0ng-pass", "wr0ng%zzpass", "wr0ng%20pass"])
    def test_a_password_never_shows(self, postgres, password):
        url = postgres.engine.replace("tester@", f"tester:{password}@")
        with pytest.raises(pitlint.PitlintError, match="Cannot connect") as raised:
            connect(url, CONFIG)
        assert "wr0ng" not in "".join(traceback.format_exception(raised.value))

    def test_a_lost_connection_leaves_the_old_table(self, postgres):
        import psycopg

        postgres.load(NUMBERS | {"result": pa.table({"n": [5]})})

        def end_the_writer():
            with psycopg.connect(postgres.engine, autocommit=True) as admin:
                query = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
                while not admin.execute(query).fetchall():
                    time.sleep(0.05)

        threading.Thread(target=end_the_writer, daemon=True).start()
        with (
            connect(postgres.engine, CONFIG, replace=True) as engine,
            pytest.raises(pitlint.PitlintError, match="Lost the connection"),
        ):
            engine.write("SELECT n FROM numbers, pg_sleep(60)", "result")
        assert column(postgres, "SELECT n FROM result") == [5]
        assert table_names(postgres) == ["numbers", "result"]


@pytest.mark.engines
class TestSpark:
    def test_the_callers_session_is_left_as_it_was(self, spark):
        spark.load(NUMBERS)
        before = table_names(spark), dict(spark.engine.conf.getAll)
        with connect(spark.engine, Config(timezone="Europe/Paris")) as engine:
            engine.define("pitlint_copy", "SELECT n, '${x}' AS text FROM numbers", materialize=True)
            assert engine.fetch("SELECT text FROM pitlint_copy")[0].to_pylist() == ["${x}"] * 3
            with pytest.raises(pitlint.PitlintError, match="already exists"):
                engine.define("numbers", "SELECT 1")
        assert (table_names(spark), dict(spark.engine.conf.getAll)) == before

    def test_connect_reads_declared_files(self, spark, tmp_path):
        (tmp_path / "people.csv").write_text("id;seen\n007;31.01.2025 10:00\n")
        config = Config(samples=Samples(table="people", time="seen", path=str(tmp_path / "people.csv")))
        port = spark.engine.conf.get("spark.connect.grpc.binding.port")
        with connect(f"sc://127.0.0.1:{port}", config) as engine:
            assert engine.columns("people") == {"id": "string", "seen": "timestamp_ntz"}
            assert engine.write("SELECT id FROM people", "over_connect") == 1
        assert column(spark, "SELECT id FROM over_connect") == ["007"]

    def test_a_sum_overflows_loudly_without_ansi_mode(self, spark):
        times = [datetime(2025, 1, 1)] * 2
        spark.load({"big": pa.table({"at": times, "n": [2**63 - 1, 1]}), "once": pa.table({"at": times[:1]})})
        spec = {
            "dialect": "spark",
            "samples": {"table": "once", "time": "at"},
            "tables": {"big": {"time": "at"}},
            "features": [
                {"table": "big", "on": [], "column": "n", "aggregates": ["sum"], "windows": ["all"]}
            ],
        }
        build = partial(pitlint.build, engine=spark.engine, allow_leaks=True)
        spark.engine.conf.set("spark.sql.ansi.enabled", "false")
        try:
            before = dict(spark.engine.conf.getAll)
            with pytest.raises(pitlint.PitlintError, match=r"(?i)overflow"):
                build(spec)
            with pytest.raises(pitlint.PitlintError, match=r"(?i)overflow"):
                build("SELECT n + n AS n FROM big", dialect="duckdb")
            # Spark's own SQL means what the session says.
            assert build("SELECT CAST('x' AS INT) AS n", dialect="spark")[0].to_pylist() == [None]
            assert dict(spark.engine.conf.getAll) == before
        finally:
            spark.engine.conf.unset("spark.sql.ansi.enabled")

    @pytest.mark.parametrize("zone", [None, "UTC"])
    def test_nanoseconds_are_read_exactly_or_refused(self, spark, tmp_path, zone):
        tables = {}
        for name, ticks in {"whole": [-1000, 1_700_000_000_123_456_000, None], "finer": [1001]}.items():
            tables[name] = pa.table({"at": pa.array(ticks, pa.timestamp("ns", zone))})
            pq.write_table(tables[name], tmp_path / f"{name}.parquet")
        config = Config(tables={name: Table(path=str(tmp_path / f"{name}.parquet")) for name in tables})
        url = f"sc://127.0.0.1:{spark.engine.conf.get('spark.connect.grpc.binding.port')}"
        with connect(url if zone else spark.engine, config) as engine:
            assert engine.fetch("SELECT * FROM whole").cast(tables["whole"].schema) == tables["whole"]
            with pytest.raises(pitlint.PitlintError, match=r"finer\.at has nanoseconds.*coerce_"):
                engine.fetch("SELECT * FROM finer")
            with pytest.raises(pitlint.PitlintError, match=r"in nanoseconds.*coerce_"):
                engine.fetch(f"SELECT * FROM parquet.`{tmp_path}/whole.parquet`")

    def test_a_folder_has_the_rows_that_it_has_on_duckdb(self, spark, tmp_path):
        from deltalake import write_deltalake

        for rows in ([1], [2]):
            write_deltalake(tmp_path / "delta", pa.table({"n": rows}), mode="overwrite")
        (part := tmp_path / "plain" / "p=5").mkdir(parents=True)
        for name in ("rows[1].parquet", "rows.parquet.bak"):
            pq.write_table(pa.table({"n": [3]}), part / name)
        config = Config(tables={name: Table(path=str(tmp_path / name)) for name in ("delta", "plain")})
        with connect(spark.engine, config) as engine:
            assert engine.fetch("SELECT n FROM delta").to_pylist() == [{"n": 2}]
            assert engine.fetch("SELECT n, p FROM plain").to_pylist() == [{"n": 3, "p": 5}]

    def test_a_server_that_is_down_gives_one_clear_error(self):
        with pytest.raises(pitlint.PitlintError, match="Cannot reach Spark"):
            connect(f"sc://127.0.0.1:{engines.free_port()}", CONFIG)


@pytest.mark.engines
def test_replay_winds_back_every_clock(remote):
    clocks = {"current_timestamp": "TIMESTAMPTZ", "current_date": "DATE"} | DIALECTS[
        remote.dialect
    ].dates.clocks
    clocks |= {
        "postgres": STANDARD_CLOCKS | {"'now'::timestamp": "TIMESTAMP", "'tomorrow'::date - 1": "DATE"},
        "spark": {"from_unixtime(unix_timestamp())": "TIMESTAMP"},
    }[remote.dialect]
    shown = {"DATE": "2001-02-03", "TIME": "04:05:06", "TIMESTAMP": "2001-02-03 04:05:06"}
    with connect(remote.engine, CONFIG) as engine:
        for call, kind in clocks.items():
            stage = RemoteBackend(engine, CONFIG, f"SELECT CAST({call} AS VARCHAR(40)) AS x")
            query = stage.run(stage.statements, {}, Time.of("2001-02-03 04:05:06", "TIMESTAMP"))
            assert stage.may_read_clock, call
            assert shown[kind.removesuffix("TZ")] in engine.fetch(query)[0][0].as_py(), call
