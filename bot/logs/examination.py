"""Explains one failed step. Only here are crashes, build errors and the like looked for."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.logs.cause import describe
from bot.logs.faults.crashes import Crashes
from bot.logs.faults.diagnostics import Diagnostics
from bot.logs.faults.general import Clue, Clues, best_guess, stated_error
from bot.logs.faults.infrastructure import passing_fault
from bot.logs.limits import Unreadable
from bot.logs.lines import Passage
from bot.logs.reader import Cause, Failure, Kind, Line, Place, Reader
from bot.logs.report import Report
from bot.logs.scanner import Scanner
from bot.logs.steps import Ending, Step
from bot.logs.wrappers import is_wrapper

_INTERRUPTIONS = {
    Ending.TIMED_OUT: Kind.TIMEOUT,
    Ending.CANCELLED: Kind.STEP,
    Ending.LOST: Kind.INFRASTRUCTURE,
}
_TAIL_LINES = 200
_NEXT_COMMAND = re.compile(r"\[Pipeline\] (?:sh|bat)$|\S+: commands\[\d+\]> |\+ \w")


class Examination:
    """`known` are the failures that the runners' readers found within the step."""

    def __init__(self, step: Step, known: Sequence[Failure], runners: Sequence[Reader]) -> None:
        self.doubt: str | None = None
        self._step = step
        self._known = list(known)
        self._runners = runners
        self._runs = [
            (began, ended)
            for runner in runners
            for began, ended in runner.report.runs
            if step.first <= ended <= step.last.number
        ]
        self._last_totals = max((ended for _, ended in self._runs), default=0)

    def failures(self) -> list[Failure]:
        step, output = self._step, self._step.output
        found = self._known if output is None else self._read(output)
        if step.ending in _INTERRUPTIONS:
            found = [*found, *self._interruption(found)]
        elif not found and step.ending is Ending.FAILED:
            found = [describe(Kind.STEP, [step.last], Cause(step.last.text))]
        return [replace(failure, step=step.name) for failure in found]

    def _read(self, output: Passage) -> list[Failure]:
        crashes, diagnostics, clues = self._scan(output)
        self._known = [_unwrap(failure, crashes) for failure in self._known]
        fatal = [self._with_test(crash, output) for crash in crashes if self._was_fatal(crash)]
        faults = [
            *fatal,
            *(error for error in diagnostics if not self._was_printed_by_a_test(error)),
        ]
        found = sorted([*faults, *self._known], key=lambda failure: failure.lines[0])
        if self._step.ending in _INTERRUPTIONS:
            return found
        if not any(failure.test or failure.kind is not Kind.BUILD for failure in found):
            tail = output.lines(output.last_number - _TAIL_LINES, output.last_number)
            if line := passing_fault(tail, self._step.name):
                return _ended_by(line, tail, found)
        guess = self._later_error(found, clues, output) if found else self._guess(clues, output)
        return [*found, guess] if guess else found

    def _scan(self, output: Passage) -> tuple[list[Failure], list[Failure], list[Clue]]:
        crashes, diagnostics = Crashes(Report(Crashes.name)), Diagnostics(Report(Diagnostics.name))
        clues = Clues(Report(Clues.name))
        try:
            Scanner((crashes, diagnostics, clues), output).finish()
        except Unreadable as reason:
            self.doubt = str(reason)
        return crashes.report.printings(), diagnostics.report.printings(), clues.found

    def _was_fatal(self, crash: Failure) -> bool:
        """A runner that lived to print its totals has counted the crash, unless it counted none."""
        if any(_covers(failure, crash) for failure in self._known):
            return False
        if crash.lines[0] > self._last_totals:
            return True
        return not self._known and self._step.ending is Ending.FAILED

    def _was_printed_by_a_test(self, error: Failure) -> bool:
        if any(
            _covers(failure, error) or failure.message == error.message for failure in self._known
        ):
            return True
        return any(began <= error.lines[0] <= ended for began, ended in self._runs)

    def _guess(self, clues: Sequence[Clue], output: Passage) -> Failure | None:
        after_tests = [clue for clue in clues if clue.line.number > self._last_totals]
        if self._step.ending is Ending.UNSTATED:
            return stated_error(after_tests, output)
        return (self._runs and stated_error(after_tests, output)) or best_guess(clues, output)

    def _later_error(
        self, found: Sequence[Failure], clues: Sequence[Clue], output: Passage
    ) -> Failure | None:
        """What failed in a further command of the same step, which the earlier failures did not stop."""
        explained = max(self._last_totals, *(failure.lines[1] for failure in found))
        if not any(clue.line.number > explained for clue in clues):
            return None
        rest = output.lines(explained + 1, output.last_number)
        command = next((line for line in rest if _NEXT_COMMAND.match(line.text)), None)
        if command is None:
            return None
        return stated_error([clue for clue in clues if clue.line.number > command.number], output)

    def _interruption(self, found: Sequence[Failure]) -> list[Failure]:
        step = self._step
        kind = _INTERRUPTIONS[step.ending]
        if kind is not Kind.INFRASTRUCTURE and any(f.kind is Kind.TIMEOUT for f in found):
            return []
        failure = describe(kind, [step.last], Cause(step.last.text))
        if step.output is None or kind is Kind.INFRASTRUCTURE:
            return [failure]
        last_words = step.output.lines(step.last.number - 10, step.last.number)
        failure = describe(kind, last_words or [step.last], Cause(step.last.text))
        return [self._name_test(failure, step.output.place(step.last.number))]

    def _with_test(self, crash: Failure, output: Passage) -> Failure:
        return self._name_test(
            crash, output.place(crash.lines[0], crash.excerpt.partition("\n")[0][:100])
        )

    def _name_test(self, failure: Failure, place: Place) -> Failure:
        for runner in self._runners:
            if test := runner.running(place):
                return replace(failure, test=test, runner=runner.name)
        return failure


def _covers(outer: Failure, inner: Failure) -> bool:
    """Lines that were flattened share one number, so there the text has to tell."""
    if outer.lines[0] == outer.lines[1]:
        return outer.lines[0] == inner.lines[0] and inner.message in outer.excerpt
    return outer.lines[0] <= inner.lines[0] <= outer.lines[1]


def _unwrap(failure: Failure, crashes: Sequence[Failure]) -> Failure:
    """A test that only saw its process die takes the crash in its output as its cause."""
    if failure.test and (not failure.message or is_wrapper(failure.message, failure.source_line)):
        for crash in crashes:
            if _covers(failure, crash):
                return replace(crash, test=failure.test, runner=failure.runner, lines=failure.lines)
    return failure


def _ended_by(fault: Line, tail: Sequence[Line], errors: Sequence[Failure]) -> list[Failure]:
    """Build errors from the fault onwards are its doing; earlier ones stand."""
    shown = [line for line in tail if line.number >= fault.number - 2][:20]
    failure = describe(Kind.INFRASTRUCTURE, shown, Cause(fault.text))
    return [*(error for error in errors if error.lines[1] < fault.number), failure]
