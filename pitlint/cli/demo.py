"""`pitlint demo`."""

import argparse
from functools import partial


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        metavar="FOLDER",
        help="a new or empty folder for the project (default: pitlint-demo, numbered if that is taken)",
    )
    parser.add_argument(
        "--seven-leaks",
        action="store_true",
        help="instead, audit generated loans with each source of leakage planted",
    )


def run(arguments: argparse.Namespace) -> int:
    from pitlint.demos import demo

    demo(arguments.folder, seven_leaks=arguments.seven_leaks, show=partial(print, flush=True))
    return 0
