"""The rules that the source defines, wherever they stand."""

import re
from importlib import import_module
from pathlib import Path

import pitlint
from pitlint.findings import Rule


def defined_rules(package=""):
    root = Path(pitlint.__file__).parent
    files = [file for file in (root / package).rglob("*.py") if re.search(r"Rule\(\s*.PIT", file.read_text())]
    modules = [import_module(".".join(file.relative_to(root.parent).with_suffix("").parts)) for file in files]
    found = {value for module in modules for value in vars(module).values() if isinstance(value, Rule)}
    return sorted(found, key=lambda rule: rule.code)
