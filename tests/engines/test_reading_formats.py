from datetime import UTC, date, datetime

import duckdb
import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pitlint.config import TableSource
from pitlint.engines.reading import read_table
from pitlint.errors import PitlintError

ROWS = [
    {"id": "007", "n": 1, "at": datetime(2025, 1, 31, 9, 30), "amount": 1.5},
    {"id": "012", "n": 2, "at": datetime(2025, 2, 1), "amount": None},
]
TABLE = pa.Table.from_pylist(ROWS)


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.to_pandas(),
        TABLE.to_pandas().set_index("id"),
        pl.from_arrow(TABLE),
        pl.from_arrow(TABLE).lazy(),
    ],
    ids=["arrow", "pandas", "indexed", "polars", "lazy"],
)
def test_frames(frame):
    assert read_table(frame).to_pylist() == ROWS


def test_what_is_no_frame():
    with pytest.raises(PitlintError, match="Cannot read the int"):
        read_table(3)


@pytest.mark.parametrize("stored", ["2025-01-31", "31.01.2025", "20250131", 20250131, 20250131.0])
def test_a_declared_time_in_a_typed_table(stored):
    assert read_table(pa.table({"Dt": [stored, None]}), times=["dt"])["Dt"].to_pylist() == [
        date(2025, 1, 31),
        None,
    ]


@pytest.mark.parametrize("above", ["plain", "amount=9"])
@pytest.mark.parametrize("pattern", ["", "n=*/*.parquet"])
def test_partitioned_parquet(tmp_path, above, pattern):
    folder = tmp_path / above / "t"
    pq.write_to_dataset(TABLE, folder, partition_cols=["n"])
    (folder / "_SUCCESS").touch()
    assert read_table(folder / pattern).sort_by("n").to_pylist() == ROWS


def test_a_folder_of_csv_files_is_typed_as_one(tmp_path):
    for day, content in {"2025-01-01": "id,x\n7,1\n", "2025-01-02": "x;id\n1,5;007\n"}.items():
        (tmp_path / f"dt={day}").mkdir()
        (tmp_path / f"dt={day}" / "part.csv").write_text(content)
    assert read_table(tmp_path).sort_by("dt").to_pydict() == {
        "id": ["7", "007"],
        "x": [1, 1.5],
        "dt": [date(2025, 1, 1), date(2025, 1, 2)],
    }


def test_json_lines(tmp_path):
    path = tmp_path / "t.jsonl"
    late = '{"id": "012", "at": "2025-02-01T08:00:00+08:00", "amount": 1.5, "extra": [1]}\n'
    path.write_text("\ufeff" + '{"id": "007", "at": "2025-01-31 09:30:00", "amount": 1}\n' * 30_000 + late)
    assert read_table(path).to_pylist()[-1] == {
        "id": "012",
        "at": datetime(2025, 2, 1, tzinfo=UTC),
        "amount": 1.5,
        "extra": [1],
    }


def test_json_lines_with_ambiguous_dates(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"day": "01-02-2024"}\n')
    with pytest.raises(PitlintError, match="date_format"):
        read_table(path)


def test_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "t.xlsx"
    for row in [["Orders"], [], list(ROWS[0]), list(ROWS[0].values()), [], list(ROWS[1].values())]:
        book.active.append(row)
    book.create_sheet("Empty")
    book.save(path)
    assert read_table(path).to_pylist() == ROWS
    book.create_sheet("Notes").append(["note"])
    book.save(path)
    with pytest.raises(PitlintError, match=r"several sheets: `Sheet`, `Notes`.*--sheet"):
        read_table(path)
    assert read_table(path, TableSource(sheet="sheet")).to_pylist() == ROWS


def test_duckdb_file(tmp_path):
    path = tmp_path / "t.duckdb"
    with duckdb.connect(path) as connection:
        connection.from_arrow(TABLE).create("orders")
    assert read_table(path, limit=1).to_pylist() == ROWS[:1]
    with pytest.raises(PitlintError, match="Did you mean `orders`"):
        read_table(path, TableSource(sheet="order"))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.duckdb", "t.jsonl", "t.pickle"])
def test_a_file_that_is_not_what_it_is_called(tmp_path, name):
    (tmp_path / name).write_text("id,n\n1,2\n" * 2000)
    with pytest.raises(PitlintError, match=name):
        read_table(tmp_path / name)


def test_paths_without_one_table(tmp_path):
    with pytest.raises(PitlintError, match="holds no data files"):
        read_table(tmp_path)
    pq.write_table(TABLE, tmp_path / "orders.parquet")
    (tmp_path / "users.csv").write_text("a\n1\n")
    with pytest.raises(PitlintError, match=r"Did you mean `orders\.parquet`"):
        read_table(tmp_path / "order.parquet")
    with pytest.raises(PitlintError, match="mixes delimited and parquet"):
        read_table(tmp_path)
