import os
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.conformance import engines
from tests.conformance.trino import trino_server
from tests.replay import shop

# On tables this small, compiling and replanning cost far more than they save.
SMALL_DATA = {
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.session.timeZone": "Asia/Kolkata",
}


class Remote(NamedTuple):
    dialect: str
    engine: object
    """What `engine=` takes."""
    load: object
    """Takes a mapping of names to Arrow tables."""


@pytest.fixture(scope="session")
def postgres_url():
    with engines.postgres_server() as url:
        yield url


@pytest.fixture
def postgres(postgres_url, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", engines.PASSWORD)
    return Remote("postgres", postgres_url, lambda tables: engines.load_postgres(postgres_url, tables))


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    with engines.spark_session(folder, **SMALL_DATA) as session:
        yield Remote("spark", session, lambda tables: engines.load_spark(session, tables, folder))


@pytest.fixture(scope="session")
def trino(tmp_path_factory):
    """Not a `remote`, since pitlint writes Trino's SQL but does not connect to it."""
    with trino_server(tmp_path_factory.mktemp("trino")) as server:
        yield server


@pytest.fixture(params=["postgres", "spark"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def stocked(remote):
    """An engine that holds the shop's tables."""
    remote.load(shop.tables())
    return remote


@pytest.fixture
def golden():
    """Compares text with a file in fixtures/conformance. With PITLINT_UPDATE_GOLDEN=1, writes the file."""

    def check(name, text):
        path = Path(__file__).parents[2] / "fixtures" / "conformance" / name
        if os.environ.get("PITLINT_UPDATE_GOLDEN"):
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8")

    return check
