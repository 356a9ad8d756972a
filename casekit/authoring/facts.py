"""From the facts of a recipe to graders, each confirmed by its second query."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import groupby
from typing import Any

from casekit.authoring.draft import Page, Refusal
from casekit.authoring.queries import Queries, Result
from casekit.authoring.recipe import Column, FactRecipe, Reading
from casekit.authoring.template import Scope, spelt, tidy
from casekit.checks.truth import confirms, would_pass
from casekit.checks.truth_grader import written
from casekit.engine.evaluate import ROWS
from casekit.errors import CasekitError
from casekit.files import shown
from casekit.grading.facts import UNKNOWN
from casekit.grading.names import Spellings, escape, without_signature
from casekit.grading.short_forms import LONG
from casekit.grading.types import parse_check
from casekit.suite.case import Scalar

RIVALS = 6
"""The most rivals that a grader lists."""


@dataclass(frozen=True)
class Answer:
    """One right value of a fact."""

    value: Scalar
    says: str
    scope: Scope
    row: int
    truth: dict[str, Any]


@dataclass(frozen=True)
class Graded:
    """A fact that the trace has, and its grader."""

    name: str
    answers: Sequence[Answer]
    page: Page
    only_name: Scalar = None
    """The value, where the fact is a single name."""


def grade_fact(fact: FactRecipe, queries: Queries) -> Iterator[Graded]:
    """The fact's graders, if the trace has it. Raises Refusal where its check disagrees."""
    build = _unknown if fact.is_unknown else _lists if fact.kind == "list" else _single_values
    found = list(build(fact, queries))
    for number, (answers, settings) in enumerate(found, 1):
        blocks = [{**answer.truth, "says": answer.says} for answer in answers]
        if invented := answers[0].scope.first(fact.invented):
            blocks[0]["invented"] = invented
        for block in blocks:
            block["engine"] = queries.trace.version
        others = "".join(f"\n\nAlso right: {answer.says}" for answer in answers[1:])
        truth = blocks if len(blocks) > 1 else blocks[0]
        name = f"{fact.name}-{number}" if len(found) > 1 else fact.name
        page = Page({**settings, "truth": truth}, answers[0].says + others)
        is_name = fact.kind == "name" and not fact.every_row
        yield Graded(name, answers, page, answers[0].value if is_name else None)


_Found = Iterator[tuple[list[Answer], dict[str, Any]]]
"""For each grader, the answers of which any passes, and its keys apart from `truth`."""


def _single_values(fact: FactRecipe, queries: Queries) -> _Found:
    main = fact.readings[0]
    result = queries[main.column.query]
    every: list[Answer] = []
    if fact.every_row:
        rows = range(len(result.rows))
        groups = [[answer] for row in rows if (answer := _answer(fact, main, row, queries))]
    else:
        tied = [_answer(fact, main, row, queries) for row in range(result.leaders)]
        # Where a leader has no value, an answer that picks it cannot state one.
        if not tied or None in tied:
            return
        others = (
            _answer(fact, reading, row, queries)
            for reading in fact.readings[1:]
            for row in range(queries[reading.column.query].leaders)
        )
        distinct: dict[str, Answer] = {}
        every = list(filter(None, (*tied, *others)))
        for answer in every:
            distinct.setdefault(spelt(answer.value), answer)
        groups = [list(distinct.values())]
    for answers in groups:
        settings = _KINDS[fact.kind](fact, answers, queries) | _by_name(fact, every, queries)
        _valid(fact, settings, queries)
        first = answers[0].row
        _add_check(fact, answers, settings, queries, range(first, first + 1))
        _add_naive(fact, answers[0], settings, queries, range(first, first + 1))
        yield answers, settings


