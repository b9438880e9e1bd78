"""Whether a command ended as its test runner does when tests have failed, and nothing else has."""

import re
import shlex
from collections import deque
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import PurePath


@dataclass(frozen=True, slots=True)
class Habit:
    last_line: str
    exit_codes: Container[int] = (1,)
    needs: str | None = None  # the option without which it leaves tests out after a failure


_COUNT_OF_FAILURES = range(1, 126)
_GO = Habit(r'FAIL$|FAIL\t\S+\t[\d.]+s$|DONE .*\d+ failures? in |\{.*"Action":"fail"')
_CTEST = Habit(r'Errors while running CTest$|Use "--rerun-failed | ?\d+ FAILED TESTS?$', (1, 8))

# By the names of the log readers. The output of any other runner is never waived.
HABITS = {
    "pytest": Habit(r"(?:=+ )?(?:\d+ [a-z -]+, )*\d+ (?:subtests? )?(?:failed|error).* in [\d.]+s"),
    "unittest": Habit(r"FAILED \(.*\)$|Destroying test database for alias "),
    "go test": _GO,
    "go test -json": _GO,
    "ginkgo": Habit(r"FAIL$|Test Suite Failed$"),
    "cargo test": Habit(r"\s+`-.*`$|error: test failed, to rerun", (101,), "--no-fail-fast"),
    "nextest": Habit(r"error: test run failed$", (100,)),
    "jest": Habit(r"Ran all test suites|Time: +[\d.]+ m?s"),
    "vitest": Habit(r"\s+Duration +[\d.]+m?s"),
    "mocha": Habit(r"\s+at \S", _COUNT_OF_FAILURES),
    "jasmine": Habit(r"Finished in [\d.]+ seconds?$|Randomized with seed |Executed \d+ of", (1, 3)),
    "ava": Habit(r"\s+\d+ (?:tests? (?:failed|skipped|todo)|known failures?)$"),
    "playwright": Habit(r"\s+\d+ passed \(|\s+(?:\[.+\] › )?\S+:\d+:\d+ › |::notice title=🎭 "),
    "tap": Habit(r"# (?:duration_ms |time=|fail +\d)|1\.\.\d+$"),
    "rspec": Habit(r"rspec '?\./\S+ # |Randomized with seed \d+$"),
    "minitest": Habit(r"\d+ (?:runs|tests), \d+ assertions, |You have skipped tests\."),
    "phpunit": Habit(r"Tests: \d+, Assertions: \d+", (1, 2)),
    "pest": Habit(r"\s+Duration: [\d.]+s$", (1, 2)),
    "exunit": Habit(r"Randomized with seed \d+$|.*\d+ tests?, \d+ failures?", (2,)),
    "prove": Habit(r"Result: FAIL$"),
    "dotnet": Habit(r"Failed! +- Failed: |\s*Total time: "),
    "gtest": _CTEST,
    "ctest": _CTEST,
    "catch2": Habit(r"assertions: +\d+ \|", _COUNT_OF_FAILURES),
    "maven": Habit(r"\[ERROR\] \[Help 1\] \S+/MojoFailureException$"),
    "gradle": Habit(r"BUILD FAILED in |\d+ actionable tasks?: ", needs="--continue"),
}

