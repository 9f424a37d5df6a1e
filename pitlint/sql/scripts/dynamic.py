"""SQL that a script keeps in strings: routine bodies, and statements put together for EXECUTE."""

from __future__ import annotations

import re

from sqlglot.tokenizer_core import Token

from pitlint.limits import MAX_EXPANSION
from pitlint.sourcemap import Mapped, Part, quotation
from pitlint.sql.dialects.registry import grammar
from pitlint.sql.holes import HOLE, Hole
from pitlint.sql.syntax.splitting import STRINGS, closing, separated, words_of
from pitlint.sql.syntax.tokens import TokenSource

_OPENING_QUOTE = re.compile(r"""[A-Za-z]{0,2}(\$\w*\$|"{3}|'{3}(?=[^'])|["'])""")
_FORMAT_FIELD = re.compile("%[sdtTIL]")
_MAX_PARTS = 10_000


class Strings:
    """Works out string expressions from the script's literals and variables."""

    def __init__(self, source: TokenSource) -> None:
        self._source = source
        self._held: dict[str, list[Part]] = {}

    def assign(self, name: str, tokens: list[Token]) -> None:
        # A single word or a date is a value, and keeps its identity as a placeholder.
        parts = self._parts(tokens) if any(token.token_type in STRINGS for token in tokens) else []
        spaced = (
            re.search(r"[A-Za-z*]\s|\s[A-Za-z]", self._source.text[start:end]) for start, end, _ in parts
        )
        self._held[name.lower()] = parts if any(spaced) or self._is_held(tokens) else []
        if len(tokens) == 1 and not parts:
            self._held[name.lower()] = self._held.get(self._name(tokens[0]).lower(), [])

    def evaluate(self, tokens: list[Token]) -> Mapped | None:
        parts = self._parts(tokens)
        if not parts or sum(end - start for start, end, _ in parts) > len(self._source.text) + MAX_EXPANSION:
            return None
        code, base = self._source.code_at(parts[0].start)
        if any(self._source.code_at(part.start)[0] is not code for part in parts):
            return None
        return quotation(code, (Part(start - base, end - base, text) for start, end, text in parts))

    def _is_held(self, tokens: list[Token]) -> bool:
        return any(self._held.get(self._name(token).lower()) for token in tokens)

    def _parts(self, tokens: list[Token]) -> list[Part]:
        words = words_of(tokens)
        parts = [part for piece in separated(words, ("+", "||")) for part in self._operand(tokens[piece])]
        return parts if len(parts) <= _MAX_PARTS else []

    def _operand(self, tokens: list[Token]) -> list[Part]:
        words = words_of(tokens)
        if len(tokens) == 1 and tokens[0].token_type in STRINGS:
            return self._content(tokens[0])
        if words[0] == "(":
            return self._parts(tokens[1 : closing(words, 0)])
        if words[1:2] == ["("] and words[0].startswith(("CONCAT", "FORMAT")):
            inner = tokens[2:-1]
            arguments = [self._parts(inner[piece]) for piece in separated(words[2:-1], (",",))]
            if words[0] == "CONCAT":
                return [part for argument in arguments for part in argument]
            if arguments and words[2] == "'":
                return self._formatted(arguments[0], arguments[1:])
        # CAST(@day AS varchar) and QUOTENAME(@table) stand for their variable.
        named = (t for t in tokens if HOLE.fullmatch(t.text) or t.text.lower() in self._source.variables)
        token = next(named, tokens[0])
        name = self._name(token)
        hole = self._source.holes.get(token.text, Hole(name, token.text))._replace(kind="text")
        return self._held.get(name.lower()) or [
            Part(tokens[0].start, tokens[-1].end + 1, self._source.holes.mark(hole))
        ]

    def _name(self, token: Token) -> str:
        hole = self._source.holes.get(token.text)
        return hole.name if hole else token.text

    def _content(self, token: Token) -> list[Part]:
        opening = _OPENING_QUOTE.match(self._source.text, token.start, token.end + 1)
        if opening is None:
            return []
        quotes = grammar(self._source.dialect).tokenizer_class.QUOTES
        quote = opening[1] if opening[1] in quotes or "$" in opening[1] else opening[1][0]
        position, end = opening.start(1) + len(quote), token.end + 1 - len(quote)
        parts = []
        escapes = re.compile(rf"{quote * 2}|\\['\"n]" if len(quote) == 1 else "(?!)")
        for escape in escapes.finditer(self._source.text, position, end):
            parts += [Part(position, escape.start()), Part(*escape.span(), escape[0][1].replace("n", "\n"))]
            position = escape.end()
        return [*parts, Part(position, end)]

    def _formatted(self, layout: list[Part], arguments: list[list[Part]]) -> list[Part]:
        parts, remaining = [], iter(arguments)
        for position, end, replacement in layout:
            for field in _FORMAT_FIELD.finditer(self._source.text, position, end):
                quote = [Part(*field.span(), "'")] if field[0] in ("%L", "%T") else []
                parts += [Part(position, field.start()), *quote, *next(remaining, []), *quote]
                position = field.end()
            parts.append(Part(position, end, replacement))
        return parts
