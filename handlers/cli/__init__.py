"""The `flakebot` command."""

from importlib import import_module

import click

SUBCOMMANDS = ("demo", "doctor", "explain", "gate", "replay", "serve")


class LazyGroup(click.Group):
    """Imports a subcommand when it is asked for, so that `explain` does not load the server."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUBCOMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=LazyGroup)
@click.version_option(package_name="flakebot")
def main() -> None:
    """Tell which CI failures are flakes, and which are yours to fix."""
