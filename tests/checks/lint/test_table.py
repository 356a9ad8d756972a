"""Every rule: what triggers it, alone and on its line, and near misses that trigger nothing."""

import pytest

from casekit.checks.lint import RULES
from tests.support.validating import SOUND_GRADER, case_with, lint, places


def grader(settings, body=""):
    return "graders/g.md", f"---\n{settings}\n---\n{body}"


def regex(pattern, more="", body=""):
    return grader(f"type: regex\npattern: {pattern}\n{more}", body)


def bash(pattern, more=""):
    return grader(f"type: bash\npattern: {pattern}\n{more}")


def prompt(settings, body="What happened?"):
    return "prompt.md", f"---\n{settings}\n---\n{body}\n"


def conditions(text):
    return "conditions.json", text


STAGED = "files:\n  - src: a.pb\n    dst: trace.pb"

# rule: ([(file, line, a part of the message)], [near misses])
EXAMPLES = {
    "encoding": (
        [
            (("prompt.md", "Why?\ncafé".encode("cp1252")), 2, "0xE9"),
            (("prompt.md", "Why?".encode("utf-16")), 1, "UTF-16"),
            (("prompt.md", "Why?".encode("utf-16-le")), 1, "0x00"),
        ],
        [("prompt.md", "\ufeffcafé 启动")],
    ),
    "limit": (
        [
            (("prompt.md", "x" * (2**20 + 1)), 1, "1 MiB"),
            (prompt("x-a: " + "[" * 200_000), 2, "32 levels"),
            (prompt("x-a: &a [*a]"), 2, "32 levels"),
            (conditions("[" * 200_000), 1, "32 levels"),
        ],
        [("prompt.md", "x " * 2**19), prompt("x-a: " + "[" * 31 + "]" * 31)],
    ),
    "syntax": (
        [
            (("prompt.md", "\n---\nname: x\nWhy?"), 2, "never closed"),
            (prompt("files:\n\t- a.pb\n\t- b.pb"), 3, "tab"),
            (prompt("name: x\n\truns: 3"), 3, "tab"),
            (prompt("name:\xa0x\nruns: 3"), 2, "no-break space"),
            (prompt("name:x\nruns: 3"), 2, "a space after the colon"),
            (prompt("tags: [a, b\nruns: 3"), 2, "not valid YAML"),
            (prompt("name: é\nruns: \x07"), 3, "U+0007"),
            (prompt("name: x\nruns:\xa03\ntags: []"), 3, "no-break space"),
            (prompt("name: x\nruns:3\ntags: []"), 3, "a space after the colon"),
            (grader("type: llm\ncriteria: Names it.\n  Fails: any other."), 4, "`: `"),
            (conditions('{\n"conditions": {"a": {}},\n}'), 2, "no comma after"),
            (conditions('{\n// why\n"conditions": {"a": {}}}'), 2, "no comments"),
            (conditions("{\n'conditions': {}}"), 2, "double quotes"),
            (conditions(""), 1, "empty"),
        ],
        [
            prompt("name:\tx"),
            conditions('{\n\t"conditions": {"a": {"_doc": "\\ud83d\\ude00 // ,}"}}}'),
        ],
    ),
    "invalid-escape": (
        [
            (regex(r'"\d+ ms"'), 3, r"'\d+ ms'"),
            (
                grader('type: tool_order\nafter: Bash\nbefore: {tool: Read, input_match: "\\w"}'),
                4,
                r"'\w'",
            ),
        ],
        [regex(r'"\\d+ ms"'), regex(r'"a\tb\n\u00e9"')],
    ),
    "needs-quotes": (
        [
            (prompt("files:\n  - src: {repo}/a.pb\n    dst: a.pb"), 3, "'{repo}/a.pb'"),
            (prompt("files:\n  - {repo}/a.pb"), 3, "'{repo}/a.pb'"),
            (prompt("files: [{src: {repo}/a.pb, dst: b.pb}]"), 2, "'{repo}/a.pb'"),
            (prompt("name: Trap: no start"), 2, "'Trap: no start'"),
            (regex("[0-9]+ ms # why"), 3, "'[0-9]+ ms'"),
            (regex("% busy"), 3, "'% busy'"),
            (regex("!important"), 3, "a tag"),
            (regex("@Override"), 3, "'@Override'"),
            (regex("'can't'"), 3, "'can''t'"),
            (regex("x", "match: count: 2"), 4, "'count: 2'"),
            (grader("type: file_exists\npath: *.md"), 3, "an alias"),
        ],
        [regex("a:b[0-9]{2}"), prompt("files:\n  - src: '{repo}/a.pb'")],
    ),
    "missing-frontmatter": (
        [
            (("graders/g.md", "type: regex\npattern: x\n"), 1, "`---`"),
            (("prompt.md", "name: x\nruns: 3\n---\nWhy?"), 1, "sent to the agent"),
            (("prompt.md", "# Title\n---\ntags: [a]\n---\nWhy?"), 1, "sent to the agent"),
        ],
        [("prompt.md", "Why?\n---\nfiles: none that matter\n```\nruns: 3\n```")],
    ),
    "schema": (
        [
            (grader("type: regx\npattern: x\nflags: i"), 2, "Did you mean `regex`?"),
            (regex("x", "target: last-message"), 4, "Did you mean `last_message`?"),
            (regex("x", "match: not_contain"), 4, "Did you mean `not_contains`?"),
            (regex("x", "scored: 'false'"), 4, "must be true or false"),
            (regex("x", "weight: .nan"), 4, "must be a number"),
            (regex("x", "truth:\n  trace: a.pb"), 4, "`sql` is missing from `truth`"),
            (regex(""), 3, "`pattern` is empty"),
            (grader("type: regex"), 1, "`pattern` is missing"),
            (grader("type: number\nexpected: 3\nunit: parsec"), 4, "not a unit"),
            (grader("type:regex"), 1, "a space after"),
            (grader("type: llm\ncriteria:\n- a\n- b"), 3, "`|` block"),
            (grader("- a"), 1, "the top level must be keys with values"),
            (prompt("runs: -1"), 2, "at least 0"),
            (prompt("files: a.pb"), 2, "must be a list"),
            (conditions('{"conditions": {\n"a/b": {}}}'), 2, "no slash"),
        ],
        [regex("x", "target: all_text\nmatch: count:2\nflags:"), prompt("tags: [2024]\nruns:")],
    ),
    "bad-pattern": (
        [
            (regex("onCreate("), 3, "missing )"),
            (regex("((a{999}){999}){999}"), 3, "written out"),
            (regex("(a" * 20 + ")+" * 20), 3, "written out"),
        ],
        [regex(r"onCreate\("), regex("a{999}")],
    ),
    "cut-value": (
        [
            (regex("frame #12"), 3, "'frame #12'"),
            (regex("(a # b)"), 3, "'(a # b)'"),
            (regex("#12"), 3, "read as nothing"),
            (grader("type: llm\ncriteria: Names frame #12."), 3, "read as `Names frame`"),
            (grader("type: name\nask: Which?\nexpected: Worker #1"), 4, "read as `Worker`"),
            (grader("type: name\nask: Which?\nexpected:\n- Worker #1"), 5, "read as `Worker`"),
        ],
        [regex("Choreographer#doFrame"), regex("'frame' #12"), prompt("runs: 3 #few")],
    ),
    "maybe-cut-value": (
        [(regex("frame # 12"), 3, "'frame # 12'"), (prompt("name: Bug #12"), 2, "'Bug #12'")],
        [regex("frame  # the word"), prompt("name: Bug # why")],
    ),
    "backspace": (
        [(regex(r'"\bANR\\s+in\b"'), 3, r"'\bANR\s+in\b'"), (regex(r'"a\_b"'), 3, "no-break")],
        [regex(r'"\\bANR\\b"'), regex(r"'\bANR\b'"), regex(r"\bANR\b")],
    ),
    "block-newline": (
        [(regex("|\n  ANR"), 3, "`|-`"), (regex("|-\n  ANR|\n  hang"), 3, "one line")],
        [
            regex("|-\n  ANR"),
            regex("|\n  (?x) ANR\n  | hang"),
            grader("type: llm\ncriteria: |\n  x"),
        ],
    ),
    "not-text": (
        [
            (regex("1500"), 3, "a number"),
            (regex("no"), 3, "a boolean"),
            (regex("2024-01-31"), 3, "a date"),
            (regex("null"), 3, "'null'"),
            (regex("[abc]"), 3, "a list"),
            (regex("[cold, warm]"), 3, "'cold|warm'"),
            (regex("&mut self"), 3, "read as `self`"),
            (prompt("files:\n  - src: {repo}"), 3, "'{repo}'"),
            (regex("x", "examples:\n  pass:\n    - Reason: x"), 6, "'Reason: x'"),
        ],
        [regex("'1500'"), regex("!!str 1500"), regex("&p ANR", "x-same: *p"), prompt("name: 2024")],
    ),
    "doubled-backslash": (
        [
            (regex(r"'\\d+\\s*ms'"), 3, r"'\d+\s*ms'"),
            (regex(r"com\\.example"), 3, r"'com\.example'"),
            (regex(r"'\\bANR'"), 3, r"'\bANR'"),
        ],
        [
            regex(r"'C:\\data\\bin'"),
            regex(r"'[/\\]x'"),
            bash(r"""'a\\n|\\"b'"""),
            regex(r"'a\\d'", r"examples: {pass: ['a\d']}"),
        ],
    ),
    "misspelt-key": (
        [
            (grader("type: regex\npatern: x"), 3, "`pattern`"),
            (grader("tpye: regex\npattern: x"), 2, "`type`"),
            (regex("x", "flag: i"), 4, "`flags`"),
            (prompt("files:\n  - src: a.pb\n    dest: b.pb"), 4, "`dst`"),
            (conditions('{"conditions": {"a": {\n"plugin_dir": []}}}'), 2, "`plugin_dirs`"),
            (conditions('{"condition": {"a": {}}}'), 1, "`conditions`"),
        ],
        [regex("x", "flags: i")],
    ),
    "duplicate-key": (
        [
            (regex("a", "pattern: b"), 4, "line 3"),
            (conditions('{"conditions": {\n\t"a": {},\n\t"a": {}}}'), 3, "line 2"),
        ],
        [grader("x-base: &b {type: regex, pattern: a}\n<<: *b\npattern: b")],
    ),
    "misplaced-key": (
        [(bash("x", "match: not_contains"), 4, "`regex`"), (regex("x", "min: 2"), 4, "`bash`")],
        [bash("x", "min: 2")],
    ),
    "unknown-key": (
        [
            (prompt("author: me"), 2, "The keys here are"),
            (prompt("tag: [a]"), 2, "Did you mean `tags`?"),
            (bash("x", "flags: i"), 4, "(?i)"),
            (regex("x", "on: 1"), 4, "`on`"),
        ],
        [prompt("x-author: me\nrecipe: {name: anr, process: a}")],
    ),
    "unknown-rule": (
        [(regex("x", "ignore: [to-easy]"), 4, "Did you mean `too-easy`?")],
        [regex("x", "ignore: [weak-grader, no-truth, stale, backspace]")],
    ),
    "misread-number": (
        [(grader("type: number\nexpected: 0156\nunit: ms"), 3, "110")],
        [prompt("runs: 03\ntimeout_seconds: 1:30")],
    ),
    "runaway-pattern": (
        [
            (regex("(a+)+$"), 3, "'a' repeated"),
            (regex(r"^(\w+\s?)*$"), 3, "repeated"),
            (regex("took (a|aa)+b"), 3, "'took '"),
            (regex("(.*,){12}x"), 3, "repeated"),
            (regex("(x+x+)+y"), 3, "repeated"),
            (regex(r"(?:\d+,?)+ ms"), 3, "repeated"),
        ],
        [
            regex(r"\w+(\s\w+)*$"),
            regex("(a+)+"),
            regex("(a++)+$"),
            regex(r"(?:\w+\.)+Foo"),
            regex(r"a(?:\W+\w+){0,12}\W+b"),
            regex(r"(\d{1,3},)*\d{3} B"),
            regex("a.*b.*c"),
            regex(r"a(.|\n)*b"),
        ],
    ),
    "matches-empty": (
        [(regex("ANR|"), 3, "stray"), (regex("(leak)?"), 3, "required"), (regex("''"), 3, "empty")],
        [
            regex(r"^\s*$", "match: not_contains"),
            regex("^(?!.*leak)"),
            regex("^.{0,500}$"),
            bash("'.*'"),
        ],
    ),
    "anchored-command": (
        [(bash("^ls"), 3, "`^`"), (bash(r"a|^\s*ls"), 3, "`^`"), (bash(r"\.sql$"), 3, "`$`")],
        [bash("^.*ls"), bash(r"(^|\W)ls"), bash("'[^a]ls'"), regex("^ls", "target: bash_commands")],
    ),
    "unknown-flag": (
        [
            (regex("x", "flags: I"), 4, "Did you mean `i`?"),
            (regex("x", "flags: [IGNORECASE]"), 4, "Did you mean `i`?"),
            (regex("^x", "flags: im"), 4, "(?m)"),
        ],
        [regex("x", "flags: [i, s]"), regex("x", "flags: is"), regex("x", "flags: i, s")],
    ),
    "idle-flag": ([(regex("'[^a]'", "flags: mi"), 4, "`m`")], [regex("(?m)^x")]),
    "min-above-max": (
        [(bash("x", "min: 3\nmax: 2"), 5, "3"), (bash("x", "max: 0"), 4, "Add `min: 0`")],
        [bash("x", "min: 0\nmax: 0"), bash("x", "max: 1"), bash("x", "min: 3\nmax:")],
    ),
    "path-leaves-workspace": (
        [
            (prompt("files:\n  - src: a.pb\n    dst: x/../../a.pb"), 4, "`a.pb`"),
            (grader("type: file_exists\npath: /tmp/a.md"), 3, "`a.md`"),
            (regex("x", "target: {source: file, path: ../a.md}"), 4, "`a.md`"),
        ],
        [prompt("files:\n  - src: ../a.pb\n    dst: x/../..a.pb")],
    ),
    "duplicate-dst": (
        [
            (prompt("files:\n  - a/t.pb\n  - b/t.pb"), 4, "line 3"),
            (prompt("files:\n  - {src: a, dst: ./t}\n  - {src: b, dst: t/b}"), 4, "line 3"),
        ],
        [prompt("files:\n  - {src: a, dst: t/a}\n  - {src: a, dst: t/b}")],
    ),
    "unknown-variable": (
        [
            (prompt("files: ['{rpeo}/a.pb']"), 2, "Did you mean `{repo}`?"),
            (conditions('{"conditions": {"a": {"path": ["{assets}/bin"]}}}'), 1, "{assets}"),
        ],
        [
            prompt("files: ['${TRACES}/a.pb', '{evals}/b.pb']"),
            conditions('{"conditions": {"a": {"env": {"FORMAT": "{time} {level}"}}}}'),
        ],
    ),
    "unportable-pattern": (
        [(regex(r"\p{Han}"), 3, "bad escape"), (regex("(?<=a+)b"), 3, "fixed-width")],
        [regex("(?<=a)b++")],
    ),
    "unescaped-dot": (
        [
            (regex("com.example.app", "flags: i"), 3, r"'com\.example\.app'"),
            (regex("gms.persistent"), 3, "gmsxpersistent"),
            (regex(r"156.5\s*ms"), 3, r"'156\.5\s*ms'"),
        ],
        [
            regex(r"com\.example\.app|a.*b|c.?d|[a.b]|e.{0,9}f|\d.\d"),
            regex("cold.start", "flags: i"),
            regex("GPU.bound", body="It is GPU-bound."),
        ],
    ),
    "unseen-character": (
        [
            (regex("Signal\xa0Catcher"), 3, "NO-BREAK SPACE"),
            (regex("“ANR”"), 3, "'ANR'"),
            (regex("r'ANR'"), 3, "Write 'ANR'"),
            (regex("/anr/i"), 3, "'(?i)anr'"),
            (regex("|-\n  ANR  "), 3, "'ANR'"),
        ],
        [regex("5[ \xa0]ms"), regex("can’t"), regex("'ANR '"), regex("5\xa0?ms"), regex("/data/")],
    ),
    "empty-scored": ([(regex("x", "scored:"), 4, "no value")], [regex("x", "scored: no")]),
    "misspelt-tool": (
        [(grader("type: tool_used\ntool: bash"), 3, "`Bash`")],
        [grader("type: tool_used\ntool: BashOutput"), grader("type: tool_used\ntool: Task")],
    ),
    "unexpanded-variable": (
        [(grader("type: file_exists\npath: '{repo}/a.md'"), 3, "{repo}")],
        [grader("type: file_exists\npath: '{a}.md'")],
    ),
    "absolute-path": ([(prompt("files: [/data/a.pb]"), 2, "{repo}")], [prompt("files: [a.pb]")]),
    "misnamed-file": (
        [
            (("grader/g.md", SOUND_GRADER), 1, "`graders/`"),
            (("graders/g.yaml", "type: regex\n"), 1, "graders/g.md"),
            (("g.md", SOUND_GRADER), 1, "graders/g.md"),
        ],
        [("README.md", "Notes."), ("graders/g.md.off", SOUND_GRADER), ("graders/.g.md", "x")],
    ),
    "empty-prompt": ([(prompt("name: x", " "), 3, "empty")], [("prompt.md", "?")]),
    "no-scored-grader": (
        [(("graders/sound.md", regex("x", "scored: false")[1]), 1, "`scored: false`")],
        [regex("x", "scored: false")],
    ),
    "unstaged-file": (
        [
            (prompt(STAGED, "Hi.\nI saved ./trace.pb.gz."), 7, "Did you mean `trace.pb`?"),
            (prompt("", "请看launch.pftrace文件"), 4, "launch.pftrace"),
        ],
        [
            prompt(STAGED, "See `./trace.pb`. Write what you find to ./report.md."),
            prompt(STAGED, "I pulled /data/misc/t.pftrace, and https://a.dev/b.pb, as trace.pb."),
            prompt("files: [my é trace.pb]", "See ./my é trace.pb."),
        ],
    ),
}


def test_every_rule_has_a_trigger_and_a_near_miss():
    assert set(EXAMPLES) == {rule.id for rule in RULES}
    assert all(triggers and misses for triggers, misses in EXAMPLES.values())


def each(which):
    return [
        pytest.param(rule, example, id=f"{rule}-{number}")
        for rule, both in EXAMPLES.items()
        for number, example in enumerate(both[which])
    ]


@pytest.mark.parametrize(("rule", "example"), each(0))
def test_one_fault_gives_one_finding_on_its_line(suite, rule, example):
    file, line, said = example
    case_with(suite, *file)
    found = lint()
    assert places(found) == [(rule, line)], found
    assert said in found[0]["message"]


@pytest.mark.parametrize(("rule", "file"), each(1))
def test_a_near_miss_gives_no_finding(suite, rule, file):
    case_with(suite, *file)
    assert lint() == []
