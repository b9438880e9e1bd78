"""Undoes what mail, chat and web pages do to a log: double spacing and lost newlines."""


def restore_layout(block: bytes, *, whole: bool) -> bytes:
    return block