_SHORT_COVERAGE = "a coverage threshold was not met"
_SKIPPED_COMMANDS = "it runs several commands, and the tests may have hidden or stopped another"
_WARNING_SIGNS = {
    _SHORT_COVERAGE: re.compile(
        r"(?i)coverage failure|required test coverage.*not reached|coverage.*threshold.*not met"
        r"|coverage.*(?:does not meet|is below the|is less than)|coverage checks have not been met"
    ),
    _SKIPPED_COMMANDS: re.compile(r"^[>$] .* && |^\[INFO\] .* \.* ?SKIPPED$", re.MULTILINE),
    "something besides the tests failed": re.compile(r"Build completed with \d+ failures"),
}
_HINTS = ("overage", " && ", " SKIPPED\n", "Build completed")  # far quicker to look for
_EPILOGUE = re.compile(
    r"error Command failed with exit code |info Visit https://yarnpkg|\s*ELIFECYCLE\s"
)
_COMPLAINT = re.compile(r"(?i)error|fail|fatal|cannot|not found|denied|would re")
_COLOUR = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_STOPS_EARLY = re.compile(r"--?(?:bail|fail-?fast|stop-on-\w+|gtest_fail_fast)\b")
_SHORT_STOPS_EARLY = {"unittest": "-f", "mocha": "-b", "minitest": "-f", "catch2": "-a"}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
_CHECKS_NOTHING = {"cd", "export", "set", "unset", "source", ".", "echo", "exit", "tee"}
_KEPT_LINES = 50
_KEPT_WIDTH = 1000


@dataclass(frozen=True, slots=True)
class _Line:
    text: str
    stream: int
    turn: int


class Ending:
    """Keeps the last lines of a command's output, and any warning sign from before them."""

    def __init__(self) -> None:
        self._lines: deque[_Line] = deque(maxlen=_KEPT_LINES)
        self._sign: str | None = None

    def note(self, lines: bytes, *, stream: int = 1, turn: int = 0) -> None:
        """Takes whole lines. Those of two streams in one turn came in no known order."""
        text = _COLOUR.sub("", lines.decode(errors="replace")).replace("\r\n", "\n")
        if self._sign is None and any(hint in text for hint in _HINTS):
            short = "\n".join(line[:_KEPT_WIDTH] for line in text.split("\n"))
            self._sign = next((why for why, s in _WARNING_SIGNS.items() if s.search(short)), None)
        for line in text.rstrip().rsplit("\n", _KEPT_LINES)[-_KEPT_LINES:]:
            if line.strip() and not _EPILOGUE.match(line):
                self._lines.append(_Line(line[:_KEPT_WIDTH].rstrip(), stream, turn))

    def doubt(self, command: Sequence[str], exit_code: int, runner: str | None) -> str | None:
        """Why the runner's failed tests may not be all that the exit code stands for."""
        habit = HABITS.get(runner or "")
        if runner is None or habit is None:
            return f"the gate does not know how {runner or 'this runner'} ends"
        if exit_code not in habit.exit_codes:
            return f"{runner} does not exit with {exit_code} when only tests have failed"
        commands = _commands(command)
        words = [word for each in commands for word in each]
        if len(commands) > 1:
            return _SKIPPED_COMMANDS
        if habit.needs and habit.needs not in words:
            return f"without {habit.needs}, {runner} leaves out tests after a failure"
        for word in words:
            if _STOPS_EARLY.match(word) or word == _SHORT_STOPS_EARLY.get(runner):
                return f"with {word}, {runner} leaves out tests after a failure"
        if self._sign is None and not self._ends_with(habit.last_line):
            return f"something else printed after {runner}, and may have failed too"
        return self._sign

    def _ends_with(self, pattern: str) -> bool:
        finals = {line.stream: line for line in self._lines}.values()
        last = next((line for line in finals if re.match(pattern, line.text)), None)
        return last is not None and not any(
            line.turn > last.turn or (line.turn == last.turn and _COMPLAINT.search(line.text))
            for line in self._lines
            if line.stream != last.stream
        )


def _commands(command: Sequence[str]) -> list[list[str]]:
    """The command itself or, of a shell's `-c` script, those that could fail a build."""
    flags = [n for n, word in enumerate(command[:-1]) if re.fullmatch(r"-[a-z]*c[a-z]*", word)]
    if not flags or not _SHELLS & {PurePath(word).name for word in command[: flags[0]]}:
        return [list(command)]
    script = re.sub(r"\d?>&\d|&>|\\\n", " ", command[flags[0] + 1])
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word and not word.strip(";&|\n"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # quoting that only a shell can follow
        return [line.split() for line in re.split(r"[;&|\n]+", script)]
    return [words for words in commands if words and words[0] not in _CHECKS_NOTHING]
