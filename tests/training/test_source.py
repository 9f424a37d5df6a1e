import json
import subprocess
import sys

import pytest

from pitlint import Config, PitlintError
from pitlint.config import Samples
from pitlint.training import check_code, review_code

LEAK = "StandardScaler().fit_transform(X)"
SPLIT = "a, b = train_test_split(X)\n"


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Title"}, *code]}, indent=1)


def underlined(text, place):
    return text.splitlines()[place.line - 1][place.column - 1 : place.end_column - 1]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_positions_count_characters(line_end):
    text = f'# first\ntitle = "数据"; X = {LEAK}\n{SPLIT}'.replace("\n", line_end)
    (finding,) = check_code(text, "train.py")
    assert underlined(text, finding) == LEAK
    assert underlined(text, finding.related[0]) == "train_test_split(X)"


def test_notebook_positions_are_in_the_file_despite_magics():
    text = notebook(
        "% matplotlib inline\n%load_ext a",
        "!pip install x \\\n  y\nfiles = !ls\npd.read_csv?\nif files:\n    %cd ..",
        "%%bash\nfor file in *; do echo $file; done",
        "pip install pandas",
        f'title = "é"\n%time X = {LEAK}',
        "rest = (7\n%size)",
        f"%%time\n{SPLIT}",
        "  indented = 1",
    )
    (finding,) = check_code(text, "Train.IPYNB")
    assert underlined(text, finding) == LEAK
    assert underlined(text, finding.related[0]) == "train_test_split(X)"


@pytest.mark.parametrize(
    "text", ["", "print(df.mean())", "from scipy.stats import norm\nnorm.fit(values)", "line.split(comma)"]
)
def test_a_file_that_trains_nothing_says_so(text):
    assert review_code(text, "tools.py") == ([], False)


@pytest.mark.parametrize(
    ("text", "path", "message"),
    [
        ("x = 1\nprint 'a'", "old.py", "old.py:2 is not valid Python"),
        ("x = 1\0", "binary.py", "not valid Python"),
        ("model.fit(" + "a + " * 5000 + "a)", "deep.py", "nested too deeply"),
        (notebook("x = 1", "x = ("), "a.ipynb", "a.ipynb:16 is not valid Python"),
        ("{", "a.ipynb", "not a notebook"),
    ],
    ids=["python 2", "binary", "deep", "broken cell", "not json"],
)
def test_unreadable_code_is_never_clean(text, path, message):
    with pytest.raises(PitlintError, match=message):
        check_code(text, path)


def test_calls_that_multiply_are_refused(monkeypatch):
    monkeypatch.setattr("pitlint.training.expressions.MAX_STEPS", 5000)
    text = "".join(f"def f{n}(x):\n" + f"    f{n + 1}(x)\n" * 9 for n in range(7)) + "model.fit(f0(X))"
    with pytest.raises(PitlintError, match="limit of 5,000 steps"):
        check_code(text, "wide.py")


def test_the_config_names_the_time_and_the_label():
    text = (
        'df["risk"] = df.groupby("shop").bad.transform("mean")\na, b = train_test_split(df.drop(columns="t"))'
    )
    assert check_code(text, "a.py") == []
    found = check_code(text, "a.py", Config(samples=Samples(time="t", label="bad")))
    assert [(one.code, one.severity, one.columns) for one in found] == [
        ("PIT304", "error", ("risk",)),
        ("PIT305", "error", ()),
    ]


def test_checking_imports_nothing_heavy():
    code = "import sys; from pitlint.training import check_code; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "pandas", "sklearn", "sqlglot"} & set(loaded.split())


def test_a_table_cut_and_stacked_many_times_is_still_followed():
    text = f"X = {LEAK}\n" + "X = pd.concat([X[X.a > 0], X[X.a <= 0]])\n" * 60 + SPLIT
    assert [(one.line, one.code) for one in check_code(text, "a.py")] == [(1, "PIT301")]
