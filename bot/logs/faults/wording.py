"""How tools in general say that something is wrong. The patterns are valid in RE2 and `re`."""

import re

# A line that states an error and says what it is.
ERRORS = (
    r"^\W*(?i:(?:fatal |internal |syntax )?error|fatal|panic|failure|critical)(?:\[\w+\]| \w+\d)?(?::|!|\] | - )",
    r"^\W*(?:ERROR|FATAL|FAIL|FAILED|FAILURE)\b",
    r"^(?:E|npm ERR!|npm error|error):? ",
    r"(?:\w|\)|\]): (?i:(?:fatal |syntax )?error|fatal)\b",
    r"^\s*(?:Uncaught |Unhandled |Caused by: |Exception in thread \S+ )?(?:[\w$]+(?:\.|::|\\))*[A-Z]\w*(?:Error|Exception)(?::| \[|$)",
    r"^Exception in thread ",
    r"^E   +\S",
    r"^\s*(?:✗|✘|✖|×|❌|⨯|\[-\]|not ok) ",
    r"^\s*\d+\) \S+::\w",
    r"^(?:Error|Failure) in ",
    r"^\S*make\S*: \*\*\* (?:No rule|No targets|missing)",
    r"^\* What went wrong:",
    r": (?:command not found|not found|No such file or directory|Permission denied|unbound variable)$",
    r" panicked at ",
    r"UNEXPECTED-(?:FAIL|ERROR|TIMEOUT|CRASH|PASS)",
    r"^curl: \(\d+\) ",
)
# A line that may well be about an error.
COMPLAINTS = (
    r"\b(?i:errors?|fail|fails|failed|failures?|failing|fatal|exception|crashed|aborted|aborting)\b",
    r"\b(?i:cannot|can't|could not|couldn't|unable to|not found|no such|denied|refused|refusing)\b",
    r"\b(?i:timed out|invalid|unexpected|undefined|missing|mismatch|exceeded|not installed)\b",
    r"\b(?i:expected)(?::| .* (?:but|got|to) )",
    r"^\s*\S+\.\w+:\d+(?::\d+)?: ",
    r" at line \d+| line \d+\.$",
)

# Says only that something before it failed, or what to do next.
_EPILOGUE = re.compile(
    r"\s*(?:\S*make(?:\.exe)?(?:\[\d+\])?: (?:\*\*\* (?:\[|Waiting)|Leaving|Target )|ninja: build stopped"
    r"|\S*[Mm]akefile\S*:\d+: recipe for target|FAILED: (?:\[code=\d+\] )?\S+\.(?:o|so|a|obj)\b"
    r"|npm (?:ERR!|error)(?:$| +(?:code (?:ELIFECYCLE|\d)|errno \d|Exit status|Failed at|This is (?:probably|most)"
    r"|A complete log|\S+[/\\]|\S+@\S+ \S+ `|Test failed|Lifecycle|Linux|Darwin|Windows|argv|node v|npm +v"
    r"|Make sure|If you do|not with npm|Tell the|You can get|Or if|There is likely|Please include|npm "
    r"|path |workspace |location |command |  ))"
    r"|\W*ELIFECYCLE|info Visit https|error Command failed(?: with exit code \d+)?\.$|ERROR: \"\S+\" exited with"
    r"|\[ERROR\](?:$| +(?:-> \[Help|To see the full|Re-run Maven|For more information|\[Help \d|After correcting|mvn ))"
    r"|\[INFO\] (?:-{9}|BUILD FAILURE|Total time|Finished at|Final Memory|.* \.+ ?(?:SUCCESS|FAILURE|SKIPPED)|$)"
    r"|BUILD FAILED|FAILURE: Build (?:failed|completed)|\* (?:Try:|Get more help)|(?:> )?(?:Run with --|Get more help)"
    r"|\d+ actionable tasks?:|\*\* \w+ FAILED \*\*|error: (?:aborting due to|[Cc]ould not compile|build failed|[Rr]ecipe )"
    r"|ERROR: InvocationError|\S+: commands failed|-- Configuring incomplete|\d+ errors? generated"
    r"|(?:\S+ ){0,6}(?:\S+ )?(?:exit(?:ed)?|failed|completed|returned)(?: with)?(?: non-zero)?(?: exit| error)? (?:code|status):? '?-?\d+'?\W*$"
    r"|The command \"|The command '.*' returned a non-zero code|Your build has been stopped|Done\. Your build"
    r"|(?:Error: )*(?:failed to run script step|Executing the custom container)|Finished: [A-Z]+$|Build step '"
    r"|\[Pipeline\] |travis_(?:time|fold):|##\[(?:end)?group|ERROR: Job failed|\^\^\^ \+\+\+|\+* ?exit \d+$)"
)
# Has an alarming word in it, but reports no failure.
_HARMLESS = re.compile(
    r"(?i)^\W*(?:npm )?(?:warn(?:ing)?|note|notice|debug|hint|deprecat\w+)\b|\bwarning(?: \w+)?:|Warning: "
    r"|^\s*(?:\++ |\$ |\[command\]|✓|✔|√|ok\b|\[\+\]|PASS|checking |-- (?:Looking|Performing)|at |File \")"
    r"|(?:\b0|\bno|\bwithout) (?:\w+ )?(?:errors?|fail\w*)\b|(?:errors?|fail\w*)(?:: +|=)0\b|TEST-(?:PASS|KNOWN|START|OK)"
    r"|(?:\.\.\. ?|: +)(?:ok|skipped.*)(?: \([\d.]+s\))?$|\b(?:PASSED|SKIPPED|XFAIL)(?: +\[|$)|\(ignored\)$"
    r"|^\s*(?:Compiling|Download(?:ing|ed)|Installing|Unpacking|Selecting|Preparing|Setting up|Get:\d|Copying)"
)


def is_epilogue(text: str) -> bool:
    return _EPILOGUE.match(text) is not None


def is_harmless(text: str) -> bool:
    return _HARMLESS.search(text) is not None
