"""The registry: one reader for each test runner, and one parser for each language's traces."""

from bot.logs.cause import TraceParser
from bot.logs.reader import Reader
from bot.logs.runners.ant import Ant
from bot.logs.runners.ava import Ava
from bot.logs.runners.cargo import Cargo
from bot.logs.runners.catch2 import Catch2
from bot.logs.runners.ctest import CTest
from bot.logs.runners.cucumber import Cucumber
from bot.logs.runners.dotnet import Dotnet
from bot.logs.runners.exunit import ExUnit
from bot.logs.runners.ginkgo import Ginkgo
from bot.logs.runners.go_json import GoJson
from bot.logs.runners.gotest import GoTest
from bot.logs.runners.gradle import Gradle
from bot.logs.runners.gtest import GoogleTest
from bot.logs.runners.jasmine import Jasmine
from bot.logs.runners.javac import Javac
from bot.logs.runners.jest import Jest
from bot.logs.runners.junit_console import JUnitConsole
from bot.logs.runners.karma import Karma
from bot.logs.runners.maven import Maven
from bot.logs.runners.minitest import Minitest
from bot.logs.runners.mocha import Mocha
from bot.logs.runners.mozlog import Mozlog
from bot.logs.runners.nextest import Nextest
from bot.logs.runners.node_test import NodeTest
from bot.logs.runners.pest import Pest
from bot.logs.runners.phpunit import PhpUnit
from bot.logs.runners.playwright import Playwright
from bot.logs.runners.prove import Prove
from bot.logs.runners.pytest import Pytest
from bot.logs.runners.rspec import RSpec
from bot.logs.runners.rustc import Rustc
from bot.logs.runners.sbt import Sbt
from bot.logs.runners.scalatest import ScalaTest
from bot.logs.runners.surefire import Surefire
from bot.logs.runners.tap import Tap
from bot.logs.runners.unittest import Unittest
from bot.logs.runners.vitest import Vitest
from bot.logs.runners.xctest import XCTest
from bot.logs.traces.dotnet import dotnet_trace
from bot.logs.traces.go import go_trace
from bot.logs.traces.javascript import javascript_trace
from bot.logs.traces.jvm import jvm_trace
from bot.logs.traces.php import php_trace
from bot.logs.traces.pytest import pytest_trace
from bot.logs.traces.python import python_trace
from bot.logs.traces.ruby import ruby_trace
from bot.logs.traces.rust import rust_trace

READERS: tuple[type[Reader], ...] = (
    Pytest,
    GoTest,
    GoJson,
    Ginkgo,
    Cargo,
    Nextest,
    Rustc,
    Surefire,
    Maven,
    Gradle,
    Ant,
    JUnitConsole,
    Javac,
    ScalaTest,
    Sbt,
    GoogleTest,
    CTest,
    Catch2,
    XCTest,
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
    Mozlog,
    NodeTest,
    Pest,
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
    go_trace,
    jvm_trace,
    rust_trace,
    pytest_trace,
    javascript_trace,
    ruby_trace,
    php_trace,
    dotnet_trace,
    # Keep one on each line.
)
