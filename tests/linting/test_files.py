"""Which files are read, and the status that each gets."""

import json
import os
from pathlib import Path

import pytest

from pitlint import PitlintError, lint
from tests.linting.project import BROKEN, CLEAN, CONFIG, LEAKY, TRAINING, codes, statuses, write

pytestmark = pytest.mark.usefixtures("project")


def test_each_file_gets_its_status_and_the_worst_decides():
    """A file that was not analysed is never clean, wherever it comes in the run."""
    write("a.sql", "{% if %}" + CLEAN)
    write("b.SQL", LEAKY)
    write("c.sql", "-- nothing yet\n")
    write("d.py", "print('hello')\n")
    write("e.sql", CLEAN)
    write("notes.txt", LEAKY)
    report = lint()
    assert list(statuses(report).values()) == ["unanalysed", "findings", "skipped", "skipped", "clean"]
    assert report.exit_status() == 2
    assert (lint("b.SQL").exit_status(), lint(["e.sql"]).exit_status(), codes(lint("notes.txt"))) == (
        1,
        0,
        ["PIT001"],
    )


def test_a_bad_statement_does_not_hide_the_rest():
    write("q.sql", f"{BROKEN};\n{LEAKY}")
    assert [(finding.code, finding.line) for finding in lint().findings] == [("PIT901", 1), ("PIT001", 5)]


@pytest.mark.parametrize("error", [KeyError("x"), RecursionError()])
def test_a_crash_leaves_one_file_unanalysed(monkeypatch, error):
    from pitlint.linting import linter

    def analyse(script, *rest, real=linter.analyse):
        if script.path == "a.sql":
            raise error
        return real(script, *rest)

    monkeypatch.delenv("PITLINT_DEBUG", raising=False)
    monkeypatch.setattr(linter, "analyse", analyse)
    write("a.sql", CLEAN)
    write("b.sql", LEAKY)
    assert statuses(lint()) == {"a.sql": "unanalysed", "b.sql": "findings"}


def test_unreadable_files_are_unanalysed():
    write("huge.sql", " " * 10_000_001)
    write("comment.sql", "-- pitlint: sampels=x\n" + CLEAN)
    write("torn.ipynb", '{"cells": [')
    Path("gone.sql").symlink_to("nowhere")
    assert set(statuses(lint()).values()) == {"unanalysed"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_sql_as_people_save_it(encoding, line_end):
    text = "-- 最近三十天的订单数量\n" + LEAKY
    Path("q.sql").write_bytes(text.replace("\n", line_end).encode(encoding))
    assert lint().findings == lint(text=text, path="q.sql").findings != []


def test_python_and_notebooks_are_checked_for_sql_and_training():
    code = f'query = """\n{LEAKY}"""\n{TRAINING}'
    write("train.py", code)
    cell = {"cell_type": "code", "source": code.splitlines(keepends=True)}
    write("train.ipynb", json.dumps({"cells": [cell]}, indent=1))
    for name in ("train.py", "train.ipynb"):
        report = lint(name)
        assert codes(report) == ["PIT001", "PIT301"]
        assert "BETWEEN" in Path(name).read_text().splitlines()[report.findings[0].line - 1]


def test_gitignore_and_foreign_folders_are_passed_over():
    Path(".git").mkdir()
    write(".gitignore", "build/\n*.tmp.sql\n")
    write("sql/.gitignore", "!keep.tmp.sql\n")
    write("env/pyvenv.cfg", "")
    for name in ("build/a", "sql/b.tmp", "sql/keep.tmp", "sql/c", ".hidden/d", "env/e", "node_modules/f"):
        write(f"{name}.sql", CLEAN)
    assert list(statuses(lint())) == list(statuses(lint("sql"))) == ["sql/c.sql", "sql/keep.tmp.sql"]
    assert list(statuses(lint(["build", "sql/b.tmp.sql", "build/a.sql"]))) == ["build/a.sql", "sql/b.tmp.sql"]


def test_exclude_holds_for_named_files_and_from_any_folder(monkeypatch):
    write("pitlint.toml", 'exclude = "sql/legacy/"\n' + CONFIG)
    write("sql/legacy/old.sql", BROKEN)
    monkeypatch.chdir("sql")
    for report in (lint(), lint("legacy/old.sql"), lint(text=BROKEN, path="legacy/old.sql")):
        assert statuses(report) == {"legacy/old.sql": "skipped"}


def test_a_name_that_is_not_unicode():
    write(os.fsdecode(b"caf\xe9.sql"), LEAKY)
    assert statuses(lint()) == statuses(lint()) == {"caf?.sql": "findings"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"paths": "nowhere.sql"}, "no file or folder nowhere.sql"),
        ({"paths": "empty"}, "no SQL, Python or notebook files in empty"),
        ({"dialect": "postgress"}, "Did you mean `postgres`"),
        ({"select": "fixed-windw"}, "Did you mean `fixed-window`"),
        ({"baseline": "none.json"}, "no baseline none.json"),
        ({"paths": "q.sql", "text": CLEAN}, "not both"),
    ],
)
def test_bad_usage_is_one_error(arguments, message):
    write("q.sql", CLEAN)
    Path("empty").mkdir()
    with pytest.raises(PitlintError, match=message):
        lint(**arguments)


def test_windows_are_listed_on_request():
    assert lint(text=CLEAN).files[0].windows == ()
    windows = {
        window.column: window.windows for window in lint(text=CLEAN, show_windows=True).files[0].windows
    }
    assert windows["orders_30d"] == ("orders [t-30d, t]",)


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_processes_give_the_same_report(monkeypatch, platform):
    for number in range(12):
        write(f"q{number}.sql", f"-- {'padding ' * 1000}\n{(LEAKY, CLEAN, BROKEN)[number % 3]}")
    alone = lint(jobs=1, cache=False)
    monkeypatch.setattr("pitlint.linting.workers.sys", type("sys", (), {"platform": platform}))
    assert lint(jobs=2, cache=False) == alone


def _die(path):
    os._exit(1)


def test_a_dead_worker_leaves_its_files_unanalysed():
    from pitlint.linting.workers import outcomes

    paths = [Path("a.sql"), Path("b.sql")]
    for path in paths:
        write(path, " " * 50_000)
    assert {path: outcome.file.status for path, outcome in outcomes(_die, paths, 2)} == dict.fromkeys(
        paths, "unanalysed"
    )