def _lists(fact: FactRecipe, queries: Queries) -> _Found:
    """One list for each run of rows that fill `ask` alike."""
    reading = fact.readings[0]
    result, name = queries[reading.column.query], reading.column.name
    columns = [name, *filter(None, [fact.numbers])]
    runs = groupby(
        range(len(result.rows)), lambda row: _scope(reading.column, row, queries).first(fact.ask)
    )
    groups = [list(rows) for _, rows in runs]
    right = list(map(spelt, result.column(name)))
    for rows in groups or [[]] * fact.keep_zero:
        members = list(filter(None, (_answer(fact, reading, row, queries) for row in rows)))
        if rows and not members:
            continue
        span = range(rows[0], rows[-1] + 1) if len(groups) > 1 else range(ROWS)
        names = {spelt(member.value): member for member in members}
        expected: Any = list(names)
        if fact.numbers:
            cells = result.column(fact.numbers)
            expected = {n: _as_number(fact, cells[m.row], queries) for n, m in names.items()}
        unit = "" if fact.unit == "count" else f" {fact.unit}"
        said = [f"{n} ({spelt(expected[n])}{unit})" if fact.numbers else n for n in names]
        scope = _scope(reading.column, span.start, queries).plus(
            {"value": ", ".join(said) or "none"}
        )
        each = " ".join(member.says for member in names.values())
        says = each if fact.every_row else _says(reading, scope)
        answer = Answer(None, says, scope, span.start, result.truth(columns, span))
        aliases = {n: found for n, m in names.items() if (found := _aliases(fact, m))}
        settings = {
            **_head(fact, "list", scope, expected),
            **(_measure(fact, scope) if fact.numbers else {}),
            **_not_empty(aliases=aliases, form=fact.form, rivals=_rivals(fact, right, queries)),
        }
        _add_check(fact, [answer], _valid(fact, settings, queries), queries, span)
        _add_naive(fact, answer, settings, queries, span)
        yield [answer], settings


def _unknown(fact: FactRecipe, queries: Queries) -> _Found:
    reading = fact.readings[0]
    result, column = queries[reading.column.query], reading.column.name
    if not (result.rows and result.column(column)[0] if column else not result.rows):
        reason = f"nothing keeps it from telling {fact.name}"
        raise Refusal(shown(queries.trace.path), reason, "Choose another trace or recipe.")
    scope = _scope(reading.column, 0, queries)
    truth = result.truth([column] if column else (), range(1))
    answer = Answer(None, _says(reading, scope), scope, 0, truth)
    settings = _head(fact, fact.kind, scope, UNKNOWN)
    settings |= _not_empty(unit=fact.unit, options=_options(fact, scope, queries))
    _add_check(fact, [answer], _valid(fact, settings, queries), queries, range(1))
    _add_naive(fact, answer, settings, queries, range(1))
    yield [answer], settings


def _answer(fact: FactRecipe, reading: Reading, row: int, queries: Queries) -> Answer | None:
    result, name = queries[reading.column.query], reading.column.name
    value = result.column(name)[row]
    if value is None or not (value.strip() if isinstance(value, str) else math.isfinite(value)):
        return None
    if value == 0 and not fact.keep_zero:
        return None
    scope = _scope(reading.column, row, queries).plus({"value": value})
    truth = result.truth([name], range(row, row + 1))
    return Answer(value, _says(reading, scope), scope, row, truth)


def _scope(column: Column, row: int, queries: Queries) -> Scope:
    result = queries[column.query]
    cells = result.rows[row] if result.rows else result.top
    return queries.scope.plus(cells, f"{column.query}.").plus({"row": row + 1, **cells})


def _says(reading: Reading, scope: Scope) -> str:
    says = scope.first(reading.says)
    if not says:
        raise CasekitError(
            f"{scope.source}: every `says` of {reading.column} has a placeholder "
            "with no value on this trace. Add one that needs only {value}."
        )
    return says


def _head(fact: FactRecipe, kind: str, scope: Scope, expected: Any) -> dict[str, Any]:
    return {"type": kind, "ask": scope.first(fact.ask), "expected": expected}


def _not_empty(**settings: Any) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value}


def _one_or_all(values: Sequence[Any]) -> Any:
    return list(values) if len(values) > 1 else values[0]


