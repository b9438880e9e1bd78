"""ScalaTest, under sbt or Maven."""

import re
from itertools import takewhile

from bot.logs.reader import Cause, Frame, Hit, Line, Place, Reader, on
from bot.logs.traces.jvm import names_throwable, thrown

_INFO = re.compile(r"^\[info\](?: |$)")
_SUITE = re.compile(r"([A-Z][\w$]*):$")
_LOCATION = re.compile(r" ?\(([\w$]+\.scala):(\d{1,9})\)$", re.MULTILINE)
_NEXT_TEST = re.compile(r"\s*- |\S|$")


class ScalaTest(Reader):
    name = "scalatest"

    @on(r"^(?:\[info\] )? *- (.+) \*\*\* FAILED \*\*\*")
    def failure(self, hit: Hit) -> None:
        self._report(hit, _qualified(hit, hit[1]))

    @on(r"^(?:\[info\] )?([\w$.]+) \*\*\* ABORTED \*\*\*")
    def aborted(self, hit: Hit) -> None:
        self._report(hit, hit[1])

    @on(r"^(?:\[info\] )?Tests: succeeded \d+, failed (\d{1,9}), canceled")
    def totals(self, hit: Hit) -> None:
        suites = (re.search(r"Suites: .* aborted (\d{1,9})", line.text) for line in hit.before(1))
        self.report.ended(int(hit[1]) + sum(int(found[1]) for found in suites if found))

    def _report(self, hit: Hit, test: str) -> None:
        below = list(takewhile(lambda x: not _NEXT_TEST.match(x.text), map(_bare, hit.after(500))))
        message = "\n".join(line.text.strip() for line in below)
        if below and names_throwable(below[0].text):
            cause = thrown(
                [x._replace(text=x.text.replace("Cause:", "Caused by:", 1)) for x in below]
            )
        elif location := _LOCATION.search(message):
            frame = Frame(location[1], None, int(location[2]))
            cause = Cause(message[: location.start()], frames=(frame,))
        else:
            cause = Cause(message)
        self.report.failed(test, [_bare(hit.line), *below], cause, part=str(hit.line.number))


def _bare(line: Line) -> Line:
    return line._replace(text=_INFO.sub("", line.text))


def _qualified(place: Place, description: str) -> str:
    suites = (_SUITE.match(_bare(line).text) for line in place.before(1000))
    suite = next(filter(None, suites), None)
    return f"{suite[1]} > {description}" if suite else description
