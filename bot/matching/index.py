"""Find the best match among thousands of issues by looking at a few."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator

from bot.logs import Failure, Kind
from bot.matching.issues import Account, KnownIssue
from bot.matching.matcher import Match, Strength, Subject, findings, is_about_the_test
from bot.matching.names import Name, parse_name
from bot.matching.rules import Rule
from bot.matching.vocabulary import telling, words


class Index:
    def __init__(self, issues: Iterable[KnownIssue]) -> None:
        self._issues = sorted(issues, key=lambda issue: (issue.rank, issue.number))
        # Each of these leads to positions in `_issues`.
        self._by_test: defaultdict[str, set[int]] = defaultdict(set)
        self._by_word: defaultdict[str, set[int]] = defaultdict(set)
        self._by_frame: defaultdict[str, set[int]] = defaultdict(set)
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
        """The best match: a described failure before a name, vetted text before any other."""
        subject = Subject(failure, job)
        found = (
            finding
            for position in sorted(self._about_the_test(subject) | self._about_the_error(subject))
            if self._issues[position].number not in exclude
            for finding in findings(self._issues[position], subject)
        )
        best = max(found, key=lambda f: (f[1].vetted, f[0] > Strength.NAME, f[0]), default=None)
        return best[1] if best else None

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
        for trace in account.traces:
            said.update(words(trace.signature.message))
            for frame in trace.signature.frames[:1]:
                self._by_frame[frame].add(position)
        for quote in filter(None, (exhibit.quote for exhibit in account.exhibits)):
            quoted = {word for line in quote.words for word in line}
            said |= quoted
            if quote.fragment and (rare := telling(quoted)):
                self._by_phrase[max(sorted(rare), key=len)].append((quoted, position))
        for word in said:
            self._by_word[word].add(position)

    def _about_the_test(self, subject: Subject) -> set[int]:
        name = subject.signature.name
        if name is None:
            return set()
        cut = {position for start, position in self._cut_names if subject.is_named(start)}
        return cut.union(self._by_test.get(name.key, ()))

    def _about_the_error(self, subject: Subject) -> set[int]:
        signature, said = subject.signature, set(subject.error_words)
        found = {at for rule, at in self._open_rules if rule.search(subject.searched) is not None}
        for word in said:
            found.update(at for phrase, at in self._by_phrase.get(word, ()) if phrase <= said)
        for frame in signature.frames[:1]:
            found.update(self._by_frame.get(frame, ()))
        if subject.lines:
            wanted = next((line for line in subject.lines if telling(line)), subject.lines[0])
            if telling(wanted) or signature.kind is Kind.INFRASTRUCTURE or signature.test:
                holders = sorted((self._by_word.get(word, set()) for word in wanted), key=len)
                found |= holders[0].intersection(*holders[1:])
        return found


def _names(account: Account) -> Iterator[Name]:
    yield from filter(None, (trace.signature.name for trace in account.traces))
    yield from (mention.name for mention in account.mentions)
    yield from (parse_name(rule.test) for rule in account.rules if rule.test)
