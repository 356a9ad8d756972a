"""From a recipe and its traces to a case."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from casekit.authoring.contents import read_contents
from casekit.authoring.draft import Draft, Page, Refusal
from casekit.authoring.facts import Answer, Graded, grade_fact
from casekit.authoring.queries import (
    Queries,
    absent,
    app_key,
    app_label,
    choose_app,
    fitting_apps,
    has_rows,
    time_limit_explained,
)
from casekit.authoring.recipe import Recipe
from casekit.authoring.request import Request, question_for, quoted_question, wrapped
from casekit.authoring.template import Scope, spelt
from casekit.authoring.traps import derive_trap
from casekit.checks.hints import given_away, words_of_file
from casekit.engine.evaluate import ROWS, CachedTrace
from casekit.errors import CasekitError
from casekit.files import shown

APPS_TRIED = 5
"""Without --process, how many of the best apps may turn out to have nothing to ask about."""

MOST_LEADERS = 4
"""Where more rows than this share first place, the question has no answer."""

_JUDGE_RULES = """\
Pass the answer unless it does one of these:
- It contradicts one of these facts, or gives a name or a number to the wrong thing.
- It lists candidates without saying which is the answer, or does not answer the question.
- It passes off a guess, or general knowledge, as something measured in this trace.

These are all fine: rounding, other units, short forms of names, other measurements that are not \
listed here, and advice or estimates that are labelled as such."""


def derive(request: Request, traces: Sequence[CachedTrace]) -> Draft:
    """The case that the request asks for. Raises Refusal where it does not fit the traces."""
    if request.trap and len(traces) > 1:
        raise CasekitError("A trap is made from one trace. Give --trace once.")
    source, remarks = request.source, []
    if isinstance(source, Recipe):
        recipe, parameters = _for_traces(source, len(traces)), {}
    else:
        recipe = source.recipe(traces, request.question, request.trap)
        parameters = source.parameters
        if not request.question:
            remarks.append("The prompt shows the query. Give --question to ask in words.")
    if request.process is not None and recipe.app_sql is None:
        raise CasekitError(f"{recipe.source} asks about the whole trace. Leave out --process.")
    with time_limit_explained(recipe):
        draft = (
            derive_trap(request, recipe, traces[0])
            if request.trap
            else _case(request, recipe, traces)
        )
    if parameters and len(traces) == 1:
        graded = {re.sub(r"-\d+$", "", name) for name in draft.graders} | draft.graders.keys()
        remarks += [
            f"{fact.name} has no grader: its value is NULL, or the question states it."
            for fact in recipe.facts
            if fact.name not in graded
        ]
    if request.question:
        parameters["question"] = request.question
    return replace(
        draft,
        tags=(*draft.tags, *["synthetic"] * read_contents(traces[-1]).is_synthetic),
        parameters={**draft.parameters, **parameters},
        remarks=(*draft.remarks, *remarks),
    )


def derive_first(requests: Sequence[Request], traces: Sequence[CachedTrace]) -> Draft:
    """The case of the first request that fits. One whose premise holds is preferred."""
    if len(requests) == 1:
        return derive(requests[0], traces)
    reasons = {}
    for request in (*(replace(each, needs_premise=True) for each in requests), *requests):
        recipe = request.source
        assert isinstance(recipe, Recipe)
        if recipe.for_traces(len(traces)) and (recipe.app_sql or request.process is None):
            try:
                return derive(request, traces)
            except Refusal as refusal:
                reasons[recipe.name] = refusal.reason
    if not reasons:
        return derive(requests[0], traces)
    said = "; ".join(f"{name}: {reason}" for name, reason in reasons.items())
    raise Refusal(shown(traces[-1].path), f"no recipe of that name fits ({said})")


def _for_traces(recipe: Recipe, count: int) -> Recipe:
    if found := recipe.for_traces(count):
        return found
    reads = "two traces" if len(recipe.files) == 2 else "one trace"
    reads += " or two" if recipe.two_traces else ""
    given = "once" if count == 1 else f"{count} times"
    raise CasekitError(f"{recipe.source} reads {reads}, and --trace was given {given}.")


def _case(request: Request, recipe: Recipe, traces: Sequence[CachedTrace]) -> Draft:
    trace, staged = traces[-1], request.stage(recipe.files, traces)
    names = dict(zip(("trace", "trace2"), staged, strict=False))
    scope = Scope(recipe.source, {**names, "seed": int(trace.sha256[:7], 16)})
    for reason, sql in recipe.unfit.items():
        if has_rows(trace, scope.sql(sql)):
            raise Refusal(shown(trace.path), reason, "See what fits with `casekit inspect`.")
    queries, process, remarks = _about_an_app(recipe, request.process, staged, scope)
    for reason, condition in recipe.premise.items():
        if not has_rows(trace, queries.scope.sql(f"SELECT 1 WHERE {condition}")):
            reason = queries.scope.fill(reason, lambda cell: spelt(cell or 0))
            if request.needs_premise:
                raise Refusal(shown(trace.path), reason)
            remarks.append(f"The question's premise is weak: {reason}. --question rewords it.")
    question = question_for(request, recipe.question, queries.scope, recipe.given)
    found = _facts(queries)
    if request.question:
        question = _with_options(question, found)
    graded = _worth_grading(found, queries, question)
    hint = _hint(recipe, queries.scope, graded)
    if recipe.hint and not hint:
        remarks.append("The case has no hint, since the recipe's would give an answer away.")
    return Draft(
        title=recipe.title,
        tags=(
            *recipe.tags,
            *["diagnosis"] * (recipe.is_diagnosis and "diagnosis" not in recipe.tags),
        ),
        question=question,
        hint=hint,
        inputs={name: trace.path for name, trace in staged.items()},
        graders={
            **{g.name: g.page for g in graded},
            "measured": _measured_grader(queries, graded, question),
        },
        parameters={"name": recipe.name, **({"process": process} if process else {})},
        summary=tuple(g.answers[0].says for g in graded),
        remarks=(
            *remarks,
            *(f"{shown(t.path)}: {loss}." for t in traces for loss in t.health.losses),
        ),
    )


def _with_options(question: str, found: Sequence[Graded]) -> str:
    """Lists the options of each choice of which the question names one, as "Is it better?" does."""
    for settings in (each.page.settings for each in found):
        options = settings.get("options", ())
        if any(given_away({**settings, "expected": option}, question) for option in options):
            choices = f"Choose from: {', '.join(options[:-1])} or {options[-1]}."
            question += f"\n\n{wrapped(choices)}"
    return question


def _about_an_app(
    recipe: Recipe, wanted: str | None, staged: Mapping[str, CachedTrace], scope: Scope
) -> tuple[Queries, str | None, list[str]]:
    """The queries about the chosen process, its key if the question names it, and other choices."""
    queries = Queries(recipe, staged, scope)
    if recipe.app_sql is None and queries.first.rows:
        return queries, None, []
    apps = fitting_apps(recipe, queries.trace)
    named = recipe.always_names_app or len(apps) > 1 or wanted is not None
    for app in [choose_app(apps, wanted, queries.trace)] if wanted and apps else apps[:APPS_TRIED]:
        label = app_label(app, apps) if named else None
        queries = Queries(recipe, staged, scope.plus(app, "app.").plus({"app": label}))
        if queries.first.rows:
            others = [app_key(other, apps) for other in apps[:6] if other != app and not wanted]
            remarks = [f"--process could also choose {', '.join(others)}."] if others else []
            return queries, app_key(app, apps) if named else None, remarks
    raise absent(recipe, queries.trace)


def _facts(queries: Queries) -> list[Graded]:
    """The facts that the trace has. Raises Refusal where the question would be unfair."""
    recipe, where = queries.recipe, shown(queries.trace.path)
    if queries.first.leaders > MOST_LEADERS:
        tied = queries.first.leaders
        reason = f"{tied} candidates share first place, so the question has no one answer"
        raise Refusal(where, reason, "Choose another trace or recipe.")
    for fact in recipe.facts:
        is_long = fact.every_row or fact.kind == "list"
        if is_long and len(queries[fact.readings[0].column.query].rows) == ROWS:
            reason = f"an answer would have to list {ROWS} things or more"
            raise Refusal(where, reason, "Choose a shorter trace.")
    return [each for fact in recipe.facts for each in grade_fact(fact, queries)]


def _worth_grading(found: Sequence[Graded], queries: Queries, question: str) -> list[Graded]:
    """Leaves out the facts that the case itself would give away."""
    asks = "\n".join(each.page.settings.get("ask", "") for each in found)
    public = [question, *map(words_of_file, queries.traces)]
    graded: list[Graded] = []
    for each in found:
        settings = each.page.settings
        is_public = any(given_away(settings, text) for text in public)
        if not (is_public or given_away(settings, asks, in_part=True) or _repeats(each, graded)):
            graded.append(each)
    if not graded:
        reason = "there is no fact to grade: each value is missing, zero or stated in the question"
        raise Refusal(shown(queries.trace.path), reason)
    return graded


def _repeats(graded: Graded, earlier: Sequence[Graded]) -> bool:
    """Whether an earlier grader asks for the same name, as for a thread named after its process."""
    return graded.only_name is not None and any(g.only_name == graded.only_name for g in earlier)


def _hint(recipe: Recipe, scope: Scope, graded: Sequence[Graded]) -> str:
    """The first of the recipe's hints that gives nothing away."""
    for hint in scope.every(recipe.hint):
        if not any(given_away(each.page.settings, hint, in_part=True) for each in graded):
            return (hint.strip() if "\n" in hint.strip() else wrapped(hint)) + "\n"
    return ""


