"""The command as a shell sees it."""

import json
import os
import subprocess
import sys

import pytest

from pitlint.cli.main import COMMANDS, main
from tests.linting.project import BROKEN, CLEAN, LEAKY, write

pytestmark = pytest.mark.usefixtures("project")
PITLINT = [sys.executable, "-m", "pitlint"]


def test_leak_is_shown_with_its_source(capsys):
    write("q.sql", LEAKY)
    assert main(["lint"]) == 1
    shown = capsys.readouterr().out
    assert shown.startswith("error[PIT001] fixed-window")
    assert f"3 | {LEAKY.splitlines()[2]}\n" in shown
    assert "= tainted: orders_30d\n" in shown


def test_exit_status():
    write("unused.sql", "-- pitlint: ignore[PIT001] long gone\n" + CLEAN)
    write("broken.sql", BROKEN)
    assert main(["lint", "unused.sql"]) == 1
    assert main(["lint", "unused.sql", "--fail-on", "error"]) == 0
    assert main(["lint", "--fail-on", "error"]) == 2


def test_config_typo_is_one_message(capsys):
    write("pitlint.toml", "dialet = 'duckdb'")
    write("a.sql", CLEAN)
    write("b.sql", CLEAN)
    assert main(["lint"]) == 2
    assert capsys.readouterr() == ("", "error: pitlint.toml: unknown key `dialet`. Did you mean `dialect`?\n")


def test_a_bug_is_a_short_message(monkeypatch, capsys):
    monkeypatch.delenv("PITLINT_DEBUG", raising=False)
    monkeypatch.setattr("pitlint.catalogue.explain", lambda rule: 1 / 0)
    assert main(["explain"]) == 2
    assert capsys.readouterr().err.startswith("error: pitlint failed (ZeroDivisionError")


def test_standard_input_under_an_ascii_locale():
    command = [*PITLINT, "lint", "-", "--stdin-filename", "sql/q.sql", "--format", "json"]
    query = LEAKY.replace("orders_30d", "订单数").encode()
    done = subprocess.run(
        command, input=query, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "ascii"}
    )
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["path"], finding["columns"]) == (1, "sql/q.sql", ["订单数"])


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_console_that_is_not_utf8():
    write("q.sql", LEAKY.replace("orders_30d", "订单数"))
    screen, terminal = os.openpty()
    done = subprocess.run(
        [*PITLINT, "lint"], stdout=terminal, env={**os.environ, "PYTHONIOENCODING": "cp1252"}
    )
    assert done.returncode == 1
    assert rb"\u8ba2" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PITLINT, "explain"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("command", COMMANDS)
def test_help_loads_no_heavy_library(command):
    words = [sys.executable, "-X", "importtime", "-m", "pitlint", command, "--help"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.stdout.startswith(f"usage: pitlint {command}")
    assert not {"sqlglot", "duckdb", "numpy", "pygls"} & set(done.stderr.split())
