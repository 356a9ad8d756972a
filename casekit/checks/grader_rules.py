"""The rules of the check `graders`."""

from casekit.findings import Rule

ORACLE_FAILS = Rule(
    "oracle-fails",
    "error",
    "The oracle's answer, which is every grader's `says` in a row, fails this grader, or holds "
    "what it forbids. No agent can be expected to pass it.",
)
SPELLING_FAILS = Rule(
    "spelling-fails",
    "warning",
    "The right answer fails once it is written as agents write: on one line, in a list, with its "
    "fact in bold or as code, or in another unit. Match the fact, and not the sentence around it. "
    "Where `says` has no word of a name in `value`, the name itself must pass, since agents quote "
    "the trace.",
)
EMPTY_PASSES = Rule(
    "empty-passes",
    "error",
    "Every scored grader only forbids things, so an agent that does nothing gets full marks. Add a "
    "grader that asks for a fact.",
)
PROMPT_LEAKS = Rule(
    "prompt-leaks",
    "error",
    "The prompt and the words in the staged files' names, echoed back, pass the case. They give "
    "the answer away, or the graders ask for too little.",
)
PARTIAL_LEAK = Rule(
    "partial-leak",
    "warning",
    "The prompt or the name of a staged file passes this grader, or holds the value that it "
    "expects, so its share of the score is free. Reword the prompt, set another `dst`, or grade "
    "something else. Counts under 10 are not looked for, and an option counts only if no other is "
    "named.",
)
MUTANT_SURVIVES = Rule(
    "mutant-survives",
    "error",
    "A plainly wrong answer gets full marks. A mutant is the oracle's answer with one fact spoilt: "
    "the number times ten, with an extra leading digit, in another unit, or said of something else "
    "beside a wrong headline; the runner-up in `rivals`, alone or as the headline, a longer name, "
    "or a list of every name; the value of a `naive` method; another option; a list with a member "
    "too many or too few; `invented`, where the fact is no one name or number; or the fact left "
    "out.",
)
WEAK_GRADER = Rule(
    "weak-grader",
    "warning",
    "A mutant passes every grader that needs only the text. Either it is plainly wrong and only an "
    "`llm` grader is left to fail it, or it takes reading to reject and no model reads the "
    "answer.",
)
LEFT_TO_JUDGE = Rule(
    "left-to-judge",
    "note",
    "Mutants that take reading to reject, such as a list of every name or a trap's `invented`, "
    "pass the rules that `validate` has. The case relies on its `llm` grader or on the reader for "
    "them. The note shows each mutant, and `runner audit` tries them on a model.",
)
EXAMPLE_FAILS = Rule(
    "example-fails",
    "error",
    "An answer under `examples: {pass: […], fail: […]}` gets the other verdict from its grader, "
    "with no model. `runner audit` tries the examples on a model, also those of an `llm` grader.",
)
UNTESTED = Rule(
    "graders-untested",
    "error",
    "A pattern did not compile or ran out of time, so the case's graders could not be tested.",
)
RULES = (
    ORACLE_FAILS,
    SPELLING_FAILS,
    EMPTY_PASSES,
    PROMPT_LEAKS,
    PARTIAL_LEAK,
    MUTANT_SURVIVES,
    WEAK_GRADER,
    LEFT_TO_JUDGE,
    EXAMPLE_FAILS,
    UNTESTED,
)
