import numpy as np
import pytest

from tests.auditing.tables import plain


@pytest.fixture(autouse=True)
def no_config_nearby(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    return plain(np.random.default_rng(0), 4000)