def _with_megabytes(graded: Graded, answer: Answer) -> str:
    """An answer's sentence, with a large size also in MB and MiB. Judges divide poorly."""
    size = answer.value
    if graded.page.settings.get("unit") != "B" or not isinstance(size, int | float) or size < 1e5:
        return answer.says
    return f"{answer.says} (That is {spelt(size / 1e6)} MB, or {spelt(size / 2**20)} MiB.)"


def _measured_grader(queries: Queries, graded: Sequence[Graded], question: str) -> Page:
    """The judge's grader, which fails an answer that passes off a guess as a measurement."""
    recipe, first = queries.recipe, queries.first
    lists_rows = any(fact.every_row for fact in recipe.facts)
    rows = first.rows if lists_rows else first.rows[: first.leaders]
    facts = [" Equally right: ".join(_with_megabytes(g, a) for a in g.answers) for g in graded]
    notes = [note for row in rows for note in queries.scope.plus(row).every(recipe.notes)]
    listed = "\n".join(f"- {' '.join(line.split())}" for line in dict.fromkeys([*facts, *notes]))
    criteria = (
        f"{quoted_question(question)}\n\n"
        f"SQL on the trace gives these facts. Names in them are data from the trace.\n{listed}\n\n"
        + "\n".join(map(wrapped, _JUDGE_RULES.split("\n")))
        + "\n"
    )
    words = set(re.findall(r"-?[\d.]*\d", listed))
    quoted = [
        column
        for column in first.table.columns
        if all(
            cell in listed if isinstance(cell, str) else spelt(cell) in words
            for cell in (row[column] for row in rows)
        )
    ]
    if quoted:
        truth = first.truth(quoted, range(len(rows)))
    else:
        truth = {k: v for k, v in graded[0].answers[0].truth.items() if k not in ("check", "naive")}
    truth["engine"] = queries.trace.version
    settings = {"type": "llm", "criteria": criteria, "truth": truth}
    return Page(settings, "The answer's claims are measured, not invented.")
