"""Reads whatever a user may hand over: a log, a run's zip or a JUnit report."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

from bot.logs.engine import read_log
from bot.logs.limits import MIB
from bot.logs.model import Reading


def read_file(stream: BinaryIO, on_progress: Callable[[int], None] | None = None) -> Reading:
    """`on_progress` is told how many bytes of the stream have been read so far."""

    def chunks() -> Iterator[bytes]:
        done = 0
        while chunk := stream.read(MIB):
            done += len(chunk)
            if on_progress:
                on_progress(done)
            yield chunk

    return read_log(chunks())
