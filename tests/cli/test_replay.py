import asyncio
import json
import signal
import stat
import sys
from datetime import timedelta

import aiohttp
import pytest
from click.testing import CliRunner

from bot.github import Forbidden
from bot.github import repo as client
from bot.sandbox import Sandbox, cancelled, failed, passed, running, timed_out
from bot.sandbox.clock import real_time
from bot.sandbox.github.api import actions as sandbox_actions
from bot.store.figures import EVER, Figures
from handlers.cli import main
from handlers.cli.replay.reading import PatientReader
from tests.story import BUG, DISK_FULL, FLAKE, RACE, fails, filed, flakes, pytest_log, report

FIVE_MINUTES = timedelta(minutes=5)


@pytest.fixture
async def sandbox():
    """Its stories begin ten days ago."""
    async with Sandbox(now=lambda: real_time() - timedelta(days=10)) as sandbox:
        yield sandbox
        assert {each.method for each in sandbox.requests} <= {"GET"}
        assert sandbox.leaks == []


@pytest.fixture
async def shop(sandbox):
    return await sandbox.create_repository("acme/shop", install=False)


def environment(sandbox, cache):
    return {
        "FLAKEBOT_GITHUB_API_URL": sandbox.api_url,
        "GITHUB_TOKEN": sandbox.personal_token,
        "XDG_CACHE_HOME": str(cache),
        "COLUMNS": "100",
    }


async def invoke(arguments, env):
    options = {"env": env, "catch_exceptions": False}
    return await asyncio.to_thread(CliRunner().invoke, main, ["replay", *arguments], **options)


@pytest.fixture
def replay(sandbox, tmp_path):
    return lambda *arguments, **env: invoke(arguments, environment(sandbox, tmp_path) | env)


@pytest.fixture
def found(replay):
    async def found(*arguments):
        result = await replay("acme/shop", "--json", *arguments)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return found


async def rerun(repo, target, failure, then=None, **options):
    run = await repo.run(target, {"lint": passed(), "unit": fails(failure, **options)})
    await run.rerun()
    await run.finish("unit", then or passed())
    return run


async def known(repo, failure=FLAKE):
    issue = await report(repo, failure, author="stranger", labels=[])
    await issue.label("flaky", by="triager")
    return issue


async def on_main(repo, *results):
    for result in results:
        await repo.push()
        await repo.run("main", {"unit": result})


def given(found):
    return {each["verdict"]: each["given"] for each in found["verdicts"] if each["given"]}


def record(found):
    rerun = (each for each in found["verdicts"] if each["rerun"])
    return {each["verdict"]: (each["borne_out"], each["contradicted"]) for each in rerun}


def asked(sandbox, ending):
    return [e.path for e in sandbox.requests if e.origin == "api" and e.path.endswith(ending)]


async def a_fortnight(repo):
    await known(repo)
    await repo.open_issue("test_price_total is flaky", "Twice today.", labels=["flaky"])
    await repo.open_issue("CI is unreliable", "It goes red a lot.", labels=["kind/flake"])
    for _ in range(3):
        await rerun(repo, await repo.open_pull(fork=True), RACE, duration=FIVE_MINUTES)
    await rerun(repo, await repo.open_pull(), FLAKE, duration=FIVE_MINUTES)
    await rerun(repo, await repo.open_pull(), FLAKE, then=fails(FLAKE))
    await repo.run(await repo.open_pull(), {"unit": fails(BUG, log_expired=True)})


