"""Reading a download as it arrives, and joining the readings of a job's parts."""

import asyncio
from collections.abc import AsyncIterable, Callable, Sequence
from dataclasses import replace
from typing import Protocol

from bot.logs import LogReader, Reading

BATCH_BYTES = 2**20  # large enough that the hop to a thread costs nothing


class Reader(Protocol):
    @property
    def exhausted(self) -> bool: ...

    def feed(self, chunk: bytes) -> None: ...

    def finish(self) -> Reading: ...


async def read_stream(
    chunks: AsyncIterable[bytes], make_reader: Callable[[], Reader] = LogReader
) -> Reading:
    """Read off the event loop, one batch at a time, and stop downloading at a limit."""
    reader = await asyncio.to_thread(make_reader)
    batch = bytearray()
    async for chunk in chunks:
        batch += chunk
        if len(batch) >= BATCH_BYTES:
            await asyncio.to_thread(reader.feed, bytes(batch))
            batch.clear()
            if reader.exhausted:
                break
    await asyncio.to_thread(reader.feed, bytes(batch))
    return await asyncio.to_thread(reader.finish)


def doubting(reading: Reading, doubt: str) -> Reading:
    return replace(reading, doubt=doubt, accounted=False)


def join(parts: Sequence[Reading]) -> Reading:
    """A doubt about any part is a doubt about the whole."""
    return Reading(
        failures=tuple(dict.fromkeys(failure for part in parts for failure in part.failures)),
        recovered=tuple(dict.fromkeys(failure for part in parts for failure in part.recovered)),
        doubt=next((part.doubt for part in parts if part.doubt), None),
        accounted=bool(parts) and all(part.accounted for part in parts),
    )
