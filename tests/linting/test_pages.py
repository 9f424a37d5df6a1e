"""The catalogue, and the examples on the pages of the linter's own rules."""

import re
from importlib import import_module
from pathlib import Path

import pytest

import pitlint
from pitlint.catalogue import pages
from pitlint.linting.rules import RULES
from tests.linting.project import codes

SECTIONS = ["Why it matters", "Leaky", "Fixed", "Look-alikes that pass", "When the rule is wrong"]


def test_pages_and_rules_match_one_to_one():
    packages = [path.parent.name for path in Path(pitlint.__file__).parent.glob("*/rules.py")]
    rules = [rule for package in packages for rule in import_module(f"pitlint.{package}.rules").RULES]
    files = pages()["PIT001"].path.parent.glob("PIT*")
    assert sorted(f"{rule.code}-{rule.name}.md" for rule in rules) == sorted(file.name for file in files)
    assert len({rule.code for rule in rules}) == len({rule.name for rule in rules}) == len(rules)


@pytest.mark.parametrize("page", pages().values(), ids=pages())
def test_page_has_its_title_and_sections(page):
    assert page.text.startswith(f"# {page.code} {page.name}\n\n")
    assert re.findall(r"^## (.*)", page.text, re.MULTILINE) == SECTIONS


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.code)
def test_examples(project, rule):
    leaky, *passing = re.findall(r"```sql\n(.*?)```", pitlint.explain(rule.code), re.DOTALL)
    assert rule.code in codes(pitlint.lint(text=leaky))
    assert [pitlint.lint(text=query).files[0].status for query in passing] == ["clean"] * len(passing)


def test_explain():
    assert pitlint.explain("pit001") == pitlint.explain("Fixed-Window") == pages()["PIT001"].text
    assert [line.split()[0] for line in pitlint.explain().splitlines()] == list(pages())
    with pytest.raises(pitlint.PitlintError, match="Did you mean `fixed-window`"):
        pitlint.explain("fixed window")
