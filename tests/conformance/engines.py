"""Real engines for tests, on loopback only, and ways to put Arrow tables into them."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

PASSWORD = "s3cr3t-horse"
_shown = {}
"""The table behind each of the Spark session's views."""
_POSTGRES_TYPES = {
    "int8": "smallint",
    "int32": "integer",
    "int64": "bigint",
    "float": "real",
    "double": "double precision",
    "bool": "boolean",
    "string": "text",
    "large_string": "text",
    "date32[day]": "date",
}


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def _postgres_programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    assert found[-1], "These tests need PostgreSQL: apt-get install postgresql"
    return Path(found[-1]).resolve().parent


@contextmanager
def postgres_server():
    """A throw-away server's URL. As on most real servers, its text does not sort by code point."""
    programs, port = _postgres_programs(), free_port()
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            command = [programs / program, "-D", folder / "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        english = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        run("initdb", "-U", "tester", "--auth=scram-sha-256", "--pwfile=password", "--no-sync", *english)
        options = f"-p {port} -h 127.0.0.1 -k '' -F -c timezone=Asia/Kolkata"
        run("pg_ctl", "start", "--wait", "--log", "log", "-o", options)
        try:
            yield f"postgresql://tester@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


def _postgres_type(kind):
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    if pa.types.is_decimal(kind):
        return f"numeric({kind.precision}, {kind.scale})"
    return _POSTGRES_TYPES[str(kind)]


def load_postgres(url, tables):
    """Empty the database, then fill it."""
    import psycopg
    from psycopg.sql import Identifier

    with psycopg.connect(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        for name, table in tables.items():
            quoted = Identifier(name).as_string()
            columns = ", ".join(
                f"{Identifier(f.name).as_string()} {_postgres_type(f.type)}" for f in table.schema
            )
            connection.execute(f"CREATE TABLE {quoted} ({columns})")
            with connection.cursor().copy(f"COPY {quoted} FROM STDIN") as copy:
                for row in table.to_pylist():
                    copy.write_row(list(row.values()))
        connection.execute("ANALYZE")


@contextmanager
def spark_session(folder, master="local[1]", **settings):
    """A local session that also serves Spark Connect, at the port in `spark.connect.grpc.binding.port`."""
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "3g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "OFF",
        "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": str(free_port()),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        **settings,
    }
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    try:
        yield session
    finally:
        session.stop()


def load_spark(session, tables, folder):
    folder = Path(tempfile.mkdtemp(dir=folder))
    for name, table in tables.items():
        if _shown.get(name) is not table:
            pq.write_table(table, folder / f"{name}.parquet")
            session.read.parquet(str(folder / f"{name}.parquet")).createOrReplaceTempView(f"`{name}`")
            _shown[name] = table