def _valid(fact: FactRecipe, settings: dict[str, Any], queries: Queries) -> dict[str, Any]:
    try:
        if not settings.get("ask", True):
            raise ValueError("every `ask` has a placeholder with no value on this trace.")
        re.compile(settings.get("pattern", ""))
        parse_check(settings)
    except (ValueError, re.error) as error:
        raise CasekitError(f"{queries.recipe.source}: the fact {fact.name}: {error}") from error
    return settings


def _number(fact: FactRecipe, answers: Sequence[Answer], queries: Queries) -> dict[str, Any]:
    expected = [_as_number(fact, answer.value, queries) for answer in answers]
    return {
        **_head(fact, "number", answers[0].scope, _one_or_all(expected)),
        **_measure(fact, answers[0].scope),
        **_not_empty(near=_near(fact, answers)),
    }


def _by_name(fact: FactRecipe, answers: Sequence[Answer], queries: Queries) -> dict[str, Any]:
    """The key `of`, where the right numbers are about different things."""
    numbers: dict[str, dict[float, None]] = {}
    for answer in answers if fact.of else ():
        name = spelt(answer.scope.cell(str(fact.of)))
        numbers.setdefault(name, {})[_as_number(fact, answer.value, queries)] = None
    of = {name: _one_or_all(list(own)) for name, own in numbers.items()}
    return {"of": of} if len(set(map(frozenset, numbers.values()))) > 1 else {}


def _near(fact: FactRecipe, answers: Sequence[Answer]) -> str:
    near = (words for answer in answers for words in answer.scope.every(fact.near, _key_word))
    return "|".join(dict.fromkeys(near))


def _as_number(fact: FactRecipe, cell: Scalar, queries: Queries) -> float:
    if not isinstance(cell, int | float):
        raise CasekitError(
            f"{queries.recipe.source}: the fact {fact.name} is a number, but its value is "
            f"{written(cell)}."
        )
    return tidy(cell)


def _measure(fact: FactRecipe, scope: Scope) -> dict[str, Any]:
    unit = fact.unit or "count"
    tolerance = scope.first(fact.tolerance) or ("" if unit == "count" else "2%")
    is_amount = tolerance.replace(".", "", 1).isdecimal()
    return {"unit": unit} | _not_empty(tolerance=float(tolerance) if is_amount else tolerance)


def _key_word(cell: Scalar) -> str:
    """The word that a name's short forms have too: its last, or the first of a very long one."""
    name = without_signature(spelt(cell))
    words = re.findall(r"[^\W\d_]\w{2,}", name)
    return words[0 if len(name) > LONG else -1] if words else escape(spelt(cell))


def _name(fact: FactRecipe, answers: Sequence[Answer], queries: Queries) -> dict[str, Any]:
    names = [spelt(answer.value) for answer in answers]
    aliases = list(dict.fromkeys(alias for each in answers for alias in _aliases(fact, each)))
    rivals = _rivals(fact, [*names, *aliases], queries)
    if patterns := [pattern for name in names for pattern in _matching(fact.phrases, name)]:
        own = [name for name in names if fact.form != "phrase" or not _matching(fact.phrases, name)]
        patterns += [Spellings((*own, *aliases), fact.form).pattern()] if own else []
        flags = "i" if fact.form in ("phrase", "process", "thread") else ""
        pattern = "|".join(dict.fromkeys(patterns))
        return _not_empty(
            type="regex", pattern=pattern, flags=flags, not_after=list(fact.not_after)
        )
    # A right answer may begin with another name of the winner's row, such as the lock's holder.
    beside = set(map(spelt, queries[fact.readings[0].column.query].top.values()))
    # Outside a list, that word says that the trace cannot tell.
    expected = names if names[0].strip().lower() == UNKNOWN else _one_or_all(names)
    return _head(fact, "name", answers[0].scope, expected) | _not_empty(
        aliases=[alias for alias in aliases if alias not in names],
        form=fact.form,
        rivals=[rival for rival in rivals if rival not in beside],
        not_after=list(fact.not_after),
    )


