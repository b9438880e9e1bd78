"""Bytes in, failures out."""

from bot.logs.model import Failure, Frame, Kind, Reading

__all__ = ["Failure", "Frame", "Kind", "Reading"]
