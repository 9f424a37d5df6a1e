"""What a dbt project says about its models, read from its files without running dbt."""

from __future__ import annotations

import json
import os
import re
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pitlint.errors import PitlintError
from pitlint.files import read_text
from pitlint.sql.dialects.registry import dialect_named

_MACRO = re.compile(r"\{%[-+]?\s*macro\s+(\w+).*?\{%[-+]?\s*endmacro\s*[-+]?%\}", re.S)


def find_project(path: Path) -> Project | None:
    for folder in path.absolute().parents:
        settings = folder / "dbt_project.yml"
        if settings.is_file():
            return _project(folder, settings.stat().st_mtime_ns)
    return None


def forget_projects() -> None:
    """For a process that lives while the user edits macros or YAML."""
    _project.cache_clear()


@lru_cache(maxsize=16)
def _project(root: Path, modified: int) -> Project:
    return Project(root)


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._settings = _read_yaml(root / "dbt_project.yml")
        self.name = str(self._settings.get("name"))
        declared = _mapping(self._settings.get("vars"))
        self.variables = {**declared, **_mapping(declared.get(self.name))}
        self._manifest_path = root / str(self._settings.get("target-path", "target")) / "manifest.json"
        self._packages = root / str(self._settings.get("packages-install-path", "dbt_packages"))
        listed = self._settings.get("macro-paths")
        self._macro_folders = [
            root / str(name) for name in (listed if isinstance(listed, list) else ["macros"])
        ]
        homes = (os.environ.get("DBT_PROFILES_DIR", root), root, Path.home() / ".dbt")
        self._profiles = [Path(home, "profiles.yml") for home in homes]

    @cached_property
    def adapter(self) -> str | None:
        for file in filter(Path.is_file, self._profiles):
            profile = _mapping(_read_yaml(file).get(str(self._settings.get("profile"))))
            outputs = _mapping(profile.get("outputs"))
            if output := outputs.get(str(profile.get("target"))) or next(iter(outputs.values()), None):
                return _mapping(output).get("type")
        return _mapping(self._manifest.get("metadata")).get("adapter_type")

    @property
    def dialect(self) -> str | None:
        try:
            return dialect_named(str(self.adapter))
        except PitlintError:
            return None

    @property
    def inputs(self) -> list[Path]:
        """The files and folders whose change may change how a model is read."""
        return [*self._profiles, self._manifest_path, self._packages, *self._macro_folders]

    def macro(self, package: str, name: str) -> str | None:
        """The text that defines a macro of the project or of an installed package."""
        return self._macros.get((package or self.name, name))

    def compiled(self, path: Path, text: str) -> str | None:
        """The SQL that dbt made of a model, unless the model, a macro or a setting has changed since."""
        node = self._nodes.get(path.resolve())
        if not node or str(node.get("raw_code")).split() != text.split():
            return None
        written = self._manifest_path.stat().st_mtime_ns
        sources = (self.root / "dbt_project.yml", *self._macro_files())
        is_stale = any(file.stat().st_mtime_ns > written for file in sources)
        return None if is_stale else node.get("compiled_code")

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        try:
            return _mapping(json.loads(self._manifest_path.read_bytes()))
        except (OSError, ValueError):
            return {}

    @cached_property
    def _nodes(self) -> dict[Path, dict[str, Any]]:
        nodes = map(_mapping, _mapping(self._manifest.get("nodes")).values())
        return {
            (self.root / str(node.get("original_file_path"))).resolve(): node
            for node in nodes
            if node.get("package_name") == self.name
        }

    @cached_property
    def _macros(self) -> dict[tuple[str, str], str]:
        installed = self._packages
        files = [(file.relative_to(installed).parts[0], file) for file in installed.glob("*/macros/**/*.sql")]
        files += [(self.name, file) for file in self._macro_files()]
        return {
            (package, macro[1]): macro[0]
            for package, file in files
            for macro in _MACRO.finditer(read_text(file).text)
        }

    def _macro_files(self) -> list[Path]:
        return sorted(file for folder in self._macro_folders for file in folder.rglob("*.sql"))


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _read_yaml(path: Path) -> dict[str, Any]:
    import yaml

    try:
        return _mapping(yaml.safe_load(read_text(path).text))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The error's own text quotes the line, which in a profile may hold a password.
        mark = getattr(error, "problem_mark", None)
        raise PitlintError(
            f"{path} is not valid YAML{f' on line {mark.line + 1}' if mark else ''}."
        ) from error
