from typing import NamedTuple

import pytest

from tests.conformance import engines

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


@pytest.fixture(params=["postgres", "spark"])
def remote(request):
    return request.getfixturevalue(request.param)
