"""What a worker process does on its own: starts chores, takes over from the dead, and tidies up."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from cachetools import TTLCache

from bot.workflows.context import Bot, real_time
from bot.workflows.engine import Engine
from bot.workflows.tasks import Lane, Task

log = logging.getLogger(__name__)

KEEP_JOBS = timedelta(days=90)
KEEP_DONE_TASKS = timedelta(hours=2)
KEEP_FAILED_TASKS = timedelta(days=14)
EXPIRE_EVERY = 900  # seconds


class Worker:
    def __init__(self, bot: Bot, engine: Engine) -> None:
        self._bot = bot
        self._engine = engine
        self._loops: list[asyncio.Task[None]] = []
        self._healthy_since: float | None = None
        self._asked: TTLCache[str, bool] = TTLCache(maxsize=8, ttl=EXPIRE_EVERY)

    async def start(self) -> None:
        """Announces itself first, so that all it does can be taken over."""
        await self._bot.store.upkeep.beat(self._engine.id, real_time())
        await self._engine.start(work=True)
        await self._engine.enqueue(Task("recover_deliveries", Lane.EVENTS, self._engine.id))
        self._loops = [
            asyncio.create_task(_forever(step)) for step in (self._start_chores, self._keep_watch)
        ]

    async def stop(self, grace: int) -> None:
        chores, watch = self._loops
        chores.cancel()
        await self._engine.stop(grace)
        watch.cancel()
        await asyncio.gather(*self._loops, return_exceptions=True)
        with suppress(Exception):  # if the database is down, silence says the same a little later
            await self._bot.store.upkeep.beat(self._engine.id, None)

    async def _start_chores(self) -> None:
        bot, engine = self._bot, self._engine
        with suppress(TimeoutError):
            async with asyncio.timeout(bot.pace.poll):
                await engine.woken.wait()
        engine.woken.clear()
        for repository_id in await bot.store.chores.repositories_due(bot.now()):
            if not engine.is_tending(repository_id):
                arguments = {"repository_id": repository_id}
                await engine.enqueue(Task("tend", Lane.REPOSITORIES, str(repository_id), arguments))
        await asyncio.sleep(bot.pace.poll / 10)  # lets a burst of requests become one look

    async def _keep_watch(self) -> None:
        pace = self._bot.pace
        try:
            await self._bot.store.upkeep.beat(self._engine.id, real_time())
            await self._take_over()
            await self._every("recover_deliveries", pace.recover_every)
            await self._every("expire", EXPIRE_EVERY)
        except Exception:
            self._healthy_since = None
            raise
        await asyncio.sleep(pace.takeover / 8)

    async def _take_over(self) -> None:
        upkeep, limit = self._bot.store.upkeep, self._bot.pace.takeover
        self._healthy_since = self._healthy_since or time.monotonic()
        # After a database outage everyone has been silent, so all get time to speak first.
        can_judge = time.monotonic() - self._healthy_since > limit
        for other in await upkeep.workers():
            silent = other.seen_at and (real_time() - other.seen_at).total_seconds() > limit
            if other.id != self._engine.id and (other.seen_at is None or (silent and can_judge)):
                await self._engine.take_over(other.id)
                await upkeep.bury(other)

    async def _every(self, name: str, seconds: float) -> None:
        """The key is the same in every process, so one of them runs it."""
        key = str(int(self._bot.now().timestamp() // seconds))
        if name + key not in self._asked:
            await self._engine.enqueue(Task(name, Lane.EVENTS, key))
            self._asked[name + key] = True


async def expire(bot: Bot, engine: Engine) -> None:
    await bot.store.upkeep.expire(bot.now() - KEEP_JOBS)
    now = real_time()  # which DBOS goes by
    await engine.ledger.expire(
        done_before=now - KEEP_DONE_TASKS, failed_before=now - KEEP_FAILED_TASKS
    )


async def _forever(step: Callable[[], Awaitable[None]]) -> None:
    while True:
        try:
            await step()
        except Exception as error:
            log.warning("%s failed, and will be tried again: %r", step.__name__, error)
            await asyncio.sleep(1)
