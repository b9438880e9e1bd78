"""Job patterns. Only `*` and `?` are special, since job names are full of brackets."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(
        fnmatchcase(name.casefold(), pattern.casefold().replace("[", "[[]")) for pattern in patterns
    )


def picks(pattern: str, name: str) -> bool:
    """Whether a pattern typed in a command means this name: any part of it will do."""
    return matches_any(name, [f"*{pattern}*"])
