"""Short, stable keys. Some are stored, so the recipe must not change."""

from hashlib import sha256


def digest(*parts: object) -> str:
    """For parts that may be long, or chosen to look like other parts."""
    return sha256(repr([str(part) for part in parts]).encode()).hexdigest()[:24]
