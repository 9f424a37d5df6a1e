"""The diff that opens each module of the rewriter is what `fix` does, with that module's help.

A line that ends in `-- in NAME.sql` is the whole of another model of the dbt project.
"""

import ast
import cProfile
import re
from pathlib import Path

import pytest

import pitlint
from pitlint import rewrite
from tests.rewrite import shop

ROOT = Path(rewrite.__file__).parent
MODULES = [
    path for folder in ("editing", "anchoring", "repairs") for path in sorted(ROOT.glob(f"{folder}/[!_]*.py"))
]
OTHER_FILE = re.compile(r"(?m)^(.*)-- in (\w+\.sql)\n")


def side(diff, sign):
    return "\n".join(line[2:] for line in diff.splitlines() if line[0] in (" ", sign))


@pytest.mark.parametrize("module", MODULES, ids=lambda path: str(path.relative_to(ROOT)))
def test_an_example_is_what_fix_does(module, tmp_path):
    diff = ast.get_docstring(ast.parse(module.read_text())).split("\n\n")[-1]
    for sql, name in OTHER_FILE.findall(diff):
        (tmp_path / name).write_text(sql)
    diff = OTHER_FILE.sub("", diff)
    (tmp_path / "query.sql").write_text(side(diff, "-"))
    (tmp_path / "dbt_project.yml").write_text("name: shop\nmodel-paths: [.]\n")
    with cProfile.Profile() as profile:
        result = pitlint.fix(tmp_path / "query.sql", config=shop.CONFIG)
    assert (result.text, result.status, result.changed) == (side(diff, "+"), "clean", True)
    calls = (entry.code for entry in profile.getstats() if not isinstance(entry.code, str))
    assert any(code.co_filename == str(module) and code.co_name != "<module>" for code in calls)
