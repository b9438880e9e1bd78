"""Comment commands."""
