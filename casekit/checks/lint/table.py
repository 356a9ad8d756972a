"""Every lint rule. A new one is a `Rule` and its test in a module here, and a line below."""

from casekit.checks.lint import keys, patterns, quoting, settings, staging, syntax, whole_case
from casekit.checks.lint.field import Test
from casekit.findings import Rule
from casekit.suite import schema
from casekit.suite.document import ENCODING, LIMIT, SYNTAX

REPAIRING: dict[Rule, Test] = {
    quoting.CUT_VALUE: quoting.cut_value,
    quoting.BACKSPACE: quoting.backspace,
    quoting.BLOCK_NEWLINE: quoting.block_newline,
    quoting.NOT_TEXT: quoting.not_text,
    quoting.DOUBLED_BACKSLASH: quoting.doubled_backslash,
}
"""These can repair what they find. They run first, and the rest leave those values alone."""

ON_KEYS: dict[Rule, Test] = {
    keys.MISSPELT_KEY: keys.misspelt_key,
    keys.DUPLICATE_KEY: keys.duplicate_key,
    keys.MISPLACED_KEY: keys.misplaced_key,
    keys.UNKNOWN_KEY: keys.unknown_key,
    keys.UNKNOWN_RULE: keys.unknown_rule,
}

ON_VALUES: dict[Rule, Test] = {
    quoting.MISREAD_NUMBER: quoting.misread_number,
    patterns.BAD_PATTERN: patterns.bad_pattern,
    patterns.RUNAWAY_PATTERN: patterns.runaway_pattern,
    patterns.MATCHES_EMPTY: patterns.matches_empty,
    patterns.ANCHORED_COMMAND: patterns.anchored_command,
    settings.UNKNOWN_FLAG: settings.unknown_flag,
    settings.MIN_ABOVE_MAX: settings.min_above_max,
    settings.PATH_LEAVES_WORKSPACE: settings.path_leaves_workspace,
    staging.DUPLICATE_DST: staging.duplicate_dst,
    staging.UNKNOWN_VARIABLE: staging.unknown_variable,
    patterns.UNPORTABLE_PATTERN: patterns.unportable_pattern,
    patterns.UNESCAPED_DOT: patterns.unescaped_dot,
    patterns.UNSEEN_CHARACTER: patterns.unseen_character,
    settings.IDLE_FLAG: settings.idle_flag,
    settings.EMPTY_SCORED: settings.empty_scored,
    settings.MISSPELT_TOOL: settings.misspelt_tool,
    staging.UNEXPANDED_VARIABLE: staging.unexpanded_variable,
    staging.ABSOLUTE_PATH: staging.absolute_path,
    quoting.MAYBE_CUT_VALUE: quoting.maybe_cut_value,
}
"""In order. After an error, the rules below it leave that value alone."""

ALWAYS_ON = (
    ENCODING,
    LIMIT,
    SYNTAX,
    syntax.INVALID_ESCAPE,
    syntax.NEEDS_QUOTES,
    whole_case.MISSING_FRONTMATTER,
    schema.SCHEMA,
    patterns.BAD_PATTERN,
)
"""The file cannot be used with these, so `ignore` does not turn them off."""

ON_CASES = (
    whole_case.MISNAMED_FILE,
    whole_case.EMPTY_PROMPT,
    whole_case.NO_SCORED_GRADER,
    whole_case.UNSTAGED_FILE,
)

RULES = tuple(dict.fromkeys((*ALWAYS_ON, *REPAIRING, *ON_KEYS, *ON_VALUES, *ON_CASES)))
