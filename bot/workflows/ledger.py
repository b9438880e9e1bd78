"""The stored tasks, as any process can see and change them without running any."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any, TypeVar

from dbos import DBOSClient, EnqueueOptions, WorkflowStatus, run_dbos_database_migrations
from sqlalchemy import URL

from bot.workflows.tasks import Lane

APPLICATION = "flakebot"
DUE = ["ENQUEUED", "PENDING"]
FAILED = ["ERROR", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]
MAX_COUNTED = 10_000
_BATCH = 500

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class FailedTask:
    id: str
    error: str


def plain_url(url: URL) -> str:
    return url.render_as_string(hide_password=False)


class Ledger:
    """Raises at once while the database is down, where DBOS itself would wait for it."""

    def __init__(self, url: URL) -> None:
        self._url = plain_url(url)
        # Threads of its own, so that no amount of other work delays the answer to a webhook.
        threads = 2 if url.drivername == "sqlite" else 4
        self._threads = ThreadPoolExecutor(threads, thread_name_prefix="ledger")
        self._client = DBOSClient(
            system_database_url=self._url,
            system_database_pool_size=threads,
            application_name=APPLICATION,
            retry_connection_errors=False,
            lazy=True,
        )

    def prepare(self, limits: Mapping[Lane, Mapping[str, Any]], poll: float) -> None:
        run_dbos_database_migrations(self._url)
        for lane, limit in limits.items():
            self._client.register_queue(lane, polling_interval_sec=poll, **limit)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        self._client.destroy()

    async def add(self, options: EnqueueOptions, task: dict[str, Any]) -> None:
        await self._call(self._client.enqueue, options, task)

    async def has(self, task_id: str) -> bool:
        return bool(await self._list(workflow_ids=[task_id]))

    async def backlog(self, lane: Lane) -> tuple[int, datetime | None]:
        """How many tasks are due, up to `MAX_COUNTED`, and when the oldest was stored."""
        tasks = await self._list(status=DUE, queue_name=str(lane), limit=MAX_COUNTED)
        oldest = min((task.created_at for task in tasks if task.created_at), default=None)
        return len(tasks), datetime.fromtimestamp(oldest / 1000, UTC) if oldest else None

    async def idle(self) -> bool:
        return not await self._list(status=[*DUE, "DELAYED"], limit=1)

    async def failed(self) -> list[FailedTask]:
        tasks = await self._list(status=FAILED, limit=MAX_COUNTED, load_output=True)
        return [
            FailedTask(task.workflow_id, str(task.error or "its process died again and again"))
            for task in tasks
        ]

    async def revive(self) -> int:
        """Runs every failed task again. Returns how many that is."""
        tasks = await self._list(status=FAILED, limit=MAX_COUNTED)
        for task in tasks:
            await self._call(
                self._client.rewind_workflow,
                task.workflow_id,
                queue_name=task.queue_name,
                queue_partition_key=task.queue_partition_key,
            )
        return len(tasks)

    async def expire(self, *, done_before: datetime, failed_before: datetime) -> None:
        await self._delete(
            status=["SUCCESS", "CANCELLED"], completed_before=done_before.isoformat()
        )
        await self._delete(status=FAILED, end_time=failed_before.isoformat())

    async def purge(self, installation_id: int) -> None:
        """All of an installation's tasks but those that are running, such as the caller."""
        statuses = ["SUCCESS", "CANCELLED", "ENQUEUED", "DELAYED", *FAILED]
        await self._delete(status=statuses, workflow_id_prefix=f"{installation_id}/")

    async def _delete(self, **which: Any) -> None:
        while tasks := await self._list(limit=_BATCH, **which):
            await self._call(self._client.delete_workflows, [task.workflow_id for task in tasks])

    async def _list(self, *, load_output: bool = False, **which: Any) -> list[WorkflowStatus]:
        listing = self._client.list_workflows
        return await self._call(listing, load_input=False, load_output=load_output, **which)

    async def _call(self, function: Callable[..., T], *arguments: Any, **named: Any) -> T:
        call = partial(function, *arguments, **named)
        return await asyncio.get_running_loop().run_in_executor(self._threads, call)
