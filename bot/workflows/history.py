"""Learns a repository's recent Actions history."""

from bot.workflows.context import Repo
from bot.workflows.tasks import Task


async def backfill(repo: Repo, task: Task) -> None:
    pass
