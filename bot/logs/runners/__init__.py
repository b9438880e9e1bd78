"""The registry: one reader for each test runner, and one parser for each language's traces."""

from bot.logs.cause import TraceParser
from bot.logs.reader import Reader
from bot.logs.runners.pytest import Pytest
from bot.logs.runners.unittest import Unittest
from bot.logs.traces.pytest import pytest_trace
from bot.logs.traces.python import python_trace

READERS: tuple[type[Reader], ...] = (
    Pytest,
    Unittest,
    # Keep one on each line.
)

# Tried on a failed step that no reader explains, and on a trace pasted alone.
TRACE_PARSERS: tuple[TraceParser, ...] = (
    python_trace,
    pytest_trace,
    # Keep one on each line.
)
