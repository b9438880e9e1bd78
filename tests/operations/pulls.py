"""The PR by which these tests see that flakebot is at work."""

from tests.story import BUG, fails

NEEDS_A_LOOK = "**1 failure needs a look.**"


async def red_pull(repo):
    pull = await repo.open_pull()
    await repo.run(pull, {"unit": fails(BUG)})
    return pull