class TestTheReport:
    async def test_as_json(self, shop, found):
        await a_fortnight(shop)
        result = await found()
        title = "Flaky: test_cart_merge (basket held by another session)"
        assert (result["repository"], result["runs"], result["failed_jobs"]) == ("acme/shop", 6, 7)
        assert result["flakes"][0] == {
            "issue": None,
            "title": title,
            "occurrences": 3,
            "pulls_blocked": 3,
            "minutes_lost": 15,
            "reruns": 3,
            "reruns_passed": 3,
        }
        assert [flake["issue"] for flake in result["flakes"]] == [None, 1]
        assert [(each["kind"], each["title"]) for each in result["would_file"]] == [
            ("flake", title)
        ]
        assert [(each["issue"], each["understood"]) for each in result["issues"]] == [
            (1, "failure"),
            (2, "test_name"),
            (3, "nothing"),
        ]
        assert record(result) == {"new": (0, 2), "known_flake": (2, 1)}
        assert result["unread"] == [{"reason": "the job's log has expired", "jobs": 1}]

    async def test_for_the_terminal(self, shop, replay):
        await a_fortnight(shop)
        result = await replay("acme/shop")
        lines = [" ".join(line.split()) for line in result.stdout.splitlines()]
        assert lines[0].endswith(": 6 runs, 7 failed jobs.")
        assert {
            "They struck 4 jobs, blocked 4 PRs and cost 20 CI minutes.",
            "#1 test_kv_pull is flaky 1 5 1 1 of 2",
            "Read a failure in 1 of 3: #1",
            "#2 test_price_total is flaky: names a test, but shows no error",
            "known flake 3 3 2 1",
            "Called known flake, but failed again: test_kv_pull",
            "1 job: the job's log has expired",
            "Nothing was written to GitHub.",
        } <= set(lines)
        assert "Reading logs: 7" in result.stderr

    async def test_a_terminal_gets_a_progress_bar(self, shop, replay):
        await on_main(shop, fails(BUG))
        terminal = {"TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1", "TERM": "xterm"}
        result = await replay("acme/shop", "--json", **terminal)
        assert "━" in result.stderr
        assert json.loads(result.stdout)["failed_jobs"] == 1

    async def test_titles_stay_text(self, shop, replay):
        await (await known(shop)).edit(title="[/bold] :x: \x1b]0;owned\x07")
        await rerun(shop, "main", FLAKE)
        assert "[/bold] :x: ?]0;owned?" in (await replay("acme/shop")).stdout

    async def test_a_repository_with_no_runs(self, shop, replay):
        assert "no GitHub Actions runs" in (await replay("acme/shop")).stdout

    async def test_days(self, shop, found):
        await on_main(shop, fails(BUG))
        assert [(await found("--days", days))["runs"] for days in ("9", "11")] == [0, 1]

    async def test_a_lasting_break_is_filed_as_one(self, shop, found):
        await on_main(shop, passed(), fails(BUG), fails(BUG), fails(BUG), passed())
        result = await found()
        assert [filing["kind"] for filing in result["would_file"]] == ["broken_base"]
        assert result["flakes"] == []

    async def test_issues_beyond_the_hourly_cap_are_filed_later(self, shop, found):
        await shop.push(files={".github/flakebot.yml": "thresholds: {issues_per_hour: 1}"})
        for failure in (FLAKE, RACE):
            await shop.push()
            await rerun(shop, "main", failure)
        first, second = (filing["at"] for filing in (await found())["would_file"])
        assert first[:13] < second[:13]

    async def test_settings_count_but_do_not_silence_it(self, shop, found):
        await shop.push(files={".github/flakebot.yml": "issues: false\nignored_jobs: docs"})
        await shop.run("main", {"docs": fails(BUG)})
        await rerun(shop, "main", RACE)
        result = await found()
        assert (result["failed_jobs"], len(result["would_file"])) == (1, 1)
        assert "turns issues off" in result["notes"][-1]

    async def test_bad_settings_are_noted(self, shop, found):
        await shop.push(files={".github/flakebot.yml": "isues: false"})
        assert "isues" in (await found())["notes"][-1]


class TestAVerdictKnowsNothingOfItsFuture:
    async def test_an_issue_opened_later(self, shop, found):
        await rerun(shop, await shop.open_pull(), FLAKE)
        await known(shop)
        result = await found()
        assert record(result) == {"new": (0, 1)}
        assert result["flakes"][0]["occurrences"] == 1

    async def test_a_label_added_later(self, shop, found):
        issue = await report(shop, labels=[])
        await rerun(shop, await shop.open_pull(), FLAKE)
        await issue.label("flaky", by="triager")
        await rerun(shop, await shop.open_pull(), FLAKE)
        assert record(await found()) == {"new": (0, 1), "known_flake": (1, 0)}

    @pytest.mark.parametrize("edited_in", [False, True])
    async def test_a_trace_pasted_later(self, shop, found, edited_in):
        issue = await shop.open_issue("Red builds", "", author="stranger")
        await issue.label("flaky", by="triager")
        trace = f"```\n{pytest_log(FLAKE)}```"
        comment = await issue.comment("Looking", author="triager")
        await rerun(shop, await shop.open_pull(), FLAKE)
        await (comment.edit(trace) if edited_in else issue.comment(trace, author="triager"))
        await rerun(shop, await shop.open_pull(), FLAKE)
        assert record(await found()) == {"new": (0, 1), "known_flake": (1, 0)}

    async def test_an_issue_closed_later_and_a_return(self, shop, found):
        issue = await known(shop)
        await rerun(shop, await shop.open_pull(), FLAKE)
        await issue.close(commit=(await shop.push()).sha)
        await rerun(shop, "main", FLAKE)
        result = await found()
        assert record(result) == {"known_flake": (1, 0), "new": (0, 1)}
        assert [each["issue"] for each in result["would_reopen"]] == [issue.number]

    async def test_a_base_that_broke_later(self, shop, found):
        await on_main(shop, passed())
        await rerun(shop, await shop.open_pull(), BUG, then=fails(BUG, log_expired=True))
        await rerun(shop, await shop.open_pull(), RACE, then=fails(RACE))
        await on_main(shop, fails(RACE))
        await rerun(shop, await shop.open_pull(), RACE, then=fails(RACE))
        assert record(await found()) == {"new": (1, 0), "broken_on_base": (1, 0)}

    async def test_it_would_have_filed_before_a_person_did(self, shop, found):
        await rerun(shop, "main", RACE)
        issue = await known(shop, RACE)
        assert [each["reported_as"] for each in (await found())["would_file"]] == [issue.number]


