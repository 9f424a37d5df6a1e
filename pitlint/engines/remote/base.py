"""What the remote engines share: guarding the output, and errors that hold no password."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote

import sqlglot
from sqlglot import exp

from pitlint.config import Config, same_table
from pitlint.engines.base import Engine
from pitlint.errors import PitlintError
from pitlint.sql.structure import cte_of, dotted

_SECRETS = re.compile(r"://[^:/]*:(.*)@|(?:password|token)=([^&;]*)", re.IGNORECASE | re.DOTALL)


class RemoteEngine(Engine):
    failures: tuple[type[BaseException], ...]
    """What the driver raises."""

    def __init__(self, url: str, config: Config, replace: bool) -> None:
        self.config, self._replace = config, replace
        self._inputs = {*config.tables, config.samples.table or ""}
        secrets = [secret for match in _SECRETS.findall(url) for secret in match if secret]
        # A driver that misreads a URL quotes the pieces that it cut it into.
        pieces = [piece for secret in secrets for piece in re.split(r"[@/:?#]", secret) if len(piece) > 1]
        known = {*secrets, *map(unquote, secrets), *pieces, os.environ.get("PGPASSWORD", "")}
        self._secrets = sorted(filter(None, known), key=len, reverse=True)

    def write(self, query: str, output: str) -> int:
        """`output` names a table. It appears, or takes the old one's place, only once it is complete."""
        self.note_inputs(query)
        table = self.check_output(output)
        with self.explained():
            return self._store(query, table)

    def check_output(self, output: str) -> exp.Table:
        try:
            table = sqlglot.parse_one(output, dialect=self.dialect, into=exp.Table)
        except sqlglot.errors.SqlglotError:
            table = exp.Table()
        if not isinstance(table.this, exp.Identifier) or table.alias or table.args.get("joins"):
            raise PitlintError(f"`{output}` is not a table name. Write it like features or ml.features.")
        with self.explained():
            exists = self._exists(table)
        if exists and any(same_table(dotted(table), name) for name in self._inputs):
            raise PitlintError(f"Refusing to write {output}: it is one of the inputs.")
        if exists and not self._replace:
            raise PitlintError(f"The table {output} exists. Pass --replace to replace it.")
        return table

    def note_inputs(self, query: str) -> None:
        with suppress(sqlglot.errors.SqlglotError):  # The engine will say what is wrong with it.
            tables = sqlglot.parse_one(query, dialect=self.dialect).find_all(exp.Table)
            self._inputs |= {dotted(table) for table in tables if not cte_of(table)}

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except self.failures as error:
            message = self._explain(error)
            for secret in self._secrets:
                message = message.replace(secret, "***")
            # The cause is left out of any traceback, as it may quote the URL.
            raise PitlintError(message) from None

    @abstractmethod
    def _exists(self, table: exp.Table) -> bool: ...

    @abstractmethod
    def _store(self, query: str, table: exp.Table) -> int: ...

    @abstractmethod
    def _explain(self, error: BaseException) -> str: ...


def quoted_name(dialect: str, *parts: str) -> str:
    return ".".join(exp.to_identifier(part, quoted=True).sql(dialect) for part in parts)
