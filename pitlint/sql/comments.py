"""Telling comments and quoted text from code, before the text can be tokenised."""

import re
from typing import NamedTuple

from pitlint.sourcemap import Span

_BACKSLASH_ESCAPES = (
    "bigquery",
    "databricks",
    "hive",
    "maxcompute",
    "mysql",
    "redshift",
    "snowflake",
    "spark",
)
_HASH_COMMENTS = ("bigquery", "mysql")


class Comment(NamedTuple):
    span: Span
    text: str
    """Without its delimiters."""


def comment_pattern(dialect: str | None) -> str:
    opener = {"snowflake": "--|//", **dict.fromkeys(_HASH_COMMENTS, r"--|#(?!\{)")}.get(dialect or "", "--")
    return rf"(?:{opener})[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)"


def quoted_pattern(dialect: str | None) -> str:
    body = r"(?:[^Q\\]++|\\(?s:.)|QQ)*+" if dialect in _BACKSLASH_ESCAPES else r"(?:[^Q]++|QQ)*+"
    patterns = [f"Q{body}(?:Q|\\\\?\\Z)".replace("Q", quote) for quote in "'\"`"]
    triple = [rf"{quote * 3}(?s:.*?)(?:{quote * 3}|\Z)" for quote in "'\"" if dialect == "bigquery"]
    bracketed = [r"\[[^\[\]\n]*\]"] if dialect in ("sqlite", "tsql") else []
    return "|".join([*triple, *patterns, *bracketed])


def find_comments(text: str, dialect: str | None = None) -> list[Comment]:
    """SQL's and Jinja's comments, in the text as written."""
    pattern = rf"(\{{#(?s:.*?)(?:#\}}|\Z)|{comment_pattern(dialect)})|{quoted_pattern(dialect)}"
    return [
        Comment(Span(*match.span()), _content(match[1])) for match in re.finditer(pattern, text) if match[1]
    ]


def _content(comment: str) -> str:
    if comment.startswith(("/*", "{#")):
        return comment[2:].removesuffix("*/").removesuffix("#}").strip("-").strip()
    return comment.lstrip("-#/").strip()
