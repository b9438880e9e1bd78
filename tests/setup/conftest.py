from tests.setup.machine import folder, sandbox  # noqa: F401
