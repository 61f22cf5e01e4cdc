"""The `ktesn` command. Each command is a module with `add_arguments(parser)` and `run(args)`."""

import argparse
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

import ktesn
from ktesn.cli.text import printable, with_flags
from ktesn.cli.wildcards import expand_wildcards
from ktesn.io.errors import SkippedRecords
from ktesn.pairsum import instruction_set

# Listed here so that only the module of the command in use is imported.
COMMANDS = {
    "gram": "compute a Gram matrix",
    "train": "train a model that tunes itself",
    "evaluate": "cross-validate a model",
    "predict": "apply a model to trees",
    "explain": "show which subtrees decided a prediction",
    "nearest": "find the most similar trees",
    "explore": "show the clusters, copies and outliers among trees",
    "copies": "find copied code, and show it side by side",
    "info": "describe a file of trees",
    "convert": "write trees in another format",
    "demo": "compare, classify and explore the functions of Python's own library",
}
ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {printable(message)} (see --help)\n")


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser("ktesn", description=ktesn.__doc__, allow_abbrev=False)
    version = f"ktesn {ktesn.__version__} ({instruction_set()})"
    parser.add_argument("--version", action="version", version=version)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, allow_abbrev=False)
        if name in words[:1]:
            module = import_module(f"ktesn.cli.{name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run, command_line=words)
            module.add_arguments(command)
    return parser


def _show_warning(message: Any, *_: Any, in_full: bool = False, **__: Any) -> None:
    if in_full and isinstance(message, SkippedRecords):
        message = "\n  ".join([str(message).partition("\n")[0], *message.records])
    lines = map(printable, with_flags(str(message)).split("\n"))
    print("ktesn: warning:", "\n".join(lines), file=sys.stderr)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(with_flags(str(error)).split("\n")) or type(error).__name__


@contextmanager
def _clean_exit_on_signals() -> Iterator[None]:
    """On a signal that would end the process at once, first delete any unfinished output."""
    caught: list[int] = []

    def unwind(number: int, _: Any) -> None:
        caught.append(number)
        raise SystemExit(128 + number)

    is_main_thread = threading.current_thread() is threading.main_thread()
    allowed = ENDING_SIGNALS if is_main_thread else []  # only that thread may set a handler
    numbers = [number for number in allowed if signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, unwind)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0])


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # the locale may lack a label's letters
    try:
        with warnings.catch_warnings(), _clean_exit_on_signals():
            args = _parser(words).parse_args(words)
            warnings.showwarning = partial(_show_warning, in_full=vars(args).get("list_bad", False))
            expand_wildcards(args)
            args.run(args)
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError, ImportError, OverflowError) as error:
        print("ktesn: error:", printable(_describe(error)), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
