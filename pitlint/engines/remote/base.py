"""What the remote engines share: guarding the output, and errors that hold no password."""

import os
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import sqlglot
from sqlglot import exp

from pitlint.config import Config, same_table
from pitlint.engines.base import Engine
from pitlint.errors import PitlintError
from pitlint.sql.structure import dotted

_SECRETS = re.compile(r"://[^:/]*:(.*)@|(?:password|token)=([^&;]*)", re.IGNORECASE | re.DOTALL)
IS_INPUT = "it is one of the inputs"


class RemoteEngine(Engine):
    failures: tuple[type[BaseException], ...]
    """What the driver raises."""

    def __init__(self, url: str, config: Config, replace: bool) -> None:
        self.config, self._replace = config, replace
        self._declared = [*config.tables, *filter(None, [config.samples.table])]
        secrets = [secret for match in _SECRETS.findall(url) for secret in match if secret]
        # A driver that misreads a URL quotes the pieces that it cut it into.
        pieces = [piece for secret in secrets for piece in re.split(r"[@/:?#]", secret) if len(piece) > 1]
        known = {*secrets, *map(unquote, secrets), *pieces, os.environ.get("PGPASSWORD", "")}
        self._secrets = sorted(filter(None, known), key=len, reverse=True)

    def write(self, query: str, output: str) -> int:
        """`output` names a table. It appears, or takes the old one's place, only once it is complete."""
        with self.explained():
            self._note_inputs(query)
        table = self.check_output(output)
        with self.explained():
            return self._store(query, table)

    def check_output(self, output: str) -> exp.Table:
        """The output with its schema, so that every later step means the same table."""
        try:
            table = sqlglot.parse_one(output, dialect=self.dialect, into=exp.Table)
        except sqlglot.errors.SqlglotError:
            table = exp.Table()
        if not isinstance(table.this, exp.Identifier) or table.alias or table.args.get("joins"):
            raise PitlintError(f"`{output}` is not a table name. Write it like features or ml.features.")
        with self.explained():
            table = self._with_schema(table)
            self._guard(table)
        return table

    def local_inputs(self, query: str) -> list[Path]:
        """The files and folders of this machine that the engine reads for the query or the config."""
        return []

    def _guard(self, table: exp.Table) -> None:
        exists, name = self._exists(table), dotted(table)
        # A name that the engine does not find by itself stands for such a table in any schema.
        is_declared = exists and any(
            same_table(name, each) and not self._declared_as(each) for each in self._declared
        )
        if objection := IS_INPUT if is_declared else self._objection(table):
            raise PitlintError(f"Refusing to write {name}: {objection}.")
        if exists and not self._replace:
            raise PitlintError(f"The table {name} exists. Pass --replace to replace it.")

    def _declared_as(self, name: str) -> list[str]:
        """SQL for each table of the engine that a name of the config can mean."""
        spellings = {quoted_name(self.dialect, *each.split(".")[-3:]) for each in (name, name.lower())}
        return [each for each in spellings if self._exists(exp.to_table(each, dialect=self.dialect))]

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
    def _note_inputs(self, query: str) -> None: ...

    @abstractmethod
    def _with_schema(self, table: exp.Table) -> exp.Table: ...

    @abstractmethod
    def _objection(self, table: exp.Table) -> str | None:
        """Why writing the table would harm an input or anything else, if it would."""

    @abstractmethod
    def _exists(self, table: exp.Table) -> bool: ...

    @abstractmethod
    def _store(self, query: str, table: exp.Table) -> int: ...

    @abstractmethod
    def _explain(self, error: BaseException) -> str: ...


def quoted_name(dialect: str, *parts: str) -> str:
    return ".".join(exp.to_identifier(part, quoted=True).sql(dialect) for part in parts)
