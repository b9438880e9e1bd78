"""`flakebot serve`: the GitHub App."""

import asyncio
import logging
import os
import signal
import sys
import threading
from typing import get_args

import click
from sqlalchemy.exc import OperationalError

from bot.store.schema import NewerSchema
from bot.text.redaction import redact
from bot.workflows import journal
from handlers.config import BadConfig, Config, load_config
from handlers.web.server import Role, run_server

log = logging.getLogger(__name__)

EXIT_WITHIN = 24  # seconds; hosts send SIGKILL after 30


@click.command()
@click.option("--host", default="0.0.0.0", show_default=True, help="The address to listen on.")
@click.option(
    "--role",
    type=click.Choice(get_args(Role)),
    default="all",
    show_default=True,
    help="A web process stores webhooks and serves pages; a worker does the rest.",
)
def serve(host: str, role: Role) -> None:
    """Run the GitHub App on PORT, with its settings from the environment or from .env."""
    journal.configure()
    # Reading a log holds the interpreter for this long at a time, and webhooks wait meanwhile.
    sys.setswitchinterval(0.0005)
    try:
        config = load_config()
        asyncio.run(_serve(config, host, role))
    except (BadConfig, NewerSchema) as error:
        raise click.ClickException(str(error)) from None
    except OperationalError as error:
        reason = redact(str(error.orig)).strip()
        raise click.ClickException(f"DATABASE_URL: cannot open the database: {reason}") from None
    except OSError as error:
        raise click.ClickException(f"cannot listen on {host}: {error.strerror}") from None


async def _serve(config: Config, host: str, role: Role) -> None:
    stopping = asyncio.Event()
    for signum in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(signum, stopping.set)
    async with run_server(config, host=host, role=role) as site:
        log.info("listening on http://%s:%d", host, site.port)
        await stopping.wait()
        log.info("stopping")
        # A thread that waits for a database that is down would never let the process end.
        deadline = threading.Timer(EXIT_WITHIN, os._exit, [1])
        deadline.daemon = True
        deadline.start()
