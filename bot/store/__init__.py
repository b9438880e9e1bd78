"""Tables, queries and migrations."""

from bot.store.chores import Chores
from bot.store.database import Database
from bot.store.repositories import Repositories
from bot.store.upkeep import Upkeep


class Store:
    """The queries that span repositories. Those that see only one derive from `Scoped`."""

    def __init__(self, db: Database) -> None:
        self.db = db
        self.repositories = Repositories(db)
        self.chores = Chores(db)
        self.upkeep = Upkeep(db)
