"""Everything that the recipes can make of a trace, or of a pair of traces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from casekit.authoring.contents import read_contents
from casekit.authoring.derive import derive
from casekit.authoring.draft import Draft, Refusal
from casekit.authoring.queries import app_key, fitting_apps, has_rows, time_limit_explained
from casekit.authoring.recipe import Recipe
from casekit.authoring.request import Request
from casekit.authoring.template import Scope
from casekit.engine.errors import TraceError
from casekit.engine.evaluate import CachedTrace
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


def find_signs(recipes: Sequence[Recipe], trace: CachedTrace) -> list[Fit]:
    """Which recipes are worth trying. This includes no module, and so is quick."""
    fits = []
    for recipe in recipes:
        try:
            sql = recipe.signs and Scope(recipe.source).sql(recipe.signs)
            with time_limit_explained(recipe):
                fits.append(Fit(recipe, not sql or has_rows(trace, sql)))
        except CasekitError as error:
            fits.append(Fit(recipe, False, fault=_fault(recipe, error)))
    return fits


def fit_everything(signs: Sequence[Fit], trace: CachedTrace) -> list[Fit]:
    """Each case that `new` would write."""
    return [_with_drafts(fit, [trace], None) if fit.has_signs else fit for fit in signs]


def fit_worthwhile(signs: Sequence[Fit], traces: Sequence[CachedTrace], chosen: bool) -> list[Fit]:
    """The cases worth asking: about the recording's app, on a true premise, diagnoses first.

    Where the recipes were `chosen` by name, none gives way to another.
    """
    targets = read_contents(traces[-1]).targets
    fits: list[Fit] = []
    for fit in sorted(signs, key=_priority):
        recipe = fit.recipe
        better = [f.recipe.name for f in fits if f.drafts and recipe.name in f.recipe.covers]
        is_general = not (recipe.is_diagnosis or recipe.app_sql or "trap" in recipe.tags)
        has_app_case = targets and any(f.drafts and f.recipe.app_sql for f in fits)
        if not fit.has_signs:
            fits.append(fit)
        elif better and not chosen:
            fits.append(replace(fit, reason=f"{better[0]} asks more about the same thing"))
        elif is_general and has_app_case and not chosen:
            fits.append(replace(fit, reason=f"it is a look-up, and not about {targets[0]}"))
        else:
            fits.append(_with_drafts(fit, traces, targets))
    return fits


def _priority(fit: Fit) -> tuple[bool, ...]:
    recipe = fit.recipe
    return not recipe.is_diagnosis, not recipe.covers, not recipe.app_sql


def _with_drafts(fit: Fit, traces: Sequence[CachedTrace], targets: Sequence[str] | None) -> Fit:
    """Derives the recipe's cases. With `targets`, only those that `mine` would ask."""
    drafts, recipe = [], fit.recipe
    request = Request(recipe, needs_premise=targets is not None)
    try:
        processes, reason = _processes(recipe, traces[-1], targets)
        for process in processes:
            try:
                drafts.append(derive(replace(request, process=process), traces))
            except Refusal as refusal:
                reason = refusal.reason
    except CasekitError as error:
        return replace(fit, fault=_fault(recipe, error))
    return replace(fit, drafts=tuple(drafts), reason="" if drafts else reason)


def _fault(recipe: Recipe, error: CasekitError) -> str:
    if isinstance(error, TraceError):
        raise error
    return f"{recipe.source}: {error.message.removeprefix(recipe.source).lstrip(': ')}"


def _processes(
    recipe: Recipe, trace: CachedTrace, targets: Sequence[str] | None
) -> tuple[list[str | None], str]:
    """The values of --process to try, and why there are none."""
    with time_limit_explained(recipe):
        apps = fitting_apps(recipe, trace)
    if not apps:
        return [None], ""
    own = [app for app in apps if not targets or str(app["name"]).partition(":")[0] in targets]
    if targets and not own:
        return [], f"it finds nothing about {targets[0]}, which the recording was made for"
    worthwhile = [app for app in own if not app.get("minor")][: 1 if targets == () else APPS]
    keys = [app_key(app, apps) if len(apps) > 1 else None for app in worthwhile]
    return keys, "it is too small a matter for a case of its own"


def fit_traps(fits: Sequence[Fit], trace: CachedTrace) -> Iterator[Fit]:
    """In the order of `fits`, each that gives a trap, with the trap as its draft."""
    for fit in fits:
        if fit.recipe.trap and not fit.has_signs and not fit.fault:
            try:
                yield replace(fit, drafts=(derive(Request(fit.recipe, trap=True), [trace]),))
            except Refusal:
                continue
            except CasekitError as error:
                yield replace(fit, fault=_fault(fit.recipe, error))
