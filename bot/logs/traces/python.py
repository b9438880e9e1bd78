"""Python's tracebacks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.logs.reader import Cause, Frame, Line

HEADER = "Traceback (most recent call last):"
CHAINED = re.compile(
    r"\s*(?:The above exception was the direct cause|During handling of the above)"
)

_FRAME = re.compile(
    r'\s*File "(?P<path>[^"]+)", line (?P<line>\d{1,9})(?:,? in ?(?P<function>.*))?$'
)
_ERROR = re.compile(r"(?P<type>[A-Za-z_][\w.<>]*)(?::(?: (?P<message>.*))?)?$")
_TYPE_NAME = re.compile(
    r"(?:[\w<>]+\.)*(?:[A-Z]\w*[a-z]\w*|[A-Z]\w*Error|\w*error|timeout|_\w*Error)$"
)
_SURE_TYPE = re.compile(r"(?:Error|Exception|Exit|Interrupt|Warning|error|timeout)$")
_GROUP_MARGIN = re.compile(r"^ *(?:\+ Exception Group |\| ?)")
_CARETS = re.compile(r"\s*[~^]+$|\s*\[Previous line repeated|\s*\.\.\.<\d+ lines>")
_MESSAGE_END = re.compile(
    r"$|[-=_]{5}|\+-|frame #\d|Stack trace|Exception raised from|(?:ERROR|WARNING|INFO|DEBUG)\b"
    r"|\[|Traceback |FAIL|exiting process|make(?:\[\d+\])?: |Process completed with|The command "
    r"|Exception in thread|Process \S+:$|\+ |\$ |##\[|travis_|ok$"
)


def split_error(text: str) -> tuple[str | None, str]:
    """The type and the message of `ValueError: bad`."""
    found = _ERROR.match(text)
    if found and _TYPE_NAME.match(found["type"]):
        return found["type"], found["message"] or ""
    return None, text


def python_trace(lines: Sequence[Line]) -> Cause | None:
    """The first traceback. In a chain of exceptions, that is the innermost."""
    return next(python_traces(lines), None)


def python_traces(lines: Sequence[Line]) -> Iterator[Cause]:
    texts = _without_group_margins(lines)
    index = 0
    while index < len(texts):
        if not _FRAME.match(texts[index]):
            index += 1
            continue
        first = index - 1 if index and texts[index - 1].endswith(HEADER) else index
        cause, index = _trace_at(texts, index)
        if cause and not (cause.error_type or "").endswith("ExceptionGroup"):
            yield replace(cause, lines=(lines[first].number, lines[index - 1].number))


def _without_group_margins(lines: Sequence[Line]) -> list[str]:
    texts = [line.text for line in lines]
    if any("Exception Group Traceback" in text for text in texts):
        return [_GROUP_MARGIN.sub("", text) for text in texts]
    return texts


def _trace_at(texts: Sequence[str], start: int) -> tuple[Cause | None, int]:
    """Reads from a first frame, and says where it stopped."""
    frames: list[Frame] = []
    source: str | None = None
    margin = _indent(texts[start])
    for index in range(start, len(texts)):
        text = texts[index]
        if frame := _FRAME.match(text):
            frames.append(Frame(frame["path"], frame["function"] or None, int(frame["line"])))
            source = None
        elif not text or _CARETS.match(text):
            continue
        elif _is_error(text, margin, follows_source=source is not None):
            cause, end = _error_at(texts, index)
            if cause.frames:
                return cause, end
            return replace(cause, source_line=source, frames=tuple(reversed(frames))), end
        elif source is None:
            source = text.strip()
        elif _indent(text) <= margin:
            return None, index
    return None, len(texts)


def _is_error(text: str, margin: int, *, follows_source: bool) -> bool:
    found = _ERROR.match(text.strip())
    if not found or _indent(text) > margin:
        return False
    return _indent(text) < margin or follows_source or bool(_SURE_TYPE.search(found["type"]))


def _error_at(texts: Sequence[str], index: int) -> tuple[Cause, int]:
    margin = _indent(texts[index])
    error_type, _, first = texts[index].strip().partition(":")
    message = [first.strip()]
    end = index + 1
    while end < len(texts) and not message[-1].endswith(HEADER):
        text = texts[end]
        if _indent(text) < margin or _MESSAGE_END.match(text[margin:]) or _FRAME.match(text):
            break
        message.append(text[margin:])
        end += 1
    if message == [HEADER] and (inner := _rethrown(texts, end)):
        return inner
    return Cause("\n".join(message).removesuffix(HEADER).strip(), error_type), end


def _rethrown(texts: Sequence[str], start: int) -> tuple[Cause, int] | None:
    """A native library's error whose whole message is a trace, with the real one at its foot."""
    for index in range(start, min(len(texts), start + 200)):
        error_type, message = split_error(texts[index].strip())
        if error_type and message:
            return Cause(message, error_type), index + 1
    return None


def _indent(text: str) -> int:
    return len(text) - len(text.lstrip())
