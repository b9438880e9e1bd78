"""Failures and issues in, matches out. Nothing here does I/O."""

from bot.matching.comparison import about_one_test, same_failure
from bot.matching.files import files_of, touched_files
from bot.matching.index import Index
from bot.matching.issues import IssueText, KnownIssue, Passage, read_issue
from bot.matching.matcher import Basis, Match
from bot.matching.parameters import parameters_of
from bot.matching.signature import Signature, signature_of

__all__ = [
    "Basis",
    "Index",
    "IssueText",
    "KnownIssue",
    "Match",
    "Passage",
    "Signature",
    "about_one_test",
    "files_of",
    "parameters_of",
    "read_issue",
    "same_failure",
    "signature_of",
    "touched_files",
]
