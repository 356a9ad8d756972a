"""A trial's cost in dollars, and whether --max-cost can count it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec import structs

from casekit.errors import CasekitError
from casekit.results.records import CONTROL_AGENTS, Meta
from casekit.suite.conditions import Price
from runner.agents import load_agent
from runner.agents.session import Session

if TYPE_CHECKING:
    from runner.planning.plan import Plan


def price_for(meta: Meta, prices: Mapping[str, Price]) -> Price | None:
    """Return the price of the model that answered, or else of the one that was asked for."""
    return prices.get(meta.answering_model or "") or prices.get(meta.model or "")


def priced(meta: Meta, session: Session, prices: Mapping[str, Price]) -> Meta:
    """Return `meta` with the cost that the CLI reported, or else the price of its tokens."""
    if session.cost_usd is not None:
        return structs.replace(meta, cost_usd=session.cost_usd)
    price, cost = price_for(meta, prices), None
    if price and session.input_tokens is not None and session.output_tokens is not None:
        cached, written = session.cached_input_tokens or 0, session.cache_write_tokens or 0
        cost = round(price.cost(session.input_tokens, session.output_tokens, cached, written), 9)
    return structs.replace(meta, price=price, cost_usd=cost)


def require_countable_cost(plan: "Plan") -> None:
    """Refuses a --max-cost that would miss the agent's cost or the judge's."""
    agent, judge = plan.settings.agent, plan.needed_judge
    if plan.settings.max_cost is None:
        return
    if judge and not judge.has_cost:
        raise cannot_count(f"the judge reports no cost, and {judge.model} has no price")
    if agent in CONTROL_AGENTS or load_agent(agent).reports_cost:
        return
    for task in plan.arms.values():
        if task.spec.model is None:
            raise cannot_count(f"{agent} reports no cost, and no --model says whose price applies")
        if task.spec.model not in plan.suite.prices:
            raise cannot_count(f"{agent} reports no cost, and {task.spec.model} has no price")


def cannot_count(why: str) -> CasekitError:
    return CasekitError(
        f"--max-cost cannot count: {why}. Give conditions.json the model's dollars per million "
        'tokens, as in "prices": {"MODEL": {"input": 1.25, "output": 10}}, have an --agent command '
        "report its usage, or leave out --max-cost."
    )
