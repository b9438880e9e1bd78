"""Error text that no reader can parse: damaged, from an unknown tool, or a phrase in a sentence."""

import re
from dataclasses import dataclass
from functools import cached_property

from bot.matching.masking import mask, mask_download
from bot.matching.messages import reworded
from bot.matching.vocabulary import Words, words

MAX_LINES = 400
_FLATTENED = 600  # a line this long has lost its line ends

_ERROR = re.compile(
    r"(?i)(?:error|exception)\b|\b(?:fail(?:ed|ure|s)?|fatal|panic\w*|assert\w*|expected|refused"
    r"|timed? ?out|exceeded|cannot|can't|could ?n[o']t|unable|denied|abort\w*|invalid|unexpected"
    r"|no (?:such|space)|not (?:found|empty)|did ?n[o']t|already|reset|hang up|killed|deadlock"
    r"|segmentation|mismatch\w*|broken|closed|missing|want)\b|\bE(?:CONN|ADDR|TIMED|NO|PIPE|BUSY)"
)
_TYPE = re.compile(r"\b[A-Z]\w*(?:Error|Exception)\b")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,2})([^`\n]{4,600})\1|\"([^\"\n]{12,300})\"")


@dataclass(frozen=True)
class Quote:
    text: str
    fragment: bool = False  # someone chose these few words as the sign of the failure

    @cached_property
    def lines(self) -> tuple[str, ...]:
        return tuple(reworded(self.text).split("\n")[:MAX_LINES])

    @cached_property
    def words(self) -> tuple[Words, ...]:
        return tuple(map(words, mask("\n".join(self.lines)).split("\n")))

    @cached_property
    def download_words(self) -> tuple[Words, ...]:
        return tuple(map(words, mask_download("\n".join(self.lines)).split("\n")))

    @property
    def flattened(self) -> bool:
        return any(len(line) > _FLATTENED for line in self.lines)

    @property
    def error_types(self) -> set[str]:
        return set(_TYPE.findall(self.text))

    def find(self, wanted: Words, *, download: bool = False) -> int | None:
        """The line that ends in these words. One that goes on may say something else."""
        needle = f" {' '.join(wanted)} "
        lines = self.download_words if download else self.words
        for index, line in enumerate(lines):
            if wanted and line[-len(wanted) :] == wanted:
                return index
            if len(self.lines[index]) > _FLATTENED and needle in f" {' '.join(line)} ":
                return index
        return None


def looks_like_an_error(text: str) -> bool:
    return bool(_ERROR.search(text))


def code_spans(prose: str) -> list[str]:
    """What stands in backticks or quotation marks and reads like an error."""
    spans = (found[2] or found[3] for found in _CODE_SPAN.finditer(prose))
    return [
        span
        for span in dict.fromkeys(spans)
        if looks_like_an_error(span) and (" " in span or _TYPE.search(span) or span.isupper())
    ]
