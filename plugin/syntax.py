"""PyMOL's command line: registering commands, reading their arguments, and writing them out."""

import functools
import inspect
import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from pymol import CmdException, cmd

from qa_engine.errors import PoolqaError
from qa_engine.messages import printable
from qa_engine.work import Progress

Command = TypeVar("Command", bound=Callable[..., Any])

progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
listeners: list[Callable[[], None]] = []  # called after each command, on the thread that ran it

_PLAIN = re.compile(r"[\w./:+*~-]+( [\w./:+*~-]+)*", re.ASCII)
_QUOTABLE = re.compile(r"[^\"'()\[\]{};\\]*")


def command(*completions: Callable[[], Iterable[str]] | None) -> Callable[[Command], Command]:
    """Add a function to PyMOL, with the words that Tab offers for each of its first arguments."""

    def register(function: Command) -> Command:
        @functools.wraps(function)
        def run(*args: Any, **options: Any) -> Any:
            try:
                _check_arguments(function, args, options)
                return function(*args, **options)
            except PoolqaError as error:
                raise CmdException(printable(str(error)), "poolqa") from error
            finally:
                for listener in listeners:
                    listener()

        @functools.wraps(function)
        def run_typed(*args: Any, _self: Any = None, **options: Any) -> Any:
            # PyMOL's parser leaves the quotes on.
            return run(*map(_unquote, args), **{k: _unquote(v) for k, v in options.items()})

        cmd.extend(function.__name__, run_typed)
        for position, words in enumerate(completions):
            if words:
                shortcut = functools.partial(lambda words: cmd.Shortcut(list(words())), words)
                cmd.auto_arg[position][function.__name__] = [shortcut, "choice", ""]
        return cast(Command, run)

    return register


def _check_arguments(function: Callable[..., Any], args: Any, options: Any) -> None:
    try:
        inspect.signature(function).bind(*args, **options)
    except TypeError as error:
        raise PoolqaError(f"{error}; see 'help {function.__name__}'") from error


def _unquote(value: Any) -> Any:
    if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] and value[0] in "\"'":
        return value[1:-1]
    return "" if value is None else value


def command_line(name: str, args: Sequence[object], options: dict[str, object]) -> str:
    """A line of a .pml that makes this call, whatever characters its arguments hold."""
    texts = [str(value) for value in (*args, *options.values())]
    keys = [""] * len(args) + [f"{key}=" for key in options]
    if all(_QUOTABLE.fullmatch(text) and text.isprintable() for text in texts):
        words = [text if _PLAIN.fullmatch(text) else f'"{text}"' for text in texts]
        return f"{name} {', '.join(map(str.__add__, keys, words))}".strip()
    # PyMOL has no way to escape the rest, so they go in a line of Python, with nothing in its
    # strings that PyMOL's own splitting at semicolons could trip over.
    words = ['"' + "".join(map(_escaped, text)) + '"' for text in texts]
    return f"/poolqa.{name}({', '.join(map(str.__add__, keys, words))})"


def _escaped(char: str) -> str:
    if char.isascii() and char.isprintable() and _QUOTABLE.fullmatch(char):
        return char
    return f"\\x{ord(char):02x}" if ord(char) < 256 else f"\\U{ord(char):08x}"


def as_number(value: object, name: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = float("nan")
    if number != number or abs(number) == float("inf"):
        raise PoolqaError(f"{name} must be a number, not {value!r}")
    return number


def as_flag(value: object, name: str) -> bool:
    text = str(value).strip().lower()
    if text not in ("1", "on", "true", "yes", "0", "off", "false", "no", ""):
        raise PoolqaError(f"{name} must be 1 or 0, not {value!r}")
    return text in ("1", "on", "true", "yes")


def as_texts(value: object) -> list[str]:
    """Several values are a list in Python, and parted by | on the command line."""
    parts = value if isinstance(value, list | tuple) else str(value or "").split("|")
    return [text for part in parts if (text := str(part).strip())]


def say(message: str) -> None:
    for line in message.splitlines():
        print(f" {line}")
