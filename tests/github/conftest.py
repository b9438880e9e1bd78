from tests.github.connected import *  # noqa: F403
