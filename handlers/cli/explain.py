"""`flakebot explain`: what failed in a log, and whether it is a known flake."""

import json
from pathlib import Path

import click

from bot.logs import read_file
from bot.matching import read_issue
from handlers.cli import issue_file
from handlers.cli.findings import Flakes, Source, explain_source

STANDARD_INPUT = "-"


@click.command()
@click.argument("logs", metavar="LOG...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each log.")
@click.option("--issues", metavar="FILE", help="Known flakes, from `gh issue list --json`.")
def explain(logs: tuple[str, ...], as_json: bool, issues: str | None) -> None:
    """Say what failed in each LOG, and whether it is a known flake."""
    flakes = Flakes()
    if issues:
        texts = issue_file.parse_issues(Path(issues).read_bytes(), issues)
        flakes = Flakes(tuple(map(read_issue, texts)))
    for log in logs:
        with click.open_file(log, "rb") as stream:
            source = Source(log, read_file(stream))
        click.echo(json.dumps(explain_source(source, flakes).as_json()))
