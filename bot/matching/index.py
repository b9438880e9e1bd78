"""Find the best match among thousands of issues by looking at a few."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from operator import itemgetter

from bot.logs import Failure, Kind
from bot.matching.issues import Account, KnownIssue
from bot.matching.masking import mask
from bot.matching.matcher import Finding, Match, findings, is_about_the_test
from bot.matching.names import Name, parse_name
from bot.matching.rules import Rule
from bot.matching.subject import Subject
from bot.matching.vocabulary import Words, is_specific, telling, words

_LINES_INDEXED = 5  # of each quote


class Index:
    def __init__(self, issues: Iterable[KnownIssue]) -> None:
        self._issues = sorted(issues, key=lambda issue: (issue.rank, issue.number))
        # Each of these leads to positions in `_issues`.
        self._by_test: defaultdict[str, set[int]] = defaultdict(set)
        self._by_word: defaultdict[str, set[int]] = defaultdict(set)
        self._by_frame: defaultdict[str, set[int]] = defaultdict(set)
        self._by_line: defaultdict[Words, set[int]] = defaultdict(set)
        self._by_phrase: defaultdict[str, list[tuple[set[str], int]]] = defaultdict(list)
        self._cut_names: list[tuple[Name, int]] = []
        self._open_rules: list[tuple[Rule, int]] = []
        for position, issue in enumerate(self._issues):
            for account in issue.accounts:
                self._add_names(account, position)
                self._add_errors(account, position)

    def match(
        self, failure: Failure, *, job: str = "", exclude: Container[int] = ()
    ) -> Match | None:
        """The best match: vetted text first, then the closer description, then the lower rank."""
        subject = Subject(failure, job)
        found = (
            (_merit(finding, issue, subject), finding[1])
            for position in sorted(self._about_the_test(subject) | self._about_the_error(subject))
            if (issue := self._issues[position]).number not in exclude
            for finding in findings(issue, subject)
        )
        return max(found, key=itemgetter(0), default=(None, None))[1]

    def near_miss(self, failure: Failure) -> int | None:
        """An issue about this test that does not match this failure."""
        subject = Subject(failure)
        for position in sorted(self._about_the_test(subject)):
            issue = self._issues[position]
            if is_about_the_test(issue, subject) and not any(findings(issue, subject)):
                return issue.number
        return None

    def _add_names(self, account: Account, position: int) -> None:
        for name in _names(account):
            if name.cut:
                self._cut_names.append((name, position))
            else:
                self._by_test[name.key].add(position)
        self._open_rules += [(rule, position) for rule in account.rules if rule.test is None]

    def _add_errors(self, account: Account, position: int) -> None:
        said: set[str] = set()
        for signature in (trace.signature for trace in account.traces):
            said.update(words(signature.message))
            for frame in signature.frames[:1]:
                self._by_frame[frame].add(position)
            if signature.kind is Kind.INFRASTRUCTURE:
                self._add_phrase(words(signature.message), position)
        for quote in filter(None, (exhibit.quote for exhibit in account.exhibits)):
            said.update(*quote.words)
            if quote.fragment:
                self._add_phrase(sum(quote.words, ()), position)
            for line in [line for line in quote.words if is_specific(line)][:_LINES_INDEXED]:
                self._by_line[line].add(position)
        for word in said:
            self._by_word[word].add(position)

    def _add_phrase(self, phrase: Words, position: int) -> None:
        if longest := max(sorted(telling(phrase) or phrase), key=len, default=None):
            self._by_phrase[longest].append((set(phrase), position))

    def _about_the_test(self, subject: Subject) -> set[int]:
        name = subject.signature.name
        if name is None:
            return set()
        cut = {position for start, position in self._cut_names if subject.is_named(start)}
        return cut.union(self._by_test.get(name.key, ()))

    def _about_the_error(self, subject: Subject) -> set[int]:
        signature, said = subject.signature, set(subject.error_words)
        if signature.kind is Kind.INFRASTRUCTURE:
            said.update(*subject.excerpt.download_words)
        found = {at for rule, at in self._open_rules if rule.search(subject.searched) is not None}
        for word in said:
            found.update(at for phrase, at in self._by_phrase.get(word, ()) if phrase <= said)
        for line in subject.excerpt.words if signature.test is None else ():
            found.update(self._by_line.get(line, ()))
        for frame in signature.frames[:1]:
            found.update(self._by_frame.get(frame, ()))
        if subject.lines:
            wanted = next((line for line in subject.lines if telling(line)), subject.lines[0])
            if not signature.specific and signature.name:
                wanted += words(mask(signature.name.own[-1] if signature.name.own else ""))
            if signature.specific or signature.name:
                holders = sorted((self._by_word.get(word, set()) for word in wanted), key=len)
                found |= holders[0].intersection(*holders[1:])
        return found


def _merit(finding: Finding, issue: KnownIssue, subject: Subject) -> tuple[int, ...]:
    strength, match = finding
    verbatim = subject.failure.message.strip().partition("\n")[0][:200] in match.excerpt
    return match.vetted, strength, -issue.rank, verbatim


def _names(account: Account) -> Iterator[Name]:
    yield from filter(None, (trace.signature.name for trace in account.traces))
    yield from (mention.name for mention in account.mentions)
    yield from (parse_name(rule.test) for rule in account.rules if rule.test)
