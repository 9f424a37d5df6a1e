"""Writing a table on a real engine harms no input, and nothing else."""

import pyarrow as pa
import pytest

import pitlint
from pitlint.config import Config, Table
from pitlint.engines.remote import connect

pytestmark = pytest.mark.engines
POSTGRES_TABLES = """
    DROP SCHEMA IF EXISTS ml CASCADE; CREATE SCHEMA ml;
    CREATE TABLE events (n int) PARTITION BY LIST (n);
    CREATE TABLE events_1 PARTITION OF events FOR VALUES IN (1);
    INSERT INTO events VALUES (1);
    CREATE TABLE parent AS SELECT 1 AS n; CREATE TABLE child () INHERITS (parent);
    INSERT INTO child VALUES (1);
    CREATE TABLE base AS SELECT 1 AS n; CREATE VIEW shown AS TABLE base;
    CREATE MATERIALIZED VIEW stored AS TABLE shown;
    CREATE TABLE hidden AS SELECT 1 AS n;
    CREATE FUNCTION peek() RETURNS int AS 'BEGIN RETURN (SELECT n FROM hidden); END' LANGUAGE plpgsql;
    CREATE TABLE keyed (n int PRIMARY KEY); INSERT INTO keyed VALUES (1);
    CREATE TABLE referring (n int REFERENCES keyed);
    CREATE TABLE typed AS SELECT 1 AS n; CREATE TABLE holder (whole typed);
    CREATE TABLE features (id serial PRIMARY KEY, n int CHECK (n > 0) REFERENCES features);
    INSERT INTO features (n) VALUES (1);
    CREATE TABLE "Mixed" AS SELECT 1 AS n; CREATE TABLE ml.away AS SELECT 1 AS n
"""
SEVEN = "SELECT 7 AS n"


def write(engine, query, output, declared=()):
    with connect(engine, Config(tables={name: Table() for name in declared}), replace=True) as opened:
        return opened.write(query, output)


class TestPostgres:
    @pytest.fixture
    def numbers(self, postgres):
        """Reads a table's column n."""
        import psycopg

        postgres.load({})
        with psycopg.connect(postgres.engine, autocommit=True) as admin:
            admin.execute(POSTGRES_TABLES)
            yield lambda table: [n for (n,) in admin.execute(f"SELECT n FROM {table}")]
            admin.execute("DROP SCHEMA ml CASCADE")

    @pytest.mark.parametrize(
        ("query", "declared", "output", "reason"),
        [
            ("SELECT n + 1 AS n FROM events", [], "events_1", "one of the inputs"),
            ("SELECT n + 1 AS n FROM events_1", [], "events", "one of the inputs"),
            ("SELECT n + 1 AS n FROM parent", [], "child", "one of the inputs"),
            ("SELECT n + 1 AS n FROM child", [], "parent", "one of the inputs"),
            ("SELECT n + 1 AS n FROM shown", [], "postgres.PUBLIC.Base", "one of the inputs"),
            ("SELECT n + 1 AS n FROM stored", [], "base", "one of the inputs"),
            ("SELECT peek() + 1 AS n", [], "hidden", "one of the inputs"),
            (SEVEN, ["events"], "events_1", "one of the inputs"),
            (SEVEN, ["Stored"], "base", "one of the inputs"),
            (SEVEN, ["Mixed"], '"Mixed"', "one of the inputs"),
            (SEVEN, ["away"], "ml.away", "one of the inputs"),
            (SEVEN, [], "events_1", "part of events"),
            (SEVEN, [], "events", "partitioned"),
            (SEVEN, [], "child", "part of parent"),
            (SEVEN, [], "parent", "child depends on it"),
            (SEVEN, [], "base", "view shown depends on it"),
            (SEVEN, [], "stored", "not a table"),
            (SEVEN, [], "keyed", "referring depends on it"),
            (SEVEN, [], "typed", "holder depends on"),
        ],
    )
    def test_refused(self, postgres, numbers, query, declared, output, reason):
        before = numbers(output)
        with pytest.raises(pitlint.PitlintError, match=reason):
            write(postgres.engine, query, output, declared)
        assert numbers(output) == before != []

    def test_a_table_goes_with_its_own_constraints(self, postgres, numbers):
        write(postgres.engine, SEVEN, "features", ["other.database.table"])
        assert numbers("features") == [7]

    def test_a_namesake_of_an_input_is_another_table(self, postgres, numbers):
        for _ in range(2):
            write(postgres.engine, "SELECT n + 1 AS n FROM base", "ml.base", ["base"])
        assert (numbers("base"), numbers("ml.base")) == ([1], [2])

    def test_a_bare_name_means_the_first_schema(self, postgres, numbers):
        url = f"{postgres.engine}?options=-csearch_path%3Dml,public"
        with pytest.raises(pitlint.PitlintError, match="hide the input"):
            write(url, "SELECT n FROM features", "features")
        write(url, SEVEN, "features")
        assert (numbers("public.features"), numbers("ml.features")) == ([1], [7])

    def test_a_table_that_a_step_read_is_an_input(self, postgres, numbers):
        script = "CREATE TABLE step AS SELECT n + 1 AS n FROM hidden;\nSELECT n FROM step"
        options = {"replace": True, "allow_leaks": True, "dialect": "postgres"}
        with pytest.raises(pitlint.PitlintError, match="one of the inputs"):
            pitlint.build(script, engine=postgres.engine, output="hidden", **options)
        assert numbers("hidden") == [1]


