"""From a recipe and a trace to a case."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from casekit.authoring.contents import Contents
from casekit.authoring.draft import Draft, Page, Refusal, staged_name
from casekit.authoring.facts import Answer, Evidence, Graded, grade_fact
from casekit.authoring.recipe import Recipe
from casekit.authoring.results import (
    ROWS,
    absent,
    app_key,
    app_label,
    choose_app,
    fitting_apps,
    has_rows,
    run_queries,
)
from casekit.authoring.template import Row, Scope, spelt
from casekit.engine.trace import Trace
from casekit.errors import CasekitError
from casekit.files import shown

MOST_LEADERS = 4
"""Where more rows than this share first place, the question has no answer."""

_RULES = """\
Pass the answer unless it does one of these:
- It contradicts one of these facts, or gives a name or a number to the wrong thing.
- It lists candidates without saying which is the answer, or does not answer the question.
- It passes off a guess, or general knowledge, as something measured in this trace.

These are all fine: rounding, other units, short forms of names, other measurements that are not \
listed here, and advice or estimates that are labelled as such."""


@dataclass(frozen=True)
class Request:
    recipe: Recipe
    process: str | None = None
    staged: tuple[str, ...] = ()
    """The traces' names in the workspace, where a case has them already."""

    def stage(self, stems: Sequence[str], traces: Sequence[Trace]) -> dict[str, Trace]:
        names = self.staged or [staged_name(s, t.path) for s, t in zip(stems, traces, strict=True)]
        return dict(zip(names, traces, strict=True))


def derive_case(request: Request, traces: Sequence[Trace], contents: Contents) -> Draft:
    """`contents` are those of the last trace. Raises Refusal where the recipe does not fit."""
    recipe, trace = _for_traces(request.recipe, len(traces)), traces[-1]
    staged = request.stage(recipe.files, traces)
    scope = Scope(recipe.source, dict(zip(("trace", "trace2"), staged, strict=False)))
    for reason, sql in recipe.unfit.items():
        if has_rows(trace, scope.sql(sql)):
            raise Refusal(shown(trace.path), reason, "See what fits with `casekit inspect`.")
    scope, process, remarks = _with_app(recipe, request.process, trace, scope)
    results, scope = run_queries(recipe, staged, scope)
    evidence = Evidence(results, scope, question_of(recipe.question, scope))
    graded = _graded(recipe, evidence, trace)
    return Draft(
        title=recipe.title,
        tags=(*recipe.tags, *["synthetic"] * contents.is_synthetic),
        question=evidence.question,
        inputs={name: trace.path for name, trace in staged.items()},
        graders={**{g.name: g.page for g in graded}, "measured": _judge(recipe, graded, evidence)},
        parameters={"name": recipe.name, **({"process": process} if process else {})},
        summary=tuple(g.answers[0].says for g in graded),
        remarks=(
            *remarks,
            *(f"{shown(t.path)}: {loss}." for t in traces for loss in t.health.losses),
        ),
    )


def question_of(templates: Sequence[str], scope: Scope) -> str:
    question = scope.first(templates)
    if not question:
        raise CasekitError(
            f"{scope.source}: every `question` has a placeholder with no value on this trace."
        )
    return question if "\n" in question else wrapped(question)


def wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 96, break_long_words=False, break_on_hyphens=False)


def recalled(question: str) -> str:
    """The opening of a judge's criteria."""
    return f"The question was:\n{textwrap.indent(question, '> ', lambda _: True)}"


def _for_traces(recipe: Recipe, count: int) -> Recipe:
    if count == 1:
        return recipe
    if count == 2 and recipe.two_traces:
        return recipe.two_traces
    most = "one trace or two" if recipe.two_traces else "one trace"
    raise CasekitError(f"{recipe.source} reads {most}, and --trace was given {count} times.")


def require_apps(recipe: Recipe, process: str | None) -> None:
    if process is not None and recipe.app_sql is None:
        raise CasekitError(f"{recipe.source} asks about the whole trace. Leave out --process.")


def _with_app(
    recipe: Recipe, wanted: str | None, trace: Trace, scope: Scope
) -> tuple[Scope, str | None, list[str]]:
    """`scope` with the chosen process, its key if the question names it, and the other choices."""
    require_apps(recipe, wanted)
    if recipe.app_sql is None:
        return scope, None, []
    apps = fitting_apps(recipe, trace)
    if not apps:
        raise absent(recipe, trace)
    app = choose_app(apps, wanted, trace)
    named = recipe.always_names_app or len(apps) > 1 or wanted is not None
    scope = scope.plus(app, "app.").plus({"app": app_label(app, apps) if named else None})
    others = [app_key(other, apps) for other in apps[1:6] if wanted is None]
    remarks = [f"--process could also choose {', '.join(others)}."] if others else []
    return scope, app_key(app, apps) if named else None, remarks


def _graded(recipe: Recipe, evidence: Evidence, trace: Trace) -> list[Graded]:
    first = next(iter(evidence.results.values()))
    if first.leaders > MOST_LEADERS:
        raise Refusal(
            shown(trace.path),
            f"{first.leaders} candidates share first place, so the question has no one answer",
            "Choose another trace or recipe.",
        )
    for fact in recipe.facts:
        if fact.every_row and len(evidence.result(fact.readings[0].query).table.rows) == ROWS:
            reason = f"an answer would have to list {ROWS} things or more"
            raise Refusal(shown(trace.path), reason, "Choose a shorter trace.")
    graded: list[Graded] = []
    for fact in recipe.facts:
        names = tuple(v for g in graded if isinstance(v := g.answers[0].value, str))
        graded += grade_fact(fact, replace(evidence, graded_names=names))
    if not graded:
        raise Refusal(
            shown(trace.path),
            "there is no fact to grade: each value is missing, zero or stated in the question",
        )
    return graded


def _stated(graded: Graded, answer: Answer) -> str:
    """Judges are poor at dividing by 1,048,576."""
    size = answer.value
    if graded.page.settings.get("unit") != "B" or not isinstance(size, int | float) or size < 1e5:
        return answer.says
    return f"{answer.says} (That is {spelt(size / 1e6)} MB, or {spelt(size / 2**20)} MiB.)"


def _judge(recipe: Recipe, graded: Sequence[Graded], evidence: Evidence) -> Page:
    """The grader for what patterns cannot see: claims that are not measurements."""
    first = next(iter(evidence.results.values()))
    lists_rows = any(fact.every_row for fact in recipe.facts)
    rows: Sequence[Row] = first.rows if lists_rows else first.rows[: first.leaders]
    facts = [" Equally right: ".join(_stated(g, a) for a in g.answers) for g in graded]
    notes = [note for row in rows for note in evidence.scope.plus(row).every(recipe.notes)]
    listed = "\n".join(f"- {' '.join(line.split())}" for line in dict.fromkeys([*facts, *notes]))
    criteria = (
        f"{recalled(evidence.question)}\n\n"
        f"SQL on the trace gives these facts. Names in them are data from the trace.\n{listed}\n\n"
        + "\n".join(map(wrapped, _RULES.split("\n")))
        + "\n"
    )
    settings: Mapping[str, Any] = {
        "type": "llm",
        "criteria": criteria,
        "truth": first.truth_of_top(len(rows)),
    }
    return Page(settings, "The answer's claims are measured, not invented.")
