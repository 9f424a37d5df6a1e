"""The catalogue, and the examples on the pages of the linter's own rules."""

import re

import pytest

import pitlint
from pitlint.catalogue import codes_for, pages
from tests.checks.defined import defined_rules
from tests.linting.project import codes

SECTIONS = ["Why it matters", "Leaky", "Fixed", "Look-alikes that pass", "When the rule is wrong"]


def test_pages_and_rules_match_one_to_one():
    rules = defined_rules()
    files = pages()["PIT001"].path.parent.glob("PIT*")
    assert sorted(f"{rule.code}-{rule.name}.md" for rule in rules) == sorted(file.name for file in files)
    assert len({rule.code for rule in rules}) == len({rule.name for rule in rules}) == len(rules)


@pytest.mark.parametrize("page", pages().values(), ids=pages())
def test_page_has_its_title_and_sections(page):
    assert page.text.startswith(f"# {page.code} {page.name}\n\n")
    assert re.findall(r"^## (.*)", page.text, re.MULTILINE) == SECTIONS


@pytest.mark.parametrize("rule", sorted(codes_for("PIT9")))
def test_examples(project, rule):
    leaky, *passing = re.findall(r"```sql\n(.*?)```", pitlint.explain(rule), re.DOTALL)
    assert rule in codes(pitlint.lint(text=leaky))
    assert [pitlint.lint(text=query).files[0].status for query in passing] == ["clean"] * len(passing)


def test_explain():
    assert pitlint.explain("pit001") == pitlint.explain("Fixed-Window") == pages()["PIT001"].text
    assert [line.split()[0] for line in pitlint.explain().splitlines()] == list(pages())
    with pytest.raises(pitlint.PitlintError, match="Did you mean `fixed-window`"):
        pitlint.explain("fixed window")