def _choice(fact: FactRecipe, answers: Sequence[Answer], queries: Queries) -> dict[str, Any]:
    scope, names = answers[0].scope, [spelt(answer.value) for answer in answers]
    options = _options(fact, scope, queries)
    aliases = {
        option: found
        for option in options
        if (found := [a for each in _matching(fact.aliases, option) for a in scope.every(each)])
    }
    settings = _head(fact, "choice", scope, _one_or_all(names))
    return settings | {"options": options} | _not_empty(aliases=aliases, near=_near(fact, answers))


_KINDS = {"number": _number, "name": _name, "choice": _choice}


def _options(fact: FactRecipe, scope: Scope, queries: Queries) -> list[str]:
    if isinstance(fact.options, Column):
        cells = queries[fact.options.query].column(fact.options.name)
        return list(dict.fromkeys(spelt(cell) for cell in cells if cell is not None))
    return scope.every(fact.options)


def _matching(by_glob: Mapping[str, Any], value: str) -> list[Any]:
    return [each for glob, each in by_glob.items() if value == glob or fnmatchcase(value, glob)]


def _aliases(fact: FactRecipe, answer: Answer) -> list[str]:
    templates = _matching(fact.aliases, spelt(answer.value))
    return [alias for each in templates for alias in answer.scope.every(each) if alias.strip()]


def _rivals(fact: FactRecipe, right: Sequence[str], queries: Queries) -> list[str]:
    """Other names that the trace holds, the runner-up first, and any that could be confused."""
    held = [spelt(cell) for cell in queries[fact.rivals.query].column(fact.rivals.name) if cell]
    others = [name for name in dict.fromkeys(held) if name not in right and name.strip()]
    words = set(map(_key_word, right))
    alike = [name for name in others[RIVALS:] if _key_word(name) in words]
    return [*others[:RIVALS], *alike[:RIVALS]]


def _route(block: Mapping[str, Any], beside: Answer) -> dict[str, Any]:
    """A second query's block, without the place where that is the first query's."""
    places = ("trace", "tables")
    return {k: v for k, v in block.items() if k not in places or v != beside.truth.get(k)}


def _columns(fact: FactRecipe, column: Column) -> list[str]:
    return [name for name in (column.name, None if fact.is_unknown else fact.numbers) if name]


def _add_check(
    fact: FactRecipe,
    answers: Sequence[Answer],
    settings: Mapping[str, Any],
    queries: Queries,
    rows: range,
) -> None:
    """Puts the first check that has a value in the truth of the answer that it confirms."""
    second: Any = None
    for column in fact.checks:
        result, columns = queries[column.query], _columns(fact, column)
        for span in _rows_to_check(fact, result, rows):
            block = result.truth(columns, span)
            for answer in answers:
                if confirms(settings, answer.truth["value"], block["value"]):
                    route = _route(block, answer)
                    del route["value"]
                    answer.truth["check"] = route if len(route) > 1 else route["sql"]
                    return
        second = result.value(columns, rows)
        if second not in (None, []):
            break
    if fact.checks:
        first = written(answers[0].truth["value"])
        gives = "nothing" if second in (None, []) else written(second)
        reason = f"two methods disagree on {fact.name}: one gives {first}, and its check {gives}"
        raise Refusal(shown(queries.trace.path), reason, "Choose another trace or recipe.")


def _rows_to_check(fact: FactRecipe, result: Result, rows: range) -> list[range]:
    """Where a check may have the value: in the same rows, or in one that ties with the first."""
    ties = () if fact.every_row or fact.kind == "list" else range(1, result.leaders)
    return [rows, *(range(row, row + 1) for row in ties)]


def _add_naive(
    fact: FactRecipe, answer: Answer, settings: Mapping[str, Any], queries: Queries, rows: range
) -> None:
    methods: list[dict[str, Any]] = []
    for why, column in fact.naive.items():
        block = queries[column.query].truth(_columns(fact, column), rows)
        value = block["value"]
        is_new = value not in (None, [], "", *(method["value"] for method in methods))
        if is_new and not would_pass(settings, answer.truth["value"], value):
            methods.append({"why": answer.scope.fill(why), **_route(block, answer)})
    answer.truth.update(_not_empty(naive=methods))
