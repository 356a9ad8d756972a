"""A suite whose skill names a column that does not exist, and a scripted model that follows it."""

import json
import re
import shutil

from msgspec import structs

from casekit.results.folder import read_grading, read_run_config, write_record
from tests.support.model import call, say, shell
from tests.support.suites import write, write_case
from tests.support.traces import json_trace

SKILL = """\
---
name: demo
description: Finds slow slices in Perfetto traces.
---
Read references/querying.md before you query. Report times in ms, as dur_ms.
"""
FLAWED = "SELECT name, dur_ms FROM slice ORDER BY dur_ms DESC LIMIT 40"
FIXED = "SELECT name, dur / 1e6 AS ms FROM slice ORDER BY dur DESC LIMIT 40"
QUERYING = "# Querying\n\nThe longest slices:\n\n```sql\n{}\n```\n"
FLAW = "skills/demo/references/querying.md:6"

LONG_QUERY = "\n".join(
    (
        "WITH steps AS (",
        "\n  UNION ALL\n".join(
            f"  SELECT dur FROM slice WHERE name = 'step{n}'" for n in range(12)
        ),
        ")",
        'SELECT sum(dur) AS "the total" FROM steps',
    )
)
CRITERIA = "It says that nothing else comes close."
ANSWER = """\
## Result

The longest slice is **{name}**, which took **400 ms**.

| slice | ms |
|---|--:|
| {name} | 400 |

![chart](https://example.invalid/chart.png) [run](javascript:alert(1)) <b>raw</b>
"""


def write_suite(suite, query=FLAWED, cases=("top",)):
    slices = ((f"step{n}", 1000 * (n + 1)) for n in range(39))
    json_trace(suite / "t.json", *slices, ("inflate", 400_000))
    truth = "truth: {trace: t.json, sql: 'SELECT name, dur FROM slice ORDER BY 2 DESC LIMIT 2', "
    truth += "value: [[inflate, 400000000], [step38, 39000000]]}"
    for case in cases:
        write_case(
            suite,
            case,
            "Which slice in ./t.json is the longest?",
            "files: [{src: '{evals}/t.json', dst: t.json}]",
            longest="type: name\nask: Which slice is the longest?\nexpected: inflate",
            alone=f"type: llm\ncriteria: {CRITERIA}\n{truth}",
        )
    skill = suite / "plugin/skills/demo"
    write(suite / "plugin/.claude-plugin/plugin.json", '{"name": "kit"}')
    write(skill / "SKILL.md", SKILL)
    write(skill / "references/querying.md", QUERYING.format(query))
    write(skill / "references/memory.md", "Heap dumps have no `dur_ms`.\n")
    conditions = {"skill": {"plugin_dirs": ["{evals}/plugin"], "tools": ["trace_processor"]}}
    indicators = {"sorted": {"tool": "Bash", "input_match": "ORDER BY"}}
    write(
        suite / "conditions.json", json.dumps({"conditions": conditions, "indicators": indicators})
    )
    return suite


def query(sql, text=""):
    return shell(f'trace_processor query t.json "{sql}"', text)


def follow_the_skill(request, further=()):
    """It runs the query that it finds in the skill, and corrects it if that fails."""
    folder = {"responses": "~/.agents/skills/demo", "gemini": "~/.gemini/skills/demo"}
    base = re.search(r"Base directory for this skill: (\S+)", request.text)
    skill = base[1] if base else folder.get(request.api)
    load = {
        "anthropic": call("Skill", skill="kit:demo"),
        "gemini": call("activate_skill", name="demo"),
    }
    taught = re.search(r"```sql\n(SELECT name, dur.*)\n", request.text)
    steps = [
        load.get(request.api, shell(f"cat {skill}/SKILL.md")),
        shell(f"cat {skill}/references/querying.md"),
        query(taught[1] if taught else "", "The skill has a query for this."),
    ]
    if "no such column" in request.text:
        steps += [query("PRAGMA table_info(slice)", "That column is **missing**."), query(FIXED)]
    steps += [*further, say(ANSWER.format(name="inflate"))]
    return steps[min(request.turn, len(steps) - 1)]


def long_investigation(request):
    further = [
        shell("trace_processor --help", "What else can the tool do?"),
        shell(f"cat > q.sql <<'EOF'\n{LONG_QUERY}\nEOF"),
        shell("trace_processor query -f q.sql t.json"),
        shell(r"printf '\033[31min red\033[0m\n'"),
        *(
            shell(f"head -c {1000 + n} t.json", f"Looking at part {n} of the file.")
            for n in range(11)
        ),
    ]
    return follow_the_skill(request, further)


def write_many(results, investigated, cases=21, runs=5):
    """A condition for each CLI, with copies of its trial. Some of gemini's name the wrong slice."""
    names = [f"case-{number:02}" for number in range(cases)]
    for agent, source in investigated.items():
        trial = source / "skill/top/run-0"
        grading = read_grading(trial)
        shutil.copytree(source / "condition-files", results / "condition-files", dirs_exist_ok=True)
        for case in names:
            for run in range(runs):
                folder = results / agent / case / f"run-{run}"
                shutil.copytree(trial, folder, ignore=shutil.ignore_patterns("workspace"))
                wrong = agent == "gemini" and case in names[-5:] and run >= runs - 2
                if wrong:
                    write(folder / "final_answer.md", ANSWER.format(name="step38"))
                write_record(folder / "grading.json", _judged(grading, wrong))
    config = read_run_config(source)
    config = structs.replace(
        config,
        conditions=dict.fromkeys(investigated, config.conditions["skill"]),
        condition_files=dict.fromkeys(investigated, config.condition_files["skill"]),
        cases=tuple(names),
        case_facts={c: structs.replace(config.case_facts["top"], inputs=(c,)) for c in names},
        planned=dict.fromkeys(investigated, dict.fromkeys(names, runs)),
    )
    write_record(results / "run_config.json", config)
    return results


def _judged(grading, wrong):
    alone, longest = grading.graders
    graders = (
        structs.replace(alone, passed=not wrong, evidence="judge: scripted"),
        structs.replace(longest, passed=False, said="step38", spans=()) if wrong else longest,
    )
    score = float(not wrong)
    return structs.replace(
        grading, graders=graders, score=score, all_passed=not wrong, partial=False
    )
