import json
import re
from html import unescape

import pytest
from yarl import URL

MANIFEST = {
    "name": "Shop <flakebot>",
    "url": "https://example.test",
    "redirect_url": "https://flakebot.example.test/setup/done",
    "setup_url": "https://flakebot.example.test/installed",
    "default_permissions": {"issues": "write"},
    "default_events": ["issues"],
}


def fields(page):
    inputs = re.findall(r'<input [^>]*?name="(\w+)"[^>]*? value="([^"]*)"', page.body.decode())
    return {name: unescape(value) for name, value in inputs}


async def test_an_app_is_registered_and_installed(sandbox, inbox, http):
    sandbox.webhook_urls = []
    repo = await sandbox.create_repository(install=False)
    browser = http.at(sandbox.web_url)
    manifest = json.dumps({**MANIFEST, "hook_attributes": {"url": inbox.url}})

    form = await browser.post(
        "/organizations/acme/settings/apps/new?state=s1", form={"manifest": manifest}
    )
    back = URL((await browser.post("/settings/apps", form=fields(form))).headers["Location"])
    assert (back.path, back.query["state"]) == ("/setup/done", "s1")

    conversion = f"{sandbox.api_url}/app-manifests/{back.query['code']}/conversions"
    app = (await http.post(conversion)).json
    assert (app["slug"], app["pem"]) == ("shop-flakebot", sandbox.private_key)
    assert (await http.post(conversion)).status == 404

    page = f"{app['html_url']}/installations/new"
    installed = await browser.post(page, form=fields(await browser.get(page)))
    assert installed.headers["Location"].startswith(MANIFEST["setup_url"])
    assert repo.installation.permissions == {"metadata": "read", "issues": "write"}
    await sandbox.idle()
    assert inbox.names == ["ping", "installation.created"]


@pytest.mark.parametrize(
    ("manifest", "complaint"),
    [
        ("{", b"not JSON"),
        (json.dumps({**MANIFEST, "url": ""}), b'"url" was not supplied'),
        (json.dumps({**MANIFEST, "default_events": ["push"]}), b"push is not supported"),
        (json.dumps({**MANIFEST, "default_events": ["installation"]}), b"is not supported"),
    ],
)
async def test_a_bad_manifest_is_refused(sandbox, http, manifest, complaint):
    reply = await http.post(f"{sandbox.web_url}/settings/apps/new", form={"manifest": manifest})
    assert reply.status == 422
    assert complaint in reply.body