class TestWhatItReads:
    async def test_a_forks_earlier_head_belongs_to_its_merged_pr(self, shop, found):
        await known(shop)
        pull = await shop.open_pull(fork=True, files=["src/shop/kv.py"])
        await shop.run(pull, {"unit": fails(FLAKE)})
        await pull.push()
        await shop.run(pull, {"unit": passed()})
        await pull.merge()
        assert given(await found()) == {"possible_flake": 1}

    async def test_a_branch_that_serves_two_prs_in_turn(self, shop, found):
        await known(shop)
        for _ in range(2):
            pull = await shop.open_pull(fork=True, branch="patch-1")
            await shop.run(pull, {"unit": fails(FLAKE)})
            await pull.close()
        assert (await found())["total"]["pulls_blocked"] == 2

    async def test_a_merge_queue(self, shop, found):
        await known(shop)
        pull = await shop.open_pull()
        await shop.run(await pull.enqueue(), {"unit": fails(FLAKE)})
        assert (await found())["total"]["pulls_blocked"] == 1

    async def test_a_strangers_own_issue_excuses_nothing(self, shop, found):
        await report(shop, author="stranger")
        await shop.run(await shop.open_pull(), {"unit": fails(FLAKE)})
        result = await found()
        assert (given(result), result["issues"][0]["vetted"]) == ({"possible_flake": 1}, False)
        assert "may not see people's roles" in result["notes"][0]

    async def test_jobs_that_end_in_other_ways(self, shop, found):
        jobs = {"a": timed_out(), "b": cancelled(), "c": failed(None), "d": failed(DISK_FULL)}
        await shop.run(await shop.open_pull(), jobs | {"e": running()})
        assert given(await found()) == {"new": 1, "unknown": 1, "infrastructure": 1}

    async def test_a_job_that_a_partial_rerun_copied_counts_once(self, sandbox, shop, found):
        run = await shop.run(await shop.open_pull(), {"a": fails(BUG), "b": fails(RACE)})
        for name in ("b", "a"):
            await run.rerun(name)
            await run.finish(name, passed())
        assert record(await found()) == {"new": (0, 2)}
        assert len(asked(sandbox, "/logs")) == 2

    async def test_runs_past_the_cap_on_a_listing(self, shop, found, monkeypatch):
        monkeypatch.setattr(client, "RUNS_PER_SEARCH", 3)
        monkeypatch.setattr(sandbox_actions, "_MOST_SEARCH_RESULTS", 3)
        await on_main(shop, fails(BUG), *[passed()] * 7)
        result = await found()
        assert (result["runs"], result["failed_jobs"]) == (8, 1)

    async def test_a_pr_that_passed_at_once_costs_no_call(self, sandbox, shop, found):
        await on_main(shop, fails(BUG))
        await shop.run(await shop.open_pull(), {"unit": passed()})
        await found()
        assert len(asked(sandbox, "/jobs")) == 1

    @pytest.mark.parametrize("part", ["logs", "annotations"])
    async def test_what_one_token_is_refused_another_may_read(self, sandbox, shop, found, part):
        await on_main(shop, fails(BUG))
        sandbox.faults.fail(f"GET */{part}", status=403)
        still_read = {"new": 1} if part == "annotations" else {}
        assert given(await found()) == {"unknown": 1} | still_read
        assert given(await found()) == {"new": 1}

    async def test_it_cannot_write(self, sandbox, shop):
        async with aiohttp.ClientSession() as session:
            reader = PatientReader(session, sandbox.api_url, sandbox.personal_token, print)
            with pytest.raises(Forbidden, match="read-only"):
                await reader.client("acme/shop").create_issue("Title", "")
        assert sandbox.requests == []


