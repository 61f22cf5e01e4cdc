"""Two helps: --help lists the flags that most users need, and --help-all lists every flag."""

import argparse


def add_help_all(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--help-all", action="help", help="also list the rarer flags")


def wants_all(parser: argparse.ArgumentParser) -> bool:
    return "--help-all" in parser.get_default("command_line")


def only_if(shown: bool, help: str) -> str:
    """The help of a flag that is listed only if `shown`. It works either way."""
    return help if shown else argparse.SUPPRESS
