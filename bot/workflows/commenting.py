"""Keeps a PR's one comment equal to the facts about its head."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bot.ci.other import OtherChecks
from bot.logs import Kind
from bot.policy.checks import Standing, is_gate, standing
from bot.policy.jobs import Execution, Run
from bot.policy.verdicts import Judgement, Verdict
from bot.store.tables import Effect, Pull, Sighting
from bot.text import markers
from bot.text.status import Check, Finding, Record, Status, status_comment
from bot.workflows.context import Repo
from bot.workflows.posting import digest, find_comment, keep_comment
from bot.workflows.recording import catch_up
from bot.workflows.tasks import Chore

WEEK = timedelta(days=7)
BURST_ENDS_AFTER = timedelta(minutes=15)
LONGEST_GAP = 100  # times the first
PROMPT_EDITS = 8  # in one burst; past that, even a changed verdict waits a little


@dataclass(frozen=True, slots=True)
class Results:
    """Where some checks stand, with the failures of those that count."""

    standing: Standing
    failures: list[tuple[Execution, list[Sighting]]]  # jobs that have been read and judged
    gates: list[Execution]
    being_read: int
    ignored: int


async def results_of(repo: Repo, jobs: Sequence[Execution], runs: Sequence[Run] = ()) -> Results:
    checks = standing(jobs, runs)
    failed = [job for job in checks.failed if not repo.settings.ignores(job.job.name)]
    sightings: dict[int, list[Sighting]] = {job.id: [] for job in failed}
    for sighting in await repo.sightings.of_jobs(list(sightings)):
        if sighting.effect is Effect.FAILED:
            sightings[sighting.job_id].append(sighting)
    read = [j for j in failed if j.examined and all(s.judgement for s in sightings[j.id])]
    gates = [
        job
        for job in read
        if all(sighting.failure.kind is Kind.STEP for sighting in sightings[job.id])
        and is_gate(job, checks.failed + checks.unfinished)
    ]
    return Results(
        checks,
        failures=[(job, sightings[job.id]) for job in read if job not in gates],
        gates=gates,
        being_read=len(failed) - len(read),
        ignored=len(checks.failed) - len(failed),
    )


async def update_comment(repo: Repo, subject: str) -> datetime | None:
    pull = await repo.pulls.get(int(subject))
    if pull is None or not repo.settings.comments:
        return None
    status, failed = await _status(repo, pull)
    if pull.comment_id is None and not (pull.open and any(not job.historic for job in failed)):
        return None
    if digest(status_comment(status)) == pull.comment_digest:
        return None
    edits = _edits_in_burst(pull, repo.now())
    if (due := _next_edit(repo, pull, status, edits)) and due > repo.now():
        return due
    if status.settled and status.passed and not status.findings:
        await catch_up(repo, pull.head_sha)  # good news must not rest on a missed event
        status, failed = await _status(repo, pull)

    body = status_comment(status)
    # Until the write is known to have worked, nothing is known of what the comment says.
    await repo.pulls.update(pull.number, comment_digest=None, comment_gist=None)
    await repo.pulls.update(
        pull.number,
        comment_id=await keep_comment(repo, pull.number, pull.comment_id, body, markers.STATUS),
        comment_digest=digest(body),
        comment_gist=status.gist,
        comment_edits=edits + 1,
        commented_at=repo.now(),
    )
    if failed and not edits:
        waited = repo.now() - max(job.ended_at for job in failed)
        repo.bot.metrics.comment_latency.observe(max(waited.total_seconds(), 0))
    return None


async def adopt_comment(repo: Repo, subject: str) -> None:
    """Finds a comment that the database has no record of, so that it does not go stale."""
    pull = await repo.pulls.get(int(subject))
    if pull is None or pull.comment_id is not None:
        return
    if found := await find_comment(repo, pull.number, lambda t: t.startswith(markers.STATUS)):
        await repo.pulls.update(pull.number, comment_id=found.id)
        if pull.head_sha[:7] not in found.body or await repo.jobs.runs_on(pull.head_sha):
            await repo.mark(Chore.COMMENT, pull.number)


def _next_edit(repo: Repo, pull: Pull, status: Status, edits: int) -> datetime | None:
    """Routine edits come ever more slowly. One that changes the gist comes at once."""
    if not edits or pull.commented_at is None:
        return None
    steps = min(3 ** (edits - 1), LONGEST_GAP)
    if status.gist != pull.comment_gist:
        steps = 0 if edits < PROMPT_EDITS else 2
    return pull.commented_at + timedelta(seconds=steps * repo.bot.pace.edit_gap)


def _edits_in_burst(pull: Pull, now: datetime) -> int:
    same_head = (pull.comment_gist or "").startswith(pull.head_sha)
    recent = pull.commented_at is not None and now - pull.commented_at < BURST_ENDS_AFTER
    return pull.comment_edits if same_head and recent else 0


async def _status(repo: Repo, pull: Pull) -> tuple[Status, list[Execution]]:
    """What the comment should say, and the failed jobs that it tells of."""
    jobs, runs = await repo.jobs.on_commit(pull.head_sha), await repo.jobs.runs_on(pull.head_sha)
    if queued := await _queue_commit(repo, pull):
        jobs, runs = (
            jobs + await repo.jobs.on_commit(queued),
            runs + await repo.jobs.runs_on(queued),
        )
    results = await results_of(repo, jobs, runs)
    checks = results.standing
    failures = sorted(results.failures, key=lambda pair: (pair[0].job.name, pair[0].job.key))
    findings = [finding for job, found in failures for finding in _findings(repo, job, found)]
    flakes = {f.judgement.issue for f in findings if f.judgement.verdict is Verdict.KNOWN_FLAKE}
    tallies = {n: await repo.sightings.tally(n, repo.now() - WEEK) for n in flakes if n}
    retries = [r for r in await repo.requests.on(pull.number) if r.comment_id is None]
    status = Status(
        pull.head_sha,
        findings,
        {n: Record(t.times, t.reruns, t.reruns_passed) for n, t in tallies.items()},
        passed=checks.passed,
        running=checks.running - len(checks.rerunning),
        rerunning=len(checks.rerunning),
        being_read=results.being_read,
        unfinished=len(checks.unfinished) + len(checks.silent_runs),
        held=checks.held,
        gates=[_check(job) for job in results.gates],
        tolerated=[_check(job) for job in checks.tolerated],
        ignored=results.ignored,
        retried=any(checks.rerunning.intersection(retry.job_ids) for retry in retries),
    )
    return status, [job for job, _ in failures]


async def _queue_commit(repo: Repo, pull: Pull) -> str | None:
    """The merge queue's latest commit for the PR's present head."""
    runs = await repo.jobs.queued_runs(pull.number)
    if not runs:
        return None
    heads = await repo.pulls.heads(pull.number)
    latest = max(runs, key=lambda run: run.created_at)
    return latest.sha if len(heads) == 1 or latest.created_at >= heads[pull.head_sha] else None


def _findings(repo: Repo, job: Execution, sightings: Sequence[Sighting]) -> list[Finding]:
    provider, check = repo.bot.provider(job.run.provider), _check(job)
    findings = [
        Finding(
            replace(check, url=provider.link_to_line(job.job, sighting.failure.lines[0])),
            sighting.judgement,
            sighting.failure,
            sighting.signature,
        )
        for sighting in sightings
        if sighting.judgement
    ]
    if job.doubt:
        findings.append(Finding(check, Judgement(Verdict.UNKNOWN), doubt=job.doubt))
    return findings


def _check(job: Execution) -> Check:
    name = job.job.name + (" (merge queue)" if job.run.queued else "")
    return Check(name, job.job.url, rerunnable=job.run.provider != OtherChecks.name)
