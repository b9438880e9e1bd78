"""Weighs what the readers found, and says how far it can be trusted."""

from collections.abc import Iterator, Sequence

from bot.logs.model import Reading
from bot.logs.report import Report

NO_FAILURE = "no failure was found in the log"


def conclude(reports: Sequence[Report], stopped_by: str | None) -> Reading:
    failures = sorted((f for report in reports for f in report.failures()), key=lambda f: f.lines)
    doubt = stopped_by or next(_doubts(reports), None)
    finished = any(report.runs_ended for report in reports)
    return Reading(
        failures=tuple(failures),
        recovered=tuple(f for report in reports for f in report.recoveries.values()),
        doubt=doubt or (None if failures else NO_FAILURE),
        accounted=finished and not doubt and all(report.accounted for report in reports),
    )


def _doubts(reports: Sequence[Report]) -> Iterator[str]:
    for report in reports:
        yield from report.doubts
        if report.counted > report.read:
            yield f"{report.runner} counted {report.counted} failed, but {report.read} were read"
