"""The `tree` parameter, which picks the fields of an answer: `number,builds[result]{0,10}`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field


@dataclass(slots=True)
class _Selection:
    fields: dict[str, "_Selection"] = field(default_factory=dict)
    items: slice = field(default_factory=lambda: slice(None))


def prune(value: object, tree: str) -> object:
    return _select(value, _parse(iter(re.findall(r"\{\d*,\d*\}|[\w*]+|[][]", tree))))


def _parse(tokens: Iterator[str]) -> _Selection:
    selection, latest = _Selection(), _Selection()
    for token in tokens:
        if token == "]":
            break
        if token == "[":
            latest.fields = _parse(tokens).fields
        elif token.startswith("{"):
            latest.items = slice(*(int(end) if end else None for end in token[1:-1].split(",")))
        else:
            latest = selection.fields[token] = _Selection()
    return selection


def _select(value: object, selection: _Selection) -> object:
    if isinstance(value, list):
        return [_select(item, selection) for item in value[selection.items]]
    if not isinstance(value, dict):
        return value
    wanted = {"_class": _Selection(), **selection.fields}
    chosen = ((name, wanted.get(name) or wanted.get("*")) for name in value)
    return {name: _select(value[name], inner) for name, inner in chosen if inner}
