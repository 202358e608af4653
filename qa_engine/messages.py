"""Small helpers for messages."""

import sys
from collections.abc import Sequence


def few(names: Sequence[str], shown: int = 3) -> str:
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more


def printable(text: str) -> str:
    """A file name must not move the cursor or colour the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def announce(message: str) -> None:
    print(f"poolqa: {message}", file=sys.stderr, flush=True)
