"""What a person can ask of flakebot in a comment."""

from dataclasses import dataclass
from enum import StrEnum


class Verb(StrEnum):
    RETEST = "retest"
    LINK = "link"
    UNLINK = "unlink"
    FILE = "file"
    MUTE = "mute"
    UNMUTE = "unmute"
    RENEW = "renew"
    HELP = "help"
    HINT = "hint"  # the answer to a mistyped command


@dataclass(frozen=True, slots=True)
class Order:
    verb: Verb
    argument: str = ""  # picks jobs or a failure; for a hint, the command that was meant
    issue: int | None = None
