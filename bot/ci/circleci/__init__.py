"""CircleCI."""

from bot.ci.circleci.api import CircleCIServer
from bot.ci.circleci.provider import CircleCI

__all__ = ["CircleCI", "CircleCIServer"]
