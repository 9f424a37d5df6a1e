"""The rules' pages: one Markdown file each, named CODE-name.md."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from pitlint.errors import PitlintError, did_you_mean


class Page(NamedTuple):
    code: str
    name: str
    path: Path

    @property
    def text(self) -> str:
        return self.path.read_text(encoding="utf-8")

    @property
    def summary(self) -> str:
        """The paragraph under the title."""
        return " ".join(self.text.split("\n\n")[1].split())


@cache
def pages() -> dict[str, Page]:
    """Every rule's page by code, in order. The file names alone tell which rules exist."""
    package = Path(__file__).parent
    folder = package / "_rules" if (package / "_rules").is_dir() else package.parent / "rules"
    named = ((path.stem.partition("-"), path) for path in sorted(folder.glob("PIT*-*.md")))
    return {code: Page(code, name, path) for (code, _, name), path in named}


def find_page(rule: str) -> Page:
    """The page for a code or a name, in any letter case."""
    spelled = {word: page for page in pages().values() for word in (page.code, page.name)}
    wanted = rule.strip().lower().replace("_", "-")
    for word, page in spelled.items():
        if word.lower() == wanted:
            return page
    advice = did_you_mean(wanted, spelled) or " `pitlint explain` lists the rules."
    raise PitlintError(f"There is no rule `{rule}`.{advice}")


def codes_for(selector: str) -> frozenset[str]:
    """The rules that a code, a name, or the start of a code such as PIT0 stands for."""
    start = selector.strip().upper()
    codes = frozenset(code for code in pages() if start and code.startswith(start))
    return codes or frozenset([find_page(selector).code])


def explain(rule: str | None = None) -> str:
    """A rule's page as Markdown; without a rule, a list of all of them."""
    if rule is not None:
        return find_page(rule).text
    widest = max(len(page.name) for page in pages().values())
    return "".join(f"{page.code}  {page.name:{widest}}  {page.summary}\n" for page in pages().values())
