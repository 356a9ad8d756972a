"""Writing cases in tests, and reading what was written."""

import json
import re
from pathlib import Path

from casekit.api import authoring
from casekit.grading.score import grade_text
from casekit.suite.document import read_markdown
from casekit.suite.load import load_case, load_suite
from casekit.synth import synthesize
from tests.support.parts import shared
from tests.support.suites import run_casekit
from tests.support.traces import json_trace

_REAL_APPS = {
    "target": "androidx.benchmark.integration.macrobenchmark.target",
    "nexuslauncher": "com.google.android.apps.nexuslauncher",
    "persistent": "com.google.android.gms.persistent",
    "systemui": "com.android.systemui",
    "chrome": "com.android.chrome",
    "9305": 9305,
}


def synthetic(scenario, seed=1, path=None):
    """Writes the trace, and returns its path and what was planted."""
    made = synthesize(scenario, seed)
    path = Path(path or f"{scenario}-{seed}.pftrace")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(made.data)
    return path, made.planted


def slices_trace(path, *slices):
    """Each slice is a name and its milliseconds. None spans the trace, as a wrapper would."""
    return json_trace(Path(path), *((name, ms * 1000) for name, ms in slices), ("end", 1))


def case_at(case_id, root="."):
    suite = load_suite(Path(root))
    return load_case(suite.cases_folder / case_id, suite.variables)


def new_case(case_id, trace, *arguments):
    result = run_casekit("new", case_id, "--trace", trace, *arguments)
    assert result.exit_code == 0, result.output
    return case_at(case_id)


def settings(case, grader):
    return read_markdown(case.folder / "graders" / f"{grader}.md").data


def values(case):
    """By grader, the value of each reading."""
    return {g.name: [truth.value for truth in g.truth] for g in case.graders if g.type != "llm"}


def failing(case, answer):
    return sorted(name for name, v in grade_text(case.graders, answer).items() if not v.passed)


def complaints(*arguments):
    """The errors and warnings of `validate`, apart from the lack of a baseline."""
    findings = json.loads(run_casekit("validate", "--format=json", *arguments).stdout)["findings"]
    return [f for f in findings if f["severity"] != "note" and f["rule"] != "unmeasured"]


def real_case(case_id, root="."):
    """The case on a shared trace whose id is a recipe, the trace's name and perhaps an app."""
    for trace in shared("traces").iterdir():
        slug = re.sub(r"[^a-z0-9]+", "-", trace.name.split(".")[0].lower())
        recipe, found, app = case_id.partition(f"-{slug}")
        if found:
            process = _REAL_APPS[app.lstrip("-")] if app else None
            authoring.new(case_id, recipe=recipe, trace=trace, process=process, suite=root)
            return case_at(case_id, root)
    raise LookupError(case_id)
