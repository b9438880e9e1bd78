"""pytest, with xdist, rerunfailures and subtests."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from bot.logs.reader import Cause, Failure, Hit, Line, Reader, on
from bot.logs.report import Report
from bot.logs.traces.pytest import any_pytest_trace
from bot.logs.traces.python import split_error

_NODE = r"[^\s:]+\.\w+::[^\s\[]+(?:\[.*?\])?"
_SECTION_END = re.compile(r"_+ [^_ ].* _+$|_{3,} .+ _{3,}$|=+ .+ =+$|!{3,} |(?:FAILED|ERROR) \S+::")
_CAPTURED = re.compile(r"-+ (?:Captured |generated |coverage).* -+$")
_TITLE = re.compile(r"(?:ERROR (?:at (?P<phase>\w+) of|(?P<collecting>collecting)) )?(?P<name>.+)")
_COUNT = re.compile(r"(\d{1,9}) (?:failed|errors?)\b")


@dataclass(frozen=True, slots=True)
class _Mention:
    """One printing of a failure: a section under a short title, or a line with the full id."""

    name: str
    phase: str
    lines: Sequence[Line]
    cause: Cause


class Pytest(Reader):
    name = "pytest"

    def __init__(self, report: Report) -> None:
        super().__init__(report)
        self._reset()

    def _reset(self) -> None:
        self._heading = ""
        self._complete = True
        self._sections: list[_Mention] = []
        self._outcomes: dict[str, _Mention] = {}

    @on(r"^=+ test session starts =+$")
    def session(self, hit: Hit) -> None:
        self.finish()
        self.report.began()

    @on(r"^=+ (FAILURES|ERRORS|PASSES|XFAILURES|short test summary info) =+$")
    def heading(self, hit: Hit) -> None:
        self._heading = hit[1]

    @on(r"^_+ ([^_ ].*|_[^ ].*) _+$")
    def section(self, hit: Hit) -> None:
        title = _TITLE.match(hit[1])
        if not title or self._heading in ("PASSES", "XFAILURES"):
            return
        lines = hit.until(_SECTION_END, 3000)
        lines = list(takewhile(lambda line: not _CAPTURED.match(line.text), lines))
        cause = any_pytest_trace(lines[1:])
        if cause or self._heading:
            self._sections.append(
                _Mention(title["name"], title["phase"] or "", lines, cause or Cause())
            )
            self.report.expect(len(self._sections))

    @on(rf"^(?:FAILED|ERROR) (?P<id>{_NODE})(?: - (?P<error>.*))?$")
    def summary(self, hit: Hit) -> None:
        error_type, message = split_error(hit["error"])
        self._outcomes[hit["id"]] = _Mention(hit["id"], "", [hit.line], Cause(message, error_type))
        self.report.expect(len(self._outcomes))

    @on(r"^!+ (?:stopping after|Interrupted|KeyboardInterrupt|xdist.*Interrupted)")
    def interrupted(self, hit: Hit) -> None:
        self._complete = False

    @on(r"^(?:=+ )?(\d+ [a-z ]+(?:, \d+ [a-z ]+)*|no tests ran) in [\d.]+(?:s| seconds)\b")
    def totals(self, hit: Hit) -> None:
        complete = self._complete
        self.finish()
        self.report.ended(sum(map(int, _COUNT.findall(hit[1]))), complete=complete)

    def finish(self) -> None:
        for section in self._sections:
            ids = (
                i for i in self._outcomes if i.partition("::")[2].replace("::", ".") == section.name
            )
            test = next(ids, section.name)
            self._outcomes.pop(test, None)
            self.report.failed(test, section.lines, section.cause, part=section.phase)
        for outcome in self._outcomes.values():
            self.report.failed(outcome.name, outcome.lines, outcome.cause)
        self._reset()

    @staticmethod
    def command(failure: Failure) -> list[str] | None:
        return ["pytest", failure.test] if failure.test and "::" in failure.test else None
