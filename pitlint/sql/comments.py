"""Telling comments and quoted text from code, before the text can be tokenised."""

import re
from typing import NamedTuple

from sqlglot.tokens import Tokenizer

from pitlint.sourcemap import Span
from pitlint.sql.dialects.record import Syntax
from pitlint.sql.dialects.registry import DIALECTS, grammar


class Comment(NamedTuple):
    span: Span
    text: str
    """Without its delimiters."""


def comment_pattern(dialect: str | None) -> str:
    return rf"(?:{_syntax(dialect).line_comment})[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)"


def quoted_pattern(dialect: str | None) -> str:
    tokenizer = grammar(dialect).tokenizer_class if dialect else Tokenizer
    body = r"(?:[^Q\\]++|\\(?s:.)|QQ)*+" if "\\" in tokenizer.STRING_ESCAPES else r"(?:[^Q]++|QQ)*+"
    patterns = [f"Q{body}(?:Q|\\\\?\\Z)".replace("Q", quote) for quote in "'\"`"]
    triple = [rf"{quote}(?s:.*?)(?:{quote}|\Z)" for quote in tokenizer.QUOTES if len(quote) == 3]
    return "|".join(filter(None, [*triple, *patterns, _syntax(dialect).other_quotes]))


def find_comments(text: str, dialect: str | None = None) -> list[Comment]:
    """SQL's and Jinja's comments, in the text as written."""
    pattern = rf"(\{{#(?s:.*?)(?:#\}}|\Z)|{comment_pattern(dialect)})|{quoted_pattern(dialect)}"
    return [
        Comment(Span(*match.span()), _content(match[1])) for match in re.finditer(pattern, text) if match[1]
    ]


def _syntax(dialect: str | None) -> Syntax:
    return DIALECTS[dialect].syntax if dialect else Syntax()


def _content(comment: str) -> str:
    if comment.startswith(("/*", "{#")):
        return comment[2:].removesuffix("*/").removesuffix("#}").strip("-").strip()
    return comment.lstrip("-#/").strip()
