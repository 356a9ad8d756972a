"""Everything that the recipes can make of one trace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from casekit.authoring.contents import Contents
from casekit.authoring.derive import Request, derive_case
from casekit.authoring.draft import Draft, Refusal
from casekit.authoring.recipe import Recipe
from casekit.authoring.results import app_key, fitting_apps, has_rows
from casekit.authoring.template import Scope
from casekit.authoring.trap import derive_trap
from casekit.engine.trace import Trace
from casekit.errors import CasekitError

APPS = 3
"""The most apps that one recipe asks about in one trace."""


@dataclass(frozen=True)
class Fit:
    recipe: Recipe
    has_signs: bool
    """Where the trace has no raw events of the thing, only a trap can fit."""
    drafts: tuple[Draft, ...] = ()
    reason: str = ""
    """Why there is no draft."""
    fault: str = ""
    """The recipe itself failed, which says nothing about the trace."""


def fit_recipes(recipes: Sequence[Recipe], trace: Trace, contents: Contents) -> list[Fit]:
    # All the signs come first: they include no module, so the engine need not start afresh.
    signs = [_signs(recipe, trace) for recipe in recipes]
    return [_with_drafts(fit, trace, contents) if fit.has_signs else fit for fit in signs]


def _signs(recipe: Recipe, trace: Trace) -> Fit:
    try:
        return Fit(
            recipe, not recipe.signs or has_rows(trace, Scope(recipe.source).sql(recipe.signs))
        )
    except CasekitError as error:
        return Fit(recipe, False, fault=_fault(recipe, error))


def _with_drafts(fit: Fit, trace: Trace, contents: Contents) -> Fit:
    drafts, reason = [], "it is too small a matter for a case of its own"
    try:
        for process in _processes(fit.recipe, trace):
            try:
                drafts.append(derive_case(Request(fit.recipe, process), [trace], contents))
            except Refusal as refusal:
                reason = refusal.reason
    except CasekitError as error:
        return Fit(fit.recipe, True, fault=_fault(fit.recipe, error))
    return Fit(fit.recipe, True, tuple(drafts), "" if drafts else reason)


def _fault(recipe: Recipe, error: CasekitError) -> str:
    return f"{recipe.source}: {error.message.removeprefix(recipe.source).lstrip(': ')}"


def _processes(recipe: Recipe, trace: Trace) -> list[str | None]:
    apps = fitting_apps(recipe, trace)
    worthwhile = [app for app in apps if not app.get("minor")][:APPS]
    if len(apps) > 1:
        return [app_key(app, apps) for app in worthwhile]
    return [None] if worthwhile or not apps else []


def fit_traps(fits: Sequence[Fit], trace: Trace, contents: Contents) -> Iterator[Fit]:
    """In the order of `fits`, each that gives a trap, with the trap as its draft."""
    for fit in fits:
        if fit.recipe.trap and not fit.has_signs and not fit.fault:
            try:
                yield Fit(fit.recipe, False, (derive_trap(Request(fit.recipe), trace, contents),))
            except Refusal:
                continue
            except CasekitError as error:
                yield Fit(fit.recipe, False, fault=_fault(fit.recipe, error))
