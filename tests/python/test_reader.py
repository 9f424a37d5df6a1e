"""The search for SQL and the training checks read a file alike."""

import ast
import json

import pytest

import pitlint
from pitlint.errors import PitlintError
from pitlint.python.embedded import embedded_sql
from pitlint.python.source import PythonFile
from pitlint.training import check_code

QUERY = "select a from t where b > 1"
BODY = f'X = read_sql("{QUERY}", db)\nX = StandardScaler().fit_transform(X)\na, b = train_test_split(X)\n'
EXTRA_SYNTAX = [
    "df.head?",
    "??df.head",
    "!echo it's \\\n  late",
    "files = !ls",
    "a, b = %sx ls",
    "% matplotlib inline",
    "%%time",
    "%%capture",
    "%python",
    "%time x = 1",
    "pip install pandas",
    "cd ..",
    "if True:\n    %cd ..",
    "%cd ..\nrest = (7\n%size)",
    "%cd ..\ntext = '''\n%s'''",
]


def notebook(*cells, kernel="python"):
    cells = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": kernel}}}, indent=1)


def both_readings(text, path):
    found, problems = embedded_sql(text, path)
    assert problems == []
    queries = [text[slice(*sql.code.origin(0, len(sql.code.text)))] for sql in found]
    lines = text.splitlines()
    return queries, [lines[f.line - 1][f.column - 1 : f.end_column - 1] for f in check_code(text, path)]


@pytest.mark.parametrize("extra", EXTRA_SYNTAX)
@pytest.mark.parametrize("path", ["a.py", "a.ipynb"])
def test_both_read_past_ipython_syntax(extra, path):
    code = f"{extra}\né = 1; {BODY}"
    text = code if path == "a.py" else notebook("x = 1\ny = 2", code)
    assert both_readings(text, path) == ([QUERY], ["StandardScaler().fit_transform(X)"])


@pytest.mark.parametrize(("kernel", "is_read"), [("python3", True), ("pyspark", True), ("R", False)])
def test_both_read_the_same_kernels(kernel, is_read):
    assert list(map(len, both_readings(notebook(BODY, kernel=kernel), "a.ipynb"))) == [is_read, is_read]


def test_neither_passes_over_a_cell_that_does_not_parse():
    text = notebook("x = 1", f"{BODY}y = (")
    assert "not valid Python" in embedded_sql(text, "a.ipynb")[1][0].message
    line = text[: text.index("y = (")].count("\n") + 1
    with pytest.raises(PitlintError, match=f"a.ipynb:{line} is not valid Python"):
        check_code(text, "a.ipynb")


@pytest.mark.parametrize(("magic", "problems"), [("%%bash", 1), ("%scala", 1), ("%md", 0)])
def test_sql_in_another_language_is_reported_as_unread(magic, problems):
    text = notebook(f"{magic}\n{BODY}")
    assert list(map(len, embedded_sql(text, "a.ipynb"))) == [0, problems]
    assert check_code(text, "a.ipynb") == []


def test_a_command_in_a_sql_notebook_is_not_sql():
    text = notebook("%run ./setup", QUERY, kernel="sql")
    assert [sql.code.text for sql in embedded_sql(text, "a.ipynb")[0]] == [QUERY]


def test_every_name_is_placed_where_it_is_written():
    text = notebook("!ls\nfirst = '数据' + second", "  %time third(fourth)")
    file, lines = PythonFile(text, "a.ipynb"), text.splitlines()
    nodes = [node for one in file.statements() for node in ast.walk(one) if isinstance(node, ast.Name)]
    written = [lines[line - 1][start - 1 : end - 1] for line, start, _, end in map(file.place, nodes)]
    assert written == ["first", "second", "third", "fourth"]


def test_lint_parses_a_file_once(tmp_path, monkeypatch):
    parsed, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda code, **options: parsed.append(code) or parse(code, **options))
    (tmp_path / "once.py").write_text(BODY)
    assert "PIT301" in {found.code for found in pitlint.lint(tmp_path / "once.py", cache=False).findings}
    assert parsed.count(BODY) == 1
