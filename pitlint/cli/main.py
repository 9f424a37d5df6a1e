"""The `pitlint` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module

from pitlint import __version__
from pitlint.errors import PitlintError

COMMANDS = {
    "lint": "Report leaks in feature SQL and training code. Needs no data.",
    "fix": "Rewrite leaky SQL so that each window follows its sample.",
    "generate": "Turn a feature spec into point-in-time SQL.",
    "build": "Run a query or a feature spec and write the table.",
    "verify": "Prove leaks by rerunning a query on the data as it stood at sample times.",
    "audit": "Check a built table for the seven sources of leakage.",
    "init": "Write a commented config from the SQL and data at hand.",
    "explain": "Show a rule's page, or list the rules.",
    "demo": "Run the whole story on bundled data.",
    "lsp": "Serve diagnostics, fixes and windows to an editor.",
}


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    parser = argparse.ArgumentParser(prog="pitlint", description="Stop a model from training on the future.")
    parser.add_argument("--version", action="version", version=f"pitlint {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        # Loading only the chosen command keeps start-up short.
        if words[:1] == [name]:
            module = import_module(f"pitlint.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        status: int = arguments.run(arguments)
    except PitlintError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return status
