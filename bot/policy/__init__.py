"""Matches and history in, decisions out. Nothing here does I/O."""
