"""Jenkins."""

from bot.ci.jenkins.api import JenkinsServer
from bot.ci.jenkins.provider import Jenkins

__all__ = ["Jenkins", "JenkinsServer"]
