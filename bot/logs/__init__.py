"""Bytes in, failures out."""

from bot.logs.engine import LogReader, command_for, read_excerpt, read_log
from bot.logs.files import read_file
from bot.logs.model import Failure, Frame, Kind, Reading
from bot.logs.notes import with_notes

__all__ = [
    "Failure",
    "Frame",
    "Kind",
    "LogReader",
    "Reading",
    "command_for",
    "read_excerpt",
    "read_file",
    "read_log",
    "with_notes",
]