class TestWaitingAndCarryingOn:
    async def test_it_waits_out_a_rate_limit_and_says_so_once(self, sandbox, shop, replay):
        await on_main(shop, *[fails(BUG)] * 3)
        sandbox.faults.rate_limit("GET */logs", seconds=1)
        result = await replay("acme/shop", "--json")
        assert result.stderr.count("Waiting for GitHub's rate limit until") == 1
        assert json.loads(result.stdout)["unread"] == []

    async def test_it_waits_before_the_token_runs_dry(self, sandbox, shop, replay):
        sandbox.personal_quota.exhaust(seconds=2)
        sandbox.personal_quota.used -= 50
        result = await replay("acme/shop")
        assert (result.exit_code, "Waiting for" in result.stderr) == (0, True)
        assert 403 not in {each.status for each in sandbox.requests}

    @pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
    async def test_it_carries_on_where_it_was_stopped(self, sandbox, shop, found, tmp_path, stop):
        await a_fortnight(shop)
        sandbox.faults.rate_limit("GET */pulls/*/files", seconds=600)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "handlers", "replay", "acme/shop"),
            env=environment(sandbox, tmp_path) | {"TMPDIR": str(tmp_path)},
            stderr=asyncio.subprocess.PIPE,
        )
        await process.stderr.readuntil(b"carry on later.\n")
        process.send_signal(stop)
        _, last_words = await process.communicate()
        if stop == signal.SIGINT:
            assert process.returncode == 130
            assert last_words == b"Stopped. Run the same command again to carry on.\n"

        sandbox.requests.clear()
        assert record(await found()) == {"new": (0, 2), "known_flake": (2, 1)}
        assert asked(sandbox, ("/logs", "/jobs", "/annotations", "/events")) == []

    async def test_an_outage_loses_nothing(self, sandbox, shop, replay, found):
        await on_main(shop, fails(BUG), passed())
        first = next(iter(shop.workflow_runs))
        sandbox.faults.fail(f"GET */runs/{first}/jobs", times=3)
        result = await replay("acme/shop")
        assert (result.exit_code, "again to carry on" in result.stderr) == (2, True)
        sandbox.requests.clear()
        assert (await found())["failed_jobs"] == len(asked(sandbox, "/jobs")) == 1

    async def test_a_rerun_since_the_last_replay_is_seen(self, shop, found):
        run = await shop.run(await shop.open_pull(), {"unit": fails(BUG)})
        assert record(await found()) == {}
        await run.rerun()
        await run.finish("unit", passed())
        assert record(await found()) == {"new": (0, 1)}

    async def test_the_cache_is_private_and_holds_no_secret(self, sandbox, shop, found, tmp_path):
        secret = "ghp_" + "a1B2" * 9
        await on_main(shop, fails((*BUG[:3], f"OSError: bad credentials {secret}")))
        await found()
        folder = tmp_path / "flakebot" / "replay"
        [file] = folder.iterdir()
        assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, file)] == [0o700, 0o600]
        kept = file.read_bytes().decode(errors="replace")
        assert "bad credentials" in kept
        assert secret not in kept
        assert sandbox.personal_token not in kept

        file.write_bytes(b"damaged" * 1000)
        assert given(await found()) == {"new": 1}


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["acme/shop"], {"GITHUB_TOKEN": ""}, "Set GITHUB_TOKEN"),
        (["acme/shop"], {"GITHUB_TOKEN": "stale"}, "Check GITHUB_TOKEN"),
        (["acme/nothing"], {}, "It does not exist, or GITHUB_TOKEN may not read it"),
        (["shop"], {}, "OWNER/NAME"),
        (["acme/shop", "--days", "91"], {}, "1<=x<=90"),
        (["acme/shop"], {"FLAKEBOT_GITHUB_API_URL": "github"}, "not an http or https URL"),
        (["acme/shop"], {"XDG_CACHE_HOME": __file__}, "Set XDG_CACHE_HOME"),
    ],
)
async def test_bad_input(shop, replay, arguments, variables, message):
    result = await replay(*arguments, **variables)
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
async def test_it_agrees_with_a_server_that_was_there(stage, repo, tmp_path):
    await known(repo)
    for failure in (RACE, FLAKE, RACE, RACE):
        await flakes(stage, repo, await repo.open_pull(fork=True), failure)
    for result in (passed(), fails(BUG)):
        await on_main(repo, result)
        await stage.settle()
    await repo.run(await repo.open_pull(), {"unit": fails(BUG)})
    await stage.settle()
    live = await Figures(stage.site.store.db, repo.id).record(EVER)

    replayed = await invoke(["acme/shop", "--json"], environment(stage.sandbox, tmp_path))
    result = json.loads(replayed.stdout)
    assert given(result) == {each.verdict: each.given for each in live if each.given}
    assert record(result) == {r.verdict: (r.borne_out, r.contradicted) for r in live if r.passed}
    assert [each["title"] for each in result["would_file"]] == [i.title for i in filed(repo)] != []
