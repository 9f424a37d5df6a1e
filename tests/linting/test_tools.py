"""With the real pre-commit and the real dbt."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pitlint import lint
from tests.linting.project import BROKEN, CLEAN, CONFIG, LEAKY, write

pytestmark = [pytest.mark.tools, pytest.mark.usefixtures("project")]
CHECKOUT = Path(__file__).parents[2]
GIT = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]


def run(*words, **options):
    return subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def hook_repository(folder):
    """The working tree as a repository, whether or not it is committed."""
    for name in ("pitlint", "rules"):
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in (".pre-commit-hooks.yaml", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, folder)
    for words in (["init"], ["add", "."], ["commit", "-m", "Hooks"]):
        run(*GIT, *words, cwd=folder, check=True)
    return run("git", "rev-parse", "HEAD", cwd=folder, check=True).stdout.strip()


def test_pre_commit_hooks(tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    revision = hook_repository(tmp_path / "hooks")
    hooks = "[{id: pitlint}, {id: pitlint-fix}]"
    write(
        ".pre-commit-config.yaml",
        f"repos: [{{repo: {tmp_path / 'hooks'}, rev: '{revision}', hooks: {hooks}}}]",
    )
    write("pitlint.toml", 'exclude = "legacy/"\n' + CONFIG + '\ntables.orders.path = "orders.csv"')
    write("legacy/old.sql", BROKEN)
    write("train.py", "import pandas as pd\n\nframe = pd.read_parquet('features.parquet')\n")
    # Data that `fix` would take types from, if it had DuckDB.
    write("orders.csv", "user_id,dt\n1,2025-01-02\n")
    write("clean.sql", CLEAN)
    # A suppression finds its rule among the pages, so this needs them in the wheel.
    write("accepted.sql", LEAKY.replace("31'", "31' -- pitlint: ignore[fixed-window] scored once"))
    write("Features.SQL", LEAKY)
    run(*GIT, "init", check=True)

    def hook(name):
        run(*GIT, "add", ".", check=True)
        return run(sys.executable, "-m", "pre_commit", "run", name)

    refused = hook("pitlint")
    assert (refused.returncode, "PIT001" in refused.stdout) == (1, True), refused.stdout
    assert "accepted.sql:" not in refused.stdout
    fixed = hook("pitlint-fix")
    assert "files were modified by this hook" in fixed.stdout, fixed.stdout
    assert (Path("clean.sql").read_text(), Path("legacy/old.sql").read_text()) == (CLEAN, BROKEN)
    for name in ("pitlint", "pitlint-fix"):
        assert (passed := hook(name)).returncode == 0, passed.stdout
    [environment] = (tmp_path / "pre-commit").glob("repo*/py_env-*")
    assert sum(file.lstat().st_size for file in environment.rglob("*")) < 150_000_000


DBT_PROJECT = {
    "dbt_project.yml": "name: shop\nprofile: shop\nvars: {days: 30}\n",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}\n",
    "seeds/labels.csv": "sample_id,user_id,ts\n1,7,2025-01-03 09:00:00\n",
    "seeds/orders.csv": "order_id,user_id,dt\n1,7,2025-01-02 10:00:00\n2,7,2025-01-20 10:00:00\n",
    "models/schema.yml": """
sources:
  - name: shop
    schema: main
    tables:
      - name: orders
        config: {meta: {pitlint: {time: dt}}}
models:
  - name: features
    config: {meta: {pitlint: {samples: {table: labels, time: ts, id: sample_id}}}}
  - name: pivoted
    config: {meta: {pitlint: {samples: {table: labels, time: ts, id: sample_id}}}}
""",
    "models/stg_orders.sql": "select user_id, dt as ordered_at from {{ source('shop', 'orders') }}\n",
    "models/totals.sql": "select user_id, count(*) as ever from {{ ref('stg_orders') }} group by user_id\n",
    "models/features.sql": """\
select
    l.sample_id,
    t.ever,
    (
        select count(*) from {{ ref('stg_orders') }} o
        where o.user_id = l.user_id and o.ordered_at between l.ts - interval {{ var('days') }} day and l.ts
    ) as recent
from {{ ref('labels') }} l
left join {{ ref('totals') }} t on t.user_id = l.user_id
""",
    # Only dbt can render this one: it asks the database.
    "models/pivoted.sql": """\
select
    l.sample_id,
    {% for column in adapter.get_columns_in_relation(ref('totals'))[1:] %}
    t.{{ column.name }},
    {% endfor %}
    l.ts
from {{ ref('labels') }} l
left join {{ ref('totals') }} t on t.user_id = l.user_id
""",
}


def test_dbt_project():
    Path("pitlint.toml").unlink()
    for name, text in DBT_PROJECT.items():
        write(name, text)

    def leaks(model):
        found = lint(f"models/{model}.sql").findings
        return [(finding.related[0].path, finding.columns) for finding in found if finding.severity != "note"]

    assert leaks("features") == [("models/totals.sql", ("ever",))]
    for command in ("seed", "run", "compile"):
        done = run("dbt", command, env={**os.environ, "DO_NOT_TRACK": "1"})
        assert done.returncode == 0, done.stdout
    assert leaks("features") == leaks("pivoted") == [("models/totals.sql", ("ever",))]
    assert all(file.path.startswith("models/") for file in lint().files)
