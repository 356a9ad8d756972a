"""Asking the judge and the reader about one trial: votes, cost, and paying for a reply once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from casekit.grading.check import GraderFault, Question, Verdict, Work
from casekit.grading.claims import Ask, Claim, Reading, Request
from casekit.grading.quotes import check_claim
from casekit.grading.score import grade_all
from casekit.hashing import value_sha256
from casekit.results.cost import Cost
from casekit.results.gradings import StoredVerdict
from casekit.suite.case import Grader
from runner.outcome import Ending, reason
from runner.scoring import judge, reader
from runner.scoring.messages import Prompt, Reply, total_cost

NOT_JUDGED = "skipped: no stored verdict for these criteria and this answer"

_JUDGING, _READING = (value_sha256(role.INSTRUCTIONS)[:16] for role in (judge, reader))

Vote = TypeVar("Vote")


@dataclass(frozen=True)
class Model:
    """The model behind the judge and the reader."""

    name: str
    call: Callable[[Prompt], Reply] | None = None
    """None to use only stored replies: this model's, or else the latest."""
    votes: int = 1


class Panel:
    """Gives one trial's verdicts, from its stored replies where it can."""

    def __init__(
        self,
        model: Model,
        stored: Iterable[StoredVerdict] = (),
        keep: Callable[[list[StoredVerdict]], None] = lambda _: None,
    ) -> None:
        """`keep` is called with all replies after each new one, so that none is lost."""
        self.model, self.stored, self._keep = model, list(stored), keep
        self.cost = Cost()
        """Of the calls that were made just now."""
        self.failure: Reply | None = None
        """The last call that gave no usable reply."""
        self.complete = True
        """Every reply that was used is this model's, to today's instructions."""
        self._votes: dict[Ask | None, int] = {}

    def verdicts(self, graders: Sequence[Grader], work: Work) -> list[Verdict]:
        """Each vote of the reader is compared in code, and the majority of those verdicts wins."""
        verdicts = grade_all(graders, work, self._judge, partial(self._read, 0))
        read = [i for i, g in enumerate(graders) if g.fact and not verdicts[i].fault]
        counts = {i: self._votes.get(fact.ask, 1) for i in read if (fact := graders[i].fact)}
        others = [
            grade_all([graders[i] for i in read], work, None, partial(self._read, vote))
            for vote in range(1, max(counts.values(), default=1))
        ]
        for i, *votes in zip(read, *others, strict=True):
            verdicts[i] = _majority([verdicts[i], *votes][: counts[i]])
        return verdicts

    def _judge(self, question: Question) -> Verdict:
        key = judge.question_key(question)
        if entry := self._stored(key, _JUDGING):
            return Verdict(entry.passed, entry.evidence, fault=entry.failed)
        if self.model.call is None:
            return Verdict(None, NOT_JUDGED)
        votes, cost = self._poll(
            judge.judge_prompt(question), judge.parse_verdict, lambda vote: vote.passed, [key]
        )
        verdict = _majority(votes)
        name = self.model.name
        self._add([StoredVerdict(key, name, verdict.passed, verdict.evidence, cost, (), _JUDGING)])
        return verdict

    def _read(self, vote: int, request: Request) -> list[Reading]:
        """Only the asks with no stored claim are sent, so a bad claim loses no other."""
        votes = {ask: self._stored_claims(ask, request) for ask in request.asks}
        missing = tuple(ask for ask in request.asks if not votes[ask])
        if missing and self.model.call:
            try:
                votes |= self._ask_reader(replace(request, asks=missing))
            except GraderFault as fault:
                votes |= dict.fromkeys(missing, (fault,))
        self._votes.update((ask, len(each) or 1) for ask, each in votes.items())
        return [each[vote % len(each)] if each else None for each in votes.values()]

    def _ask_reader(self, request: Request) -> dict[Ask, Sequence[Reading]]:
        """By ask, each vote's claim, or the fault where the answer does not bear one out."""
        keys = [reader.ask_key(ask, request.answer) for ask in request.asks]
        votes, cost = self._poll(
            reader.reader_prompt(request),
            partial(reader.parse_claims, request),
            lambda vote: [(c.status, [(i.value, i.number) for i in c.items]) for c in vote],
            keys,
        )
        found: dict[Ask, Sequence[Reading]] = {}
        entries, name, costs = [], self.model.name, _first_pays(cost, len(keys))
        for ask, key, paid, *claims in zip(request.asks, keys, costs, *votes, strict=True):
            if refusal := _refusal(ask, claims, request):
                why = self._failed(Reply(ending=Ending.JUDGE_FAILED, detail=refusal))
                found[ask], entry = [GraderFault(why)], StoredVerdict(key, name, None, why, paid)
            else:
                found[ask] = claims
                entry = StoredVerdict(key, name, None, "", paid, tuple(claims), _READING)
            entries.append(entry)
        self._add(entries)
        return found

    def _stored_claims(self, ask: Ask, request: Request) -> Sequence[Reading]:
        entry = self._stored(reader.ask_key(ask, request.answer), _READING)
        if entry is None:
            return ()
        if entry.failed:
            return [GraderFault(entry.evidence)]
        if _refusal(
            ask, entry.claims, request
        ):  # Today's checks are stricter than those it passed.
            self.complete &= self.model.call is not None
            return ()
        return entry.claims

    def _stored(self, key: str, instructions: str) -> StoredVerdict | None:
        """This model's reply. Where it cannot be called, the latest of any, or else a failure."""
        entries = [entry for entry in reversed(self.stored) if entry.question == key]
        given = [entry for entry in entries if not entry.failed]
        own = (e for e in given if (e.judge, e.instructions) == (self.model.name, instructions))
        if (entry := next(own, None)) or self.model.call:
            return entry
        self.complete = False
        return next(iter(given or entries), None)

    def _poll(
        self,
        prompt: Prompt,
        parse: Callable[[str], Vote],
        gist: Callable[[Vote], object],
        keys: Sequence[str],
    ) -> tuple[list[Vote], float | None]:
        """The model's votes and their cost. An even number that differ get one more.

        A call that fails is recorded under `keys`, and raises GraderFault.
        """
        assert self.model.call
        votes: list[Vote] = []
        cost: float | None = 0.0
        while len(votes) < self.model.votes or (
            len(votes) % 2 == 0 and any(gist(vote) != gist(votes[0]) for vote in votes)
        ):
            reply = self.model.call(prompt)
            cost = total_cost(cost, reply.cost_usd)
            self.cost += Cost.of([reply.cost_usd])
            if reply.ending is Ending.ANSWERED:
                try:
                    votes.append(parse(reply.text))
                    continue
                except GraderFault as fault:
                    reply = replace(reply, ending=Ending.JUDGE_FAILED, detail=str(fault))
            why = self._failed(reply)
            costs = zip(keys, _first_pays(cost, len(keys)), strict=True)
            self._add(StoredVerdict(key, self.model.name, None, why, paid) for key, paid in costs)
            raise GraderFault(why)
        return votes, cost

    def _failed(self, reply: Reply) -> str:
        """Records a reply that cannot be used, and says why."""
        self.failure, why = reply, reason(reply.ending, reply.detail)
        return why if reply.ending is Ending.JUDGE_FAILED else f"the judge gave no verdict: {why}"

    def _add(self, entries: Iterable[StoredVerdict]) -> None:
        self.stored += entries
        self._keep(self.stored)


def _refusal(ask: Ask, claims: Iterable[Claim], request: Request) -> str | None:
    """Why the answer does not bear out one of the claims."""
    try:
        for claim in claims:
            check_claim(ask, claim, request.answer, request.prompt)
    except GraderFault as fault:
        return str(fault)
    return None


def _first_pays(cost: float | None, count: int) -> list[float | None]:
    return [cost, *[0.0] * (count - 1)]


def _majority(votes: Sequence[Verdict]) -> Verdict:
    passed = 2 * sum(bool(vote.passed) for vote in votes) > len(votes)
    winners = [vote for vote in votes if bool(vote.passed) == passed]
    losers = [vote for vote in votes if bool(vote.passed) != passed]
    if not losers:
        return winners[0]
    split = f"votes split {len(winners)} to {len(losers)}; against: {losers[0].evidence}"
    return replace(winners[0], evidence=f"{winners[0].evidence} ({split})")
