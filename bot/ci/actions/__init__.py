"""GitHub Actions."""

from bot.ci.actions.provider import Actions
from bot.ci.actions.translation import job_from, run_from

__all__ = ["Actions", "job_from", "run_from"]
