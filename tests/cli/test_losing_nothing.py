"""Inputs, links and temporary folders, after a run that is stopped or that tries to write."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import pitlint
from pitlint import saving
from tests.linting.project import LEAKY, write

pytestmark = pytest.mark.usefixtures("project")
ENDLESS = "SELECT sum(hash(a.range, b.range)) AS n FROM range(3000000) a, range(3000000) b\n"
COMMAND = ["-m", "pitlint", "build", "q.sql", "--allow-leaks", "--output", "out.parquet"]
FUNCTION = ["-c", "import pitlint; pitlint.build('q.sql', allow_leaks=True, output='out.parquet')"]
WRITES = """
import sys
from pitlint import PitlintError, process
from pitlint.config import resolve_config
from pitlint.engines.duck import DuckEngine

process.is_own = True
with DuckEngine(resolve_config(None, {"config": {"tables": {"e": {"path": sys.argv[1]}}}})) as engine:
    assert engine.rows("FROM e") == [(1,)]
    engine.execute("SET threads = 3")
    for options in ("USE_TMP_FILE false", "USE_TMP_FILE true", "PARTITION_BY (k), OVERWRITE"):
        try:
            engine.execute(f"COPY (SELECT 1 AS k, * FROM range(500000)) TO '{sys.argv[2]}' ({options})")
        except PitlintError:
            continue
        sys.exit(f"written with {options}")
"""


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("words", [COMMAND, FUNCTION], ids=["command", "function"])
def test_a_signal_leaves_no_temporary_file(tmp_path, words, how):
    write("q.sql", ENDLESS)
    (temporary := tmp_path / "temporary").mkdir()
    before = set(Path().iterdir())
    with subprocess.Popen(
        [sys.executable, *words],
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(how, signal.SIG_DFL),
    ) as running:
        while running.poll() is None and not any(temporary.glob("pitlint-*")):
            time.sleep(0.02)
        time.sleep(0.3)
        running.send_signal(how)
        assert (running.communicate(timeout=60)[1], running.returncode) == (b"", -how)
    assert (list(temporary.iterdir()), set(Path().iterdir())) == ([], before)


def test_a_callers_own_handler_stays():
    previous = signal.signal(signal.SIGTERM, own := lambda *_: None)
    try:
        pitlint.lint(text=LEAKY)
        assert signal.getsignal(signal.SIGTERM) is own
    finally:
        signal.signal(signal.SIGTERM, previous)


@pytest.mark.parametrize(("declared", "target"), [("e/a.csv", "e/a.csv"), ("e", "e/a.csv"), ("e", "e")])
def test_past_the_guard_duckdb_still_cannot_write_to_an_input(tmp_path, declared, target):
    probe = f"import sys; from pitlint.engines.landlock import confine; sys.exit(not confine('{tmp_path}'))"
    if subprocess.run([sys.executable, "-c", probe]).returncode:
        pytest.skip("this system has no Landlock")
    write("e/a.csv", "a\n1\n")
    subprocess.run(
        [sys.executable, "-c", WRITES, Path(declared).resolve(), Path(target).resolve()], check=True
    )
    assert {file.name: file.read_text() for file in Path("e").iterdir()} == {"a.csv": "a\n1\n"}


def test_a_fix_keeps_hard_links():
    write("q.sql", LEAKY)
    os.link("q.sql", "linked.sql")
    fixed = pitlint.fix("q.sql", write=True)
    assert fixed.written
    assert (Path("linked.sql").read_text(), Path("linked.sql").samefile("q.sql")) == (fixed.text, True)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("may_chown", [True, False])
def test_a_fix_keeps_the_owner(monkeypatch, may_chown):
    write("q.sql", LEAKY)
    os.chown("q.sql", 1234, 5678)
    if not may_chown:
        monkeypatch.setattr(os, "chown", lambda *_: None)
    fixed = pitlint.fix("q.sql", write=True)
    file = Path("q.sql")
    assert (file.stat().st_uid, file.stat().st_gid, file.read_text()) == (1234, 5678, fixed.text)
    assert not list(Path().glob(".*.tmp"))


def test_a_failed_write_in_place_puts_the_old_text_back(monkeypatch):
    write("q.sql", LEAKY)
    os.link("q.sql", "linked.sql")
    failures = [OSError(28, "No space left on device")]

    def fsync(descriptor):
        if failures:
            raise failures.pop()

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(pitlint.PitlintError, match="No space"):
        saving.edit(Path("q.sql"), b"half")
    assert Path("q.sql").read_text() == LEAKY


def test_an_output_that_is_a_hard_link_leaves_the_other_name_alone():
    write("kept.csv", "a\n1\n")
    os.link("kept.csv", "out.csv")
    pitlint.build("SELECT 2 AS a\n", allow_leaks=True, output="out.csv")
    assert (Path("kept.csv").read_text(), Path("out.csv").read_text()) == ("a\n1\n", "a\n2\n")
