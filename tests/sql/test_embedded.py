import json

import pytest
from sqlglot import exp

from pitlint.errors import PitlintError
from pitlint.python.notebooks import code_cells
from pitlint.sql.parsing import parse_script


@pytest.mark.parametrize(
    "code",
    [
        '''é = f"""\n  select a from t\n  where o.dt < '{cutoff}'"""''',
        '''q = f"select a from t where o.dt < '{self.cutoff:%Y-%m-%d}'"''',
        '''q = f"select a from t where o.dt < '{args['cutoff'].isoformat()}'"''',
        """q = ("select a\\n"  # don't\n  'from t ' "where o.dt < :cutoff")""",
        """q = "select a from t where o.dt < '{}'".format(cutoff)""",
        """q = "select a from t where o.dt < '{cutoff}'".format(cutoff=x)""",
        """q = "select a from t where o.dt < '%s'" % cutoff""",
        '''q = "select a from t where o.dt < '" + str(cutoff) + "'"''',
        """q = 'select a from t'\nq += ' where o.dt < %(cutoff)s'""",
        """rows = "select a from t"\nspark.sql(f"{rows} where o.dt < '{cutoff}'")""",
        """Operator(sql="select a from t where o.dt < '{{ cutoff }}'")""",
        "# MAGIC %sql\n# MAGIC select a from t\n# MAGIC where o.dt < :cutoff",
    ],
)
def test_sql_in_python(code):
    script = parse_script(f"import x\n{code}\n", "job.py", "spark")
    assert script.problems == []
    (query,) = script.statements
    assert query.sql() == "SELECT a FROM t WHERE o.dt < :cutoff"
    column = query.find(exp.LT).this
    assert script.written(column) == "o.dt"
    assert not script.is_literal(script.span(column))


@pytest.mark.parametrize(
    "code",
    [
        "print('Select a file from the list')",
        "help = 'select one of the models from model_dir (default: all)'",
        "raise ValueError('Select rows from the table where it is needed.')",
        'def f():\n    """SELECT a FROM t WHERE b = 1"""',
        "query = 'Select the best answer from the options below'",
    ],
)
def test_prose_is_not_sql(code):
    script = parse_script(code, "job.py")
    assert (script.statements, script.problems) == ([], [])


@pytest.mark.parametrize("code", ["q = 'SELECT a,, FROM t WHERE (b = 1'", "print 'select a from t'"])
def test_sql_that_cannot_be_read_is_a_problem(code):
    assert parse_script(code, "job.py").problems


def test_sql_in_a_notebook():
    cells = [
        ("markdown", ["select a from prose"]),
        ("code", ["%%sql --save x\n", 'select "é😀", 1 from t\n', "where a > 1"]),
        ("code", '%pip install x\n!ls\ndf = read_sql("select 1 from t where b > 2", c)'),
        ("code", ["r = %sql select 1 from t where c > 3"]),
    ]
    text = json.dumps({"cells": [{"cell_type": kind, "source": lines} for kind, lines in cells]}, indent=1)
    script = parse_script(text, "n.ipynb", "duckdb")
    assert [script.written(tree.find(exp.GT)) for tree in script.statements] == ["a > 1", "b > 2", "c > 3"]
    assert [cell.code.text for cell in code_cells(text, "n.ipynb")] == ["".join(c) for _, c in cells[1:]]


@pytest.mark.parametrize("text", ["select ", '{"worksheets": ["select "]}', '["select "]'])
def test_a_broken_notebook_is_refused(text):
    with pytest.raises(PitlintError, match="not a notebook"):
        parse_script(text, "n.ipynb")
