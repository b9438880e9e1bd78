"""Who may see a private repository."""

import pytest

from tests.story import report
from tests.web.reader import HOSTILE, TOKEN, ask, pages, restart, twins

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)

SECRET = "acme/vault"
PAGE = pages(SECRET)[0]


@pytest.fixture
async def vault(stage):
    await restart(stage, dashboard_token=TOKEN)
    vault = await stage.sandbox.create_repository(SECRET, private=True)
    await report(vault)
    await stage.settle()
    return vault


def sign_in(stage, token=TOKEN, wanted=PAGE, **options):
    return ask(stage, "/sign-in", "POST", data={"token": token, "next": wanted}, **options)


def cookie_from(answer):
    return {"Cookie": f"flakebot_dashboard={answer.cookies['flakebot_dashboard'].value}"}


async def status(stage, headers=None):
    return (await ask(stage, PAGE, headers=headers)).status


@pytest.mark.parametrize("token", [TOKEN, None])
async def test_without_the_token_it_looks_absent(stage, vault, token):
    await restart(stage, dashboard_token=token)

    for path in (*pages(SECRET), *twins(SECRET), f"{PAGE}?days=0"):
        hidden, absent = await ask(stage, path), await ask(stage, path.replace("vault", "other"))
        assert hidden.status == absent.status == 404
        assert hidden.body.replace("vault", "other") == absent.body
        assert dict(hidden.headers, Date="") == dict(absent.headers, Date="")
    for path in ("/", "/api/repos"):
        assert "vault" not in (await ask(stage, path)).body
    for offered in ("Bearer", "Bearer None", f"Bearer {TOKEN}x", f"Basic {TOKEN}", "Bearer é"):
        assert await status(stage, {"Authorization": offered}) == 404
    assert (await sign_in(stage, "")).status == 403


async def test_a_bearer_header_opens_every_page(stage, vault):
    for path in ("/", "/api/repos", *pages(SECRET), *twins(SECRET)):
        answer = await ask(stage, path, headers={"Authorization": f"Bearer {TOKEN}"})
        assert (answer.status, SECRET in answer.body) == (200, True)
        assert answer.headers["Cache-Control"] == "no-store"


async def test_the_form_trades_the_token_for_a_cookie(stage, vault):
    assert f"/sign-in?next={PAGE}" in (await ask(stage, PAGE)).links
    refused = await sign_in(stage, "a guess")
    assert (refused.status, "That is not the token." in refused.text) == (403, True)
    assert not refused.cookies

    answer = await sign_in(stage, headers={"X-Forwarded-Proto": "https"})
    cookie = answer.cookies["flakebot_dashboard"]
    assert (answer.status, answer.headers["Location"]) == (303, PAGE)
    assert (cookie["httponly"], cookie["secure"], cookie["samesite"]) == (True, True, "Lax")
    assert TOKEN not in cookie.value
    assert await status(stage, cookie_from(answer)) == 200

    prolonged = {"Cookie": f"flakebot_dashboard=9{cookie.value}"}
    assert await status(stage, prolonged) == 404
    left = await ask(stage, "/sign-out", "POST", headers=cookie_from(answer))
    assert left.cookies["flakebot_dashboard"]["max-age"] == "0"


async def test_a_cookie_ends_with_its_month_or_its_token(stage, vault):
    old = cookie_from(await sign_in(stage))
    await stage.wait(days=31)
    new = cookie_from(await sign_in(stage))
    assert (await status(stage, old), await status(stage, new)) == (404, 200)

    await restart(stage, dashboard_token="another")
    assert await status(stage, new) == 404


async def test_signing_in_leads_only_to_a_page_of_ours(stage, vault):
    for wanted in ("https://example.com", "//example.com", "/\\example.com", f"{PAGE}\n", HOSTILE):
        assert (await sign_in(stage, wanted=wanted)).headers["Location"] == "/"
        assert "alert" not in (await ask(stage, "/sign-in", params={"next": wanted})).body
    assert (await sign_in(stage, "x" * 5000)).status == 413


async def test_it_is_shown_only_while_known_to_be_public(stage, vault):
    seen = []
    for change in (
        lambda: vault.set_private(False),
        vault.installation.suspend,
        vault.installation.unsuspend,
        lambda: vault.set_private(True),
    ):
        await change()
        await stage.settle()
        seen.append(await status(stage))
    assert seen == [200, 404, 200, 404]
