"""The rules of the `truth` check."""

from casekit.findings import Rule

MISSING_INPUT = Rule(
    "missing-input",
    "error",
    "A file under `files` is missing or unreadable, or is only a Git LFS pointer or a `.sha256` "
    "placeholder. No trial can start without it. Fetch the file, or correct `src`.",
)
CHANGED_INPUT = Rule(
    "changed-input",
    "error",
    "A file no longer has the `sha256` that `prompt.md` records, so the graders were written for "
    "another file. Put the old one back, or run `casekit refresh` to derive the values again.",
)
BAD_TRACE = Rule(
    "bad-trace",
    "error",
    "A truth block reads a file that is empty, cut off, or in no format that the trace processor "
    "knows. Copy the trace again, or use a newer `--trace-processor`.",
)
NOT_STAGED = Rule(
    "truth-not-staged",
    "error",
    "The `trace` of a truth block is not the `dst` of any of the case's files, so the block does "
    "not speak of what the agent gets. Name a file as the agent sees it.",
)
FAILING_SQL = Rule(
    "truth-sql",
    "error",
    "The SQL of a truth block fails, or ends in no `SELECT`. Each block runs as if it were the "
    "first, so it needs its own `INCLUDE PERFETTO MODULE` lines. Try it with `casekit query`.",
)
UNCHECKED = Rule(
    "truth-unchecked",
    "error",
    "A truth block could not be checked on this machine: it ran out of time or memory, or crashed "
    "the trace processor. The message names the limit. This finding is never cached.",
)
NO_VALUE = Rule(
    "truth-no-value",
    "error",
    "A truth block has no `value`, so it proves nothing yet. `casekit refresh` fills it in.",
)
WRONG_VALUE = Rule(
    "wrong-value",
    "error",
    "The SQL does not return `value`. A recorded float holds when the result rounds to it, so "
    "`156.516` holds for 156.515747. Text, whole numbers and the order of rows must be the same. "
    "Correct the SQL or the value, and then the grader.",
)
ENGINE_CHANGED = Rule(
    "engine-changed-value",
    "error",
    "The trace has its recorded hash, but another version of the trace processor than the one in "
    "`engine` gives another value. Agents can get either. Accept both readings, ask about "
    "something else, or run `casekit refresh` with the version that your agents use.",
)
CHECK_DISAGREES = Rule(
    "check-disagrees",
    "error",
    "The `check` of a truth block, a second query by another route, does not give `value`, so one "
    "of the two queries is wrong. Numbers may differ by the grader's tolerance, and rows may come "
    "in any order. Find out which is right before you run the case.",
)
NAIVE_VALUE = Rule(
    "naive-value",
    "error",
    "A `naive` method has no `value`, or its SQL returns another, so a report would name the wrong "
    "mistake. `casekit refresh` records it.",
)
NAIVE_PASSES = Rule(
    "naive-passes",
    "warning",
    "The grader passes the value of a `naive` method, so on this trace the method is no mistake, "
    "or the tolerance is too wide. Remove the method, or narrow the tolerance.",
)
CRITERIA_CONTRADICTED = Rule(
    "criteria-contradicted",
    "error",
    "The criteria of an `llm` grader state a number that no truth block of the case gives, and "
    "leave out a number of their own truth. This is what an updated `value` beside old criteria "
    "looks like. Correct the criteria, or select in `sql` only the numbers that they state.",
)
TRAP_PRESENT = Rule(
    "trap-present",
    "error",
    "A block with `value: []` claims an absence, but its SQL returns rows. An agent that reports "
    "them would be failed for telling the truth. Use a trace that lacks the thing.",
)
TRAP_DATA_LOSS = Rule(
    "trap-data-loss",
    "warning",
    "A block proves an absence on a trace that lost data, so the thing may have happened all the "
    "same. Use an intact trace.",
)
SAYS_REJECTED = Rule(
    "says-rejected",
    "error",
    "The grader fails the sentence `says`, so it would fail a right answer, or the sentence is "
    "wrong. Correct whichever is at fault. `llm` graders are not tried.",
)
CONTRADICTED = Rule(
    "value-contradicted",
    "error",
    "The grader checks something else than `value`: a number grader accepts it in no unit, or a "
    "pattern matches another number, another dotted name or one of the `rivals` in `says`. This is "
    "what an updated `value` beside an old grader looks like. Bring the grader and `says` up to "
    "date. A `value` has no unit, so a wrong `unit` goes unnoticed.",
)
NO_TRUTH = Rule(
    "no-truth",
    "note",
    "A grader of the answer has no `truth` block, none with `says`, or none for one of its "
    "`expected` numbers, so nothing shows that what it expects is in the trace. Add `truth` with "
    "`trace`, `sql` and `says`, and run `casekit refresh`. Graders of tool calls and files need "
    "none.",
)

RULES = (
    MISSING_INPUT,
    CHANGED_INPUT,
    BAD_TRACE,
    NOT_STAGED,
    FAILING_SQL,
    UNCHECKED,
    NO_VALUE,
    WRONG_VALUE,
    ENGINE_CHANGED,
    CHECK_DISAGREES,
    NAIVE_VALUE,
    NAIVE_PASSES,
    CRITERIA_CONTRADICTED,
    TRAP_PRESENT,
    TRAP_DATA_LOSS,
    SAYS_REJECTED,
    CONTRADICTED,
    NO_TRUTH,
)

TRANSIENT = frozenset({UNCHECKED.id})
"""Rules whose findings depend on more than a case and the state of its inputs, missing or not."""
