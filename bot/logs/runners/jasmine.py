"""Jasmine's console reporter, also in Protractor."""

import re

from bot.logs.passages import block, first_text, following
from bot.logs.reader import Failure, Hit, Kind, Reader, on
from bot.logs.traces.javascript import javascript_error, name_pattern

_END = re.compile(r"\d+\) |Pending:|\d+ specs?, |Suite error: ")
_LABEL = re.compile(r" *(?:Message|Stack|Stacktrace):$")


class Jasmine(Reader):
    name = "jasmine"

    @on(r"^ *\d+\) (?P<test>.+)$", r"^Suite error: (?P<test>)")
    def failure(self, hit: Hit) -> None:
        if first_text(hit.after(1)) != "Message:":
            return
        lines = block(following(hit), _END)
        body = [line for line in lines[1:] if not _LABEL.match(line.text)]
        cause = javascript_error(body)
        kind = Kind.TEST if hit["test"] else Kind.CRASH
        self.report.failed(hit["test"] or None, lines, cause, kind=kind, part=str(hit.line.number))

    @on(r"^\d+ specs?, (\d{1,9}) failures?\b")
    def totals(self, hit: Hit) -> None:
        self.report.ended(int(hit[1]))

    @staticmethod
    def command(failure: Failure) -> list[str] | None:
        return ["npx", "jasmine", f"--filter=^{name_pattern(failure.test or '')}$"]
