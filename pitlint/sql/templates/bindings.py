"""The values that a file's placeholders get."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from pitlint.sql.holes import Holes


class Bindings:
    def __init__(self, variables: Mapping[str, Any], keep: Collection[str] = ()) -> None:
        self.variables = dict(variables)
        self.holes = Holes()
        self._keep = {name.strip(":@$%{} ").lower() for name in keep}
        self.kept_values = {name: value for name, value in variables.items() if self.keeps(name)}

    def keeps(self, name: str) -> bool:
        return name.lower() in self._keep

    def name_of(self, path: str) -> str:
        """What `bdp.system.bizdate` is called: its last part, unless the user has named it in full."""
        return path if path in self.variables or self.keeps(path) else path.rpartition(".")[2]

    def fills(self, name: str) -> bool:
        return name in self.variables and not self.keeps(name)
