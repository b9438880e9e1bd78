"""Folds a job's failure annotations into the reading of its log."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.logs.conclusion import NO_FAILURE
from bot.logs.engine import read_excerpt
from bot.logs.model import Failure, Kind, Reading

_LOST_RUNNER = re.compile(r"lost communication with the server|received a shutdown signal")
_TIMED_OUT = re.compile(r"exceeded the maximum execution time")


def with_notes(reading: Reading, notes: Sequence[str]) -> Reading:
    failures = list(reading.failures)
    for note in notes:
        if _LOST_RUNNER.search(note):
            failures.append(Failure(Kind.INFRASTRUCTURE, note, (1, 1), excerpt=note))
        elif _TIMED_OUT.search(note):
            failures.append(Failure(Kind.TIMEOUT, note, (1, 1), excerpt=note))
        elif not reading.failures:
            failures.extend(read_excerpt(note))
    doubt = None if failures and reading.doubt == NO_FAILURE else reading.doubt
    return replace(reading, failures=tuple(failures), doubt=doubt)
