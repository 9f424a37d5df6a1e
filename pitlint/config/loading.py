"""Finding the config that applies to a file."""

import tomllib
from pathlib import Path

import msgspec

from pitlint.config.model import Config
from pitlint.config.options import Options
from pitlint.files import read_text


def resolve_config(path: Path | None, options: Options, text: str = "") -> Config:
    """The settings for one file (None: the working folder).

    `options` beat a `-- pitlint:` comment in `text`, which beats the config file.
    """
    given = options.get("config")
    if isinstance(given, Config):
        data = msgspec.to_builtins(given)
    elif isinstance(given, dict):
        data = msgspec.to_builtins(given)
    else:
        start = (path or Path("stdin")).resolve()
        found = (folder / "pitlint.toml" for folder in start.parents)
        file = Path(str(given)) if given else next((f for f in found if f.is_file()), None)
        data = tomllib.loads(read_text(file).text) if file else {}
        for table in [data.get("samples", {}), *data.get("tables", {}).values()]:
            if file and "path" in table:
                table["path"] = str(file.resolve().parent / table["path"])
    samples = data.setdefault("samples", {})
    for option, value in options.items():
        if value and option in ("samples", "time", "cutoff", "offset", "label"):
            samples["table" if option == "samples" else option] = value
    data["dialect"] = options.get("dialect") or data.get("dialect")
    data["vars"] = {**data.get("vars", {}), **(options.get("vars") or {})}
    return msgspec.convert(data, Config)
