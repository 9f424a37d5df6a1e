"""Declarations under `meta: {pitlint: ...}` in a dbt project."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pitlint.config.layers import layer, overlay
from pitlint.config.model import Table
from pitlint.config.project import shown
from pitlint.config.validation import Settings, checked
from pitlint.errors import PitlintError
from pitlint.files import read_text

DBT_PROJECT = "dbt_project.yml"
_FOLDERS = {"model-paths": "models", "seed-paths": "seeds", "snapshot-paths": "snapshots"}
_MODEL_KEYS = ("samples", "dialect", "bound", "vars", "select", "ignore")
_SNAPSHOT_TAG = re.compile(r"\{%-?\s*(?:end)?snapshot\b\s*(\w*)\s*-?%\}")
_MENTION = re.compile(r"""pitlint['"]\s*:|^\s*pitlint\s*:|[{,]\s*pitlint\s*:""", re.MULTILINE)


class DbtMeta(NamedTuple):
    tables: Settings
    """What every query in the project may rely on."""
    models: dict[str, Settings]
    """What holds while one model is linted."""

    def settings_for(self, path: Path) -> Settings:
        return overlay({"tables": self.tables}, self.models.get(path.stem, {}))


class _Declaration(NamedTuple):
    name: str
    meta: Any
    origin: str
    schema: str = ""


def read_dbt_meta(root: Path) -> DbtMeta:
    declarations = [found for file in _files(root) for found in _declarations(file)]
    schemas: dict[str, set[str]] = {}
    for declaration in declarations:
        schemas.setdefault(declaration.name, set()).add(declaration.schema)
    result = DbtMeta({}, {})
    for name, meta, origin, schema in declarations:
        key = f"{name}.meta.pitlint"
        own = {k: meta.pop(k) for k in _MODEL_KEYS if k in meta} if isinstance(meta, dict) else {}
        if own:
            result.models[name] = overlay(result.models.get(name, {}), layer(own, origin, root, key))
        if table := checked(meta, Table, origin, key):
            # A bare name matches whichever schema dbt builds in, so qualify only to tell two apart.
            full = f"{schema}.{name}" if schema and len(schemas[name]) > 1 else name
            declared = layer({"tables": {full: table}}, origin, root)["tables"]
            result.tables[full] = overlay(result.tables.get(full, {}), declared[full])
    return result


def _files(root: Path) -> Iterator[Path]:
    text = read_text(root / DBT_PROJECT).text
    if _MENTION.search(text):
        raise PitlintError(
            f"{shown(root / DBT_PROJECT)}: pitlint reads `meta` from property files and config(). "
            "For a whole folder, use [[overrides]] in pitlint.toml."
        )
    project = _yaml(text, root / DBT_PROJECT)
    for key, default in _FOLDERS.items():
        for folder in project.get(key) or [default]:
            files = (root / str(folder)).rglob("*.*")
            yield from sorted(f for f in files if f.suffix in (".yml", ".yaml", ".sql") and f.is_file())


def _declarations(file: Path) -> Iterator[_Declaration]:
    # Most files of a large project declare nothing, and are not worth decoding.
    if b"pitlint" not in file.read_bytes() or not _MENTION.search(text := read_text(file).text):
        return
    if file.suffix == ".sql":
        name = next(filter(None, _SNAPSHOT_TAG.findall(text)), file.stem)
        yield from (_Declaration(name, meta, shown(file)) for meta in _config_call_metas(text, file))
        return
    document = _yaml(text, file)
    groups: list[tuple[Settings, list[Settings]]] = [
        *(({}, _listed(document, kind)) for kind in ("models", "seeds", "snapshots")),
        *((source, _listed(source, "tables")) for source in _listed(document, "sources")),
    ]
    for source, nodes in groups:
        for node in nodes:
            # SQL that dbt compiled spells a source by its identifier.
            for name in dict.fromkeys(filter(None, (node.get("name"), node.get("identifier")))):
                for meta in (*_metas(source), *_node_metas(node)):
                    yield _Declaration(str(name), meta, shown(file), source.get("name", ""))


def _node_metas(node: Settings) -> Iterator[Any]:
    yield from _metas(node)
    for column in _listed(node, "columns"):
        for meta in _metas(column):
            is_late = isinstance(meta, dict) and "known_at" in meta
            yield {**meta, "known_at": {column.get("name"): meta["known_at"]}} if is_late else meta


def _metas(node: Settings) -> Iterator[Any]:
    """dbt takes `meta` beside `config` and, since 1.10, prefers it inside."""
    for holder in (node, node.get("config")):
        meta = holder.get("meta") if isinstance(holder, dict) else None
        if isinstance(meta, dict) and "pitlint" in meta:
            yield dict(meta["pitlint"]) if isinstance(meta["pitlint"], dict) else meta["pitlint"]


def _config_call_metas(text: str, file: Path) -> list[Any]:
    from jinja2 import Environment, TemplateSyntaxError, nodes

    environment = Environment(extensions=["jinja2.ext.do", "jinja2.ext.loopcontrols"])
    try:
        tree = environment.parse(_SNAPSHOT_TAG.sub("", text))
        pairs = (pair for pair in tree.find_all(nodes.Pair) if getattr(pair.key, "value", "") == "pitlint")
        return [pair.value.as_const() for pair in pairs]
    except (TemplateSyntaxError, nodes.Impossible) as error:
        raise PitlintError(f"{shown(file)}: write `meta.pitlint` in config() as plain values.") from error


def _listed(node: Settings, key: str) -> list[Settings]:
    items = node.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _yaml(text: str, file: Path) -> Settings:
    import yaml

    try:
        document = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise PitlintError(f"{shown(file)} is not valid YAML: {' '.join(str(error).split())}") from error
    return document if isinstance(document, dict) else {}
