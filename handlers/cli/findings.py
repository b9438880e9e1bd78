"""A log's failures, each with its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import click

from bot.logs import Failure, Reading
from bot.matching import Index, KnownIssue, touched_files
from bot.policy.verdicts import Evidence, Flake, Judgement, Verdict, job_verdict, judge


class BadInput(click.ClickException):
    exit_code = 2


@dataclass(frozen=True, slots=True)
class Source:
    """One job's output, and what is known of where it came from."""

    log: str  # as given
    reading: Reading
    job: str = ""
    url: str = ""
    changed: tuple[str, ...] = ()  # the files that its PR edits


@dataclass(frozen=True)
class Flakes:
    issues: tuple[KnownIssue, ...] = ()
    standing: Mapping[int, Flake] = field(default_factory=dict)  # open, unless it is here

    @cached_property
    def index(self) -> Index:
        return Index(self.issues)

    @cached_property
    def titles(self) -> dict[int, str]:
        return {issue.number: issue.title for issue in self.issues}


@dataclass(frozen=True, slots=True)
class Finding:
    failure: Failure
    judgement: Judgement


@dataclass(frozen=True, slots=True)
class Explanation:
    source: Source
    findings: tuple[Finding, ...]

    @property
    def doubt(self) -> str | None:
        return self.source.reading.doubt or (None if self.findings else "no failure was found")

    @property
    def verdict(self) -> Verdict:
        return job_verdict((finding.judgement.verdict for finding in self.findings), self.doubt)

    def as_json(self) -> dict[str, Any]:
        source = self.source
        return {
            "log": source.log,
            **({"job": source.job, "url": source.url} if source.url else {}),
            "verdict": self.verdict,
            "failures": [
                _described(finding.failure) | _judged(finding.judgement)
                for finding in self.findings
            ],
            "recovered": [_described(failure) for failure in source.reading.recovered],
            "doubt": self.doubt,
        }


def explain_source(source: Source, flakes: Flakes) -> Explanation:
    failures = source.reading.failures
    return Explanation(source, tuple(Finding(f, _judge(f, source, flakes)) for f in failures))


def _judge(failure: Failure, source: Source, flakes: Flakes) -> Judgement:
    match = flakes.index.match(failure, job=source.job) if flakes.issues else None
    if match is None:
        similar = flakes.index.near_miss(failure) if flakes.issues else None
        return judge(Evidence(failure, similar_issue=similar))
    return judge(
        Evidence(
            failure,
            match,
            flake=flakes.standing.get(match.issue, Flake()),
            touched_files=tuple(touched_files(failure, source.changed)),
        )
    )


def _described(failure: Failure) -> dict[str, Any]:
    return {
        "kind": failure.kind,
        "test": failure.test,
        "error_type": failure.error_type,
        "message": failure.message,
        "lines": failure.lines,
    }


def _judged(judgement: Judgement) -> dict[str, Any]:
    return {
        "verdict": judgement.verdict,
        "issue": judgement.issue,
        "similar_issue": judgement.similar_issue,
        "doubts": judgement.doubts,
    }
