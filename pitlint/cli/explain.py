"""`pitlint explain`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rule", nargs="?", metavar="RULE", help="a code or a name, such as PIT001 or fixed-window"
    )


def run(arguments: argparse.Namespace) -> int:
    from pitlint.catalogue import explain

    print(explain(arguments.rule), end="")
    return 0
