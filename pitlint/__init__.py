"""A sample's features depend only on what was known at that sample's time.

Each name loads on first use, so that linting never pays for DuckDB or XGBoost.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pitlint.version import __version__ as __version__

if TYPE_CHECKING:
    from pitlint.api.audit import audit as audit
    from pitlint.api.build import build as build
    from pitlint.api.fix import fix as fix
    from pitlint.api.generate import generate as generate
    from pitlint.api.init import init as init
    from pitlint.api.lint import lint as lint
    from pitlint.api.verify import verify as verify
    from pitlint.catalogue import explain as explain
    from pitlint.config import Config as Config
    from pitlint.demos import demo as demo
    from pitlint.errors import PitlintError as PitlintError
    from pitlint.findings import Finding as Finding
    from pitlint.findings import Report as Report
    from pitlint.remedies import PastTargetEncoder as PastTargetEncoder
    from pitlint.remedies import TimeSplit as TimeSplit
else:
    _HOMES = {
        "audit": "api.audit",
        "build": "api.build",
        "fix": "api.fix",
        "generate": "api.generate",
        "init": "api.init",
        "lint": "api.lint",
        "verify": "api.verify",
        "explain": "catalogue",
        "Config": "config",
        "demo": "demos",
        "PitlintError": "errors",
        "Finding": "findings",
        "Report": "findings",
        "PastTargetEncoder": "remedies",
        "TimeSplit": "remedies",
    }
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'pitlint' has no attribute {name!r}")
        return getattr(import_module(f"pitlint.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
