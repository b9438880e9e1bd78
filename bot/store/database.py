"""The connection to SQLite or PostgreSQL."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from functools import partial
from typing import Any, TypeVar, TypeVarTuple

from sqlalchemy import URL, Engine, Executable, Row, Select, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, InterfaceError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, create_async_engine
from sqlalchemy.sql.dml import ReturningInsert

from bot.store.tables import Table

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

OUTAGES = (OperationalError, InterfaceError, PoolTimeout)
# Left to the kernel, a connection to a server that has vanished hangs for a quarter of an hour.
TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 15_000}


def parse_url(text: str) -> URL:
    """The URL with a synchronous driver. Hosts write `postgres://`, which SQLAlchemy refuses."""
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise ValueError("it is not a URL such as postgres://user:password@host/name") from None
    backend = url.drivername.partition("+")[0]
    if backend in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return url.set(drivername="sqlite")
    raise ValueError("it must be postgres://… or sqlite:///FILE")


def blocking_engine(url: URL, connections: int, *, durable: bool = False) -> Engine:
    """For code that runs in threads. With `durable`, even SQLite's commits outlast a power cut."""
    is_sqlite = url.drivername == "sqlite"
    engine = create_engine(
        url,
        pool_size=connections,
        max_overflow=0,
        pool_pre_ping=not is_sqlite,
        connect_args={"isolation_level": "IMMEDIATE"} if is_sqlite else TIMEOUTS,
        hide_parameters=True,
    )
    if is_sqlite:
        event.listen(engine, "connect", partial(prepare_sqlite, durable=durable))
    return engine


class Database:
    """Each call is a transaction of its own, so none is ever open across other I/O."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.is_sqlite = url.drivername == "sqlite"
        self._engine = create_async_engine(
            url.set(drivername="sqlite+aiosqlite") if self.is_sqlite else url,
            pool_size=6,
            max_overflow=0,
            connect_args={} if self.is_sqlite else TIMEOUTS,
            hide_parameters=True,
            # Most calls are one statement, which then needs no BEGIN and no COMMIT.
            isolation_level="AUTOCOMMIT",
            skip_autocommit_rollback=True,
        )
        if self.is_sqlite:
            event.listen(self._engine.sync_engine, "connect", prepare_sqlite)
        isolation = "SERIALIZABLE" if self.is_sqlite else "READ COMMITTED"
        self._transactional = self._engine.execution_options(isolation_level=isolation)
        # SQLite makes a second writer sleep and try again; a queue is both fairer and faster.
        self._turn: AbstractAsyncContextManager[None] = (
            asyncio.Lock() if self.is_sqlite else nullcontext()
        )

    async def close(self) -> None:
        await self._engine.dispose()

    def insert(self, table: type[Table]) -> postgresql.Insert | sqlite.Insert:
        """An INSERT that can take ON CONFLICT."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    @asynccontextmanager
    async def transaction(self) -> AsyncIterator[AsyncConnection]:
        async with self._turn, self._transactional.begin() as connection:
            yield connection

    async def write(self, *statements: Executable) -> int:
        """Runs them in one transaction. Returns how many rows the last one changed."""
        changed = 0
        async with self._alone() if len(statements) == 1 else self.transaction() as connection:
            for statement in statements:
                changed = (await connection.execute(statement)).rowcount
        return changed

    async def write_returning(self, statement: ReturningInsert[T]) -> T:
        async with self._alone() as connection:
            return (await connection.execute(statement)).scalar_one()

    async def rows(self, query: Select[*Ts]) -> Sequence[Row[*Ts]]:
        async with AsyncSession(self._engine) as session:
            return (await session.execute(query)).all()

    async def all(self, query: Select[T]) -> list[T]:
        return [row[0] for row in await self.rows(query)]

    async def one(self, query: Select[T]) -> T:
        (only,) = await self.all(query)
        return only

    async def first(self, query: Select[T]) -> T | None:
        return next(iter(await self.all(query.limit(1))), None)

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[AsyncConnection]:
        async with self._turn, self._engine.connect() as connection:
            yield connection


def prepare_sqlite(connection: Any, _record: object, *, durable: bool = False) -> None:
    synchronous = "FULL" if durable else "NORMAL"
    cursor = connection.cursor()
    for pragma in ("busy_timeout=30000", "foreign_keys=ON", f"synchronous={synchronous}"):
        cursor.execute(f"PRAGMA {pragma}")
    cursor.close()
