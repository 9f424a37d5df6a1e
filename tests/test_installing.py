"""What installing pitlint brings, and what it can stand beside."""

import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text())
DEPENDENCIES = {one.name: one for one in map(Requirement, SETTINGS["project"]["dependencies"])}
HOOKS = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())


@pytest.mark.parametrize("hook", HOOKS, ids=lambda hook: hook["id"])
def test_a_hook_installs_every_dependency_that_linting_may_import(hook):
    flag, *listed = hook["additional_dependencies"]
    installed = {one.name: one for one in map(Requirement, listed)}
    [light] = [one for one in SETTINGS["tool"]["importlinter"]["contracts"] if one["type"] == "forbidden"]
    owners = packages_distributions()
    heavy = {canonicalize_name(name) for module in light["forbidden_modules"] for name in owners[module]}
    assert flag == "--no-deps"
    # One is sqlglot's extra. The other has the time zones of systems that lack them, and comes with pandas.
    assert installed.keys() - {"sqlglotc", "tzdata"} == DEPENDENCIES.keys() - heavy
    for name in installed.keys() & DEPENDENCIES.keys():
        given, wanted = installed[name].specifier, DEPENDENCIES[name].specifier
        assert given == wanted or wanted.contains(str(given).removeprefix("=="))
        needs = (one for one in map(Requirement, requires(name) or ()) if not one.marker)
        assert {canonicalize_name(one.name) for one in needs} <= installed.keys()
    assert installed["sqlglot"].specifier == installed["sqlglotc"].specifier


def test_the_manual_installs_from_a_clone_and_names_extras_that_exist():
    pages = "".join(page.read_text() for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")))
    targets = re.findall(r"""pip install ["']?([^\s"'`]+)""", pages)
    assert targets
    for target in targets:
        assert target.startswith((".", "git+")), "pitlint is not on PyPI"
        extras = re.findall(r"\w+", target.partition("[")[2])
        assert set(extras) <= SETTINGS["project"]["optional-dependencies"].keys()


@pytest.mark.tools
@pytest.mark.parametrize("neighbour", ["dbt-core>=1.11,<1.12", "mlflow>=3,<4", "feast>=0.69", "pandas>=2,<3"])
def test_it_resolves_beside(neighbour):
    command = [sys.executable, "-m", "uv", "pip", "compile", ROOT / "pyproject.toml", "-"]
    resolved = subprocess.run(command, input=neighbour, capture_output=True, text=True)
    assert resolved.returncode == 0, resolved.stderr
    assert f"\n{Requirement(neighbour).name}==" in resolved.stdout
