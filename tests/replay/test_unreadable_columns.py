import pytest

import pitlint

QUERY = "SELECT s.id, {} AS v FROM s LEFT JOIN e ON e.u = s.u GROUP BY 1"


@pytest.fixture
def options(tmp_path):
    (tmp_path / "s.csv").write_text("id,u,t\n1,1,2025-01-05 00:00:00\n2,1,2025-01-06 00:00:00\n")
    (tmp_path / "e.csv").write_text("u,ts,kg\n1,2025-01-02,9\n1,2025-01-03,-\n1,2025-01-09,100\n")
    config = {"samples": {"table": "s", "time": "t", "id": "id"}, "tables": {"e": {"time": "ts"}}}
    return {
        "config": config,
        "dialect": "duckdb",
        "tables": {name: tmp_path / f"{name}.csv" for name in "se"},
    }


def test_a_stray_cell_matters_only_to_a_query_that_reads_its_column(options):
    assert [leak.column for leak in pitlint.verify(text=QUERY.format("count(e.ts)"), **options).leaks] == [
        "v"
    ]
    with pytest.raises(pitlint.PitlintError, match="`-` in column `kg`"):
        pitlint.verify(text=QUERY.format("max(e.kg)"), **options)
