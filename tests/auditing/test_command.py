import json

import numpy as np
import pytest

from pitlint.cli.main import main
from tests.auditing import tables

AUDIT = ["audit", "t.parquet", "--label", "y"]


@pytest.fixture(autouse=True)
def table(frame, no_config_nearby):
    tables.strong_number(frame, np.random.default_rng(0)).to_parquet("t.parquet")


def test_json_holds_the_contract(capsys, tmp_path):
    assert main([*AUDIT, "--format", "json", "--html", "report.html"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert [(f["source"], f["severity"], f["columns"]) for f in report["findings"]] == [
        ("proxy", "warning", ["leak"])
    ]
    assert report["files"] == [{"path": "t.parquet", "status": "findings"}]
    assert [gate["name"] for gate in report["gates"]] == ["split", "single-feature", "time-gap", "pipeline"]
    assert (report["features"][0]["name"], round(report["features"][0]["auc"], 1)) == ("leak", 0.9)
    assert "<h1>t.parquet</h1>" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("flags", "status"),
    [(["--fail-on", "error"], 0), (["--ignore", "leak"], 0), (["--ignore", "leak", "--require-gates"], 1)],
)
def test_exit_status(flags, status):
    assert main([*AUDIT, *flags]) == status


def test_the_report_never_overwrites_a_table(capsys, tmp_path):
    before = (tmp_path / "t.parquet").read_bytes()
    assert main([*AUDIT, "--html", "t.parquet"]) == 2
    assert (capsys.readouterr().out, (tmp_path / "t.parquet").read_bytes()) == ("", before)


def test_the_summary_fits_one_screen_and_verbose_shows_all(frame, capsys):
    leaks = {f"leak\x1b[2J{number}": frame.y + frame.a / (9 + number) for number in range(30)}
    frame.assign(**leaks).to_parquet("t.parquet")
    main(AUDIT)
    summary = capsys.readouterr().out
    assert len(summary.splitlines()) <= 36
    assert "more findings" in summary
    assert "\x1b" not in summary
    main([*AUDIT, "--verbose"])
    assert capsys.readouterr().out.count("PIT208") == len(leaks)
