"""What the routes share."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from bot.store import Store
from bot.workflows.context import Clock
from bot.workflows.metrics import Metrics
from handlers.config import Config
from handlers.service import Service


@dataclass
class Site:
    config: Config
    store: Store
    session: aiohttp.ClientSession
    metrics: Metrics
    now: Clock
    start_service: Callable[[Config], AbstractAsyncContextManager[Service]]
    resources: AsyncExitStack
    service: Service | None = None  # None until the app has credentials
    port: int = 0

    async def connect(self, config: Config) -> None:
        """Starts the bot with the app's credentials, which may come while the server is running."""
        self.service = await self.resources.enter_async_context(self.start_service(config))
        self.config = config


SITE = web.AppKey("site", Site)
