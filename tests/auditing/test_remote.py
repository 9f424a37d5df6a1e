import numpy as np
import pytest

import pitlint
import pitlint.engines.remote
from pitlint.engines.duck import DuckEngine
from tests.auditing import tables
from tests.auditing.tables import SPLIT

OPTIONS = {"label": "y", "time": "at", "group": "shop", "config": {"audit": {"model_rows": 1000}}}


@pytest.fixture
def leaky():
    random = np.random.default_rng(0)
    frame = tables.exact_copies(tables.strong_number(tables.plain(random, 12_000), random), random)
    return frame.rename(columns={"a": 'a "b"; --'})


@pytest.fixture
def fetched(leaky, monkeypatch):
    """DuckDB stands in for a server. The list fills with the size of each result that leaves it."""
    sizes = []

    class Watched(DuckEngine):
        def fetch(self, query):
            sizes.append(len(rows := super().fetch(query)))
            return rows

    sides = {side: rows.drop(columns="side") for side, rows in leaky.groupby("side")}
    monkeypatch.setattr(
        pitlint.engines.remote, "connect", lambda _, config: Watched(config, {"whole": leaky, **sides})
    )
    return sizes


@pytest.mark.parametrize("given", [{"table": "whole", **SPLIT}, {"table": "train", "test": "test"}])
def test_counts_are_exact_and_only_a_sample_is_fetched(leaky, fetched, given):
    remote = pitlint.audit(engine="server", **given, **OPTIONS)
    local = pitlint.audit(leaky, **SPLIT, **OPTIONS)
    for figure in ("train_rows", "test_rows", "equal_rows", "shared_groups", "gap_days"):
        assert remote.gate("split").figures[figure] == local.gate("split").figures[figure]
    assert {"PIT206", "PIT207", "PIT208"} <= {finding.code for finding in remote.findings}
    assert max(fetched) == remote.table.measured_rows < 4400
    assert remote.table.rows == len(leaky)
    assert f"columns measured on a sample of {max(fetched):,}" in str(remote)


def test_a_table_name_is_not_run_as_sql(fetched):
    with pytest.raises(pitlint.PitlintError, match="table `whole; DROP TABLE whole`"):
        pitlint.audit("whole; DROP TABLE whole", engine="server", label="y")
