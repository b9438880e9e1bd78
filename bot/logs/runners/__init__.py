"""The registry: one reader for each test runner, and one parser for each language's traces."""

from bot.logs.cause import TraceParser
from bot.logs.reader import Reader
from bot.logs.runners.ava import Ava
from bot.logs.runners.cucumber import Cucumber
from bot.logs.runners.dotnet import Dotnet
from bot.logs.runners.exunit import ExUnit
from bot.logs.runners.jasmine import Jasmine
from bot.logs.runners.jest import Jest
from bot.logs.runners.karma import Karma
from bot.logs.runners.minitest import Minitest
from bot.logs.runners.mocha import Mocha
from bot.logs.runners.node_test import NodeTest
from bot.logs.runners.phpunit import PhpUnit
from bot.logs.runners.playwright import Playwright
from bot.logs.runners.prove import Prove
from bot.logs.runners.pytest import Pytest
from bot.logs.runners.rspec import RSpec
from bot.logs.runners.tap import Tap
from bot.logs.runners.unittest import Unittest
from bot.logs.runners.vitest import Vitest
from bot.logs.traces.dotnet import dotnet_trace
from bot.logs.traces.javascript import javascript_trace
from bot.logs.traces.php import php_trace
from bot.logs.traces.pytest import pytest_trace
from bot.logs.traces.python import python_trace
from bot.logs.traces.ruby import ruby_trace

READERS: tuple[type[Reader], ...] = (
    Pytest,
    Unittest,
    Ava,
    Cucumber,
    Dotnet,
    ExUnit,
    Jasmine,
    Jest,
    Karma,
    Minitest,
    Mocha,
    NodeTest,
    PhpUnit,
    Playwright,
    Prove,
    RSpec,
    Tap,
    Vitest,
    # Keep one on each line.
)

# Tried on a failed step that no reader explains, and on a trace pasted alone.
TRACE_PARSERS: tuple[TraceParser, ...] = (
    python_trace,
    pytest_trace,
    javascript_trace,
    ruby_trace,
    php_trace,
    dotnet_trace,
    # Keep one on each line.
)
