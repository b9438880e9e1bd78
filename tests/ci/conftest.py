import pytest

from bot.ci import providers
from tests.ci.events import Inbox
from tests.github.connected import *  # noqa: F403


@pytest.fixture
def inbox(sandbox, session, client):
    return Inbox(sandbox, client, providers(session, jenkins=None, circleci=None))