@pytest.fixture(scope="module")
def folder(spark, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lake") / ("a long name, " * 9).strip()
    sql = spark.engine.sql
    sql(f"CREATE DATABASE lake LOCATION '{folder}'")
    for name in ("base", "free"):
        sql(f"CREATE TABLE lake.{name} USING parquet AS SELECT 1 AS n")
    sql("CREATE VIEW lake.shown AS SELECT n FROM lake.base")
    sql("CREATE VIEW lake.over_free AS SELECT n FROM lake.free")
    sql(f"CREATE TABLE lake.twin (n int) USING parquet LOCATION '{folder}/base'")
    sql(f"CREATE TABLE lake.nested USING parquet LOCATION '{folder}/base/_in' AS SELECT 1 AS n")
    spark.engine.read.parquet(f"{folder}/base").createTempView("by_path")
    yield folder
    spark.engine.catalog.dropTempView("by_path")
    sql("DROP DATABASE lake CASCADE")


class TestSpark:
    @pytest.mark.parametrize(
        ("query", "declared", "output", "reason"),
        [
            ("SELECT (SELECT max(n) FROM lake.shown) + 1 AS n", [], "lake.base", "one of the inputs"),
            ("SELECT n + 1 AS n FROM lake.base", [], "Spark_Catalog.`LAKE`.Base", "one of the inputs"),
            (SEVEN, ["lake.shown"], "lake.base", "one of the inputs"),
            ("SELECT n + 1 AS n FROM lake.twin", [], "lake.base", "overlaps"),
            ("SELECT n + 1 AS n FROM lake.nested", [], "lake.base", "overlaps"),
            ("SELECT n + 1 AS n FROM lake.base", [], "lake.nested", "overlaps"),
            ("SELECT (SELECT max(n) FROM by_path) + 1 AS n", [], "lake.base", "overlaps"),
            (SEVEN, [], "lake.shown", "a view"),
        ],
    )
    def test_refused(self, spark, folder, query, declared, output, reason):
        with pytest.raises(pitlint.PitlintError, match=reason):
            write(spark.engine, query, output, declared)
        assert [row.n for row in spark.engine.table(output).collect()] == [1]

    def test_a_declared_folder_is_an_input_over_connect(self, spark, folder):
        url = f"sc://127.0.0.1:{spark.engine.conf.get('spark.connect.grpc.binding.port')}"
        config = Config(tables={"files": Table(path=str(folder))})
        with connect(url, config) as engine, pytest.raises(pitlint.PitlintError, match="overlaps"):
            engine.write(SEVEN, "lake.fresh")

    def test_a_file_is_not_written_into_an_input(self, spark, folder):
        output, options = folder / "base" / "more.parquet", {"allow_leaks": True, "dialect": "spark"}
        with pytest.raises(pitlint.PitlintError, match="would change the input"):
            pitlint.build("SELECT n FROM lake.shown", engine=spark.engine, output=output, **options)
        assert not output.exists()

    def test_a_view_follows_the_new_table(self, spark, folder):
        write(spark.engine, "SELECT n + 6 AS n FROM lake.base", "lake.free", ["other.database.table"])
        assert spark.engine.table("lake.over_free").toArrow()[0] == pa.chunked_array([[7]], pa.int32())
