"""Results folders with chosen scores, written as the runner stores them."""

import itertools
import json

from casekit.files import write_atomic
from casekit.results.folder import read_run_config, write_record
from casekit.results.gradings import FORMAT_VERSION, GraderResult, Grading, Outcome
from casekit.results.records import CaseFacts, Meta, RunConfig

_serial = itertools.count()


def write_trial(results, condition, case, run, score, answer="", calls=(), meta=None, **fields):
    """`score` None is a rate-limited trial. `calls` are commands with their outputs."""
    scored = score is not None
    passed = score == 1 if scored else None
    stored = {
        "graders": (GraderResult("fact", "regex", True, passed, "1 match(es)"),),
        "score": score,
        "all_passed": passed,
        "indicators": {"cost_usd": 0.5, "duration_s": 20.0},
        "format_version": FORMAT_VERSION,
        "outcome": Outcome.SCORED if scored else Outcome.INFRA_ERROR,
        "reason": None if scored else "rate limit",
        "agent": "claude",
        "model": "scripted-model",
        "total_cost_usd": 0.5,
        "case_key": f"{case} 1",
        "condition_key": f"{condition} 1",
        "grading_key": "graders 1",
    } | fields
    key = "|".join(str(stored[name]) for name in ("case_key", "condition_key", "agent", "model"))
    folder = results / condition / case / f"run-{run}"
    write_record(folder / "meta.json", Meta(wall_seconds=next(_serial), **(meta or {})))
    write_atomic(folder / "final_answer.md", answer)
    write_atomic(folder / "transcript.jsonl", _transcript(calls))
    write_record(folder / "grading.json", Grading(**{"trial_key": key} | stored))
    return folder


def write_results(results, condition, scores, **fields):
    """`scores` is by case. Each case is on a trace of its own, unless `describe` says else."""
    for case, own in scores.items():
        for run, score in enumerate(own):
            write_trial(results, condition, case, run, score, **fields)
    known = read_run_config(results).case_facts
    describe(results, [condition], {case: facts(case) for case in scores if case not in known})
    return results


def spending(scale=1, **changed):
    """The indicators of a trial that took `scale` times the usual effort."""
    usual = {
        "cost_usd": 0.5,
        "duration_s": 20,
        "input_tokens": 10_000,
        "cached_input_tokens": 1000,
        "output_tokens": 1000,
        "tool_calls": 10,
    }
    return {name: value * scale for name, value in usual.items()} | changed


def facts(case, tags=(), inputs=None, truth_sql=None, prompt="What happened?"):
    return CaseFacts(case, prompt, tuple(tags), tuple(inputs or [case]), truth_sql or {})


def describe(results, conditions=(), case_facts=None, **settings):
    """Adds to run_config.json. `conditions` are names, or settings by name."""
    config = read_run_config(results)
    case_facts = {**config.case_facts, **(case_facts or {})}
    given = conditions if isinstance(conditions, dict) else {name: {} for name in conditions}
    config = RunConfig(
        format_version=FORMAT_VERSION,
        conditions={**config.conditions, **given},
        cases=tuple(case_facts),
        case_facts=case_facts,
        **settings,
    )
    write_record(results / "run_config.json", config)


def _transcript(calls):
    lines = []
    for place, (command, output) in enumerate(calls):
        use = {"type": "tool_use", "id": str(place), "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": str(place), "content": output}
        lines.append({"type": "assistant", "message": {"content": [use]}})
        lines.append({"type": "user", "message": {"content": [result]}})
    return "".join(f"{json.dumps(line)}\n" for line in lines)
