"""Which model judges and reads the answers, and the checks on that choice."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from urllib.parse import SplitResult, urlsplit

from msgspec import structs

from casekit.errors import CasekitError
from casekit.hashing import value_sha256
from casekit.results.records import CONTROL_AGENTS, RunConfig
from casekit.suite.conditions import Price
from runner.sandbox.policy import Sandbox

_CHAT = "/chat/completions"


@dataclass(frozen=True)
class JudgeSpec:
    kind: str
    model: str | None = None
    votes: int = 1
    url: str | None = None
    sandbox: Sandbox = Sandbox()  # noqa: RUF009
    price: Price | None = None
    """For a server that reports tokens and no cost."""

    @property
    def chosen_model(self) -> str:
        if self.kind != "claude" and not self.model:
            raise CasekitError(f"--judge {self.kind} needs a model. Name it with --judge-model.")
        return self.model or "haiku"

    @property
    def endpoint(self) -> str:
        """The URL to post to, with the query that the user gave."""
        if url := self._chat_url():
            return url.geturl()
        raise CasekitError(
            f"--judge {self.kind} needs an endpoint. Set --judge-url or OPENAI_BASE_URL to "
            "an address such as http://localhost:11434/v1."
        )

    @property
    def name(self) -> str | None:
        """The kind, model, votes and server, as stored with a verdict. None for `--judge none`.

        The server is named by a hash, without its login or query, since those may hold a key.
        """
        if self.kind == "none":
            return None
        name = f"{self.kind}:{self.chosen_model}"
        if self.votes > 1:
            name += f" ({self.votes} votes)"
        if self.kind != "claude" and (url := self._chat_url()):
            name += f" at {value_sha256([url.netloc.rpartition('@')[2].lower(), url.path])[:8]}"
        return name

    @property
    def has_cost(self) -> bool:
        """Whether the cost of every call will be known."""
        return self.kind != "openai-compatible" or self.price is not None

    def check(self) -> None:
        """Raise CasekitError if a call would lack its model or its endpoint."""
        if self.kind == "openai-compatible":
            _ = self.endpoint, self.chosen_model

    def _chat_url(self) -> SplitResult | None:
        try:
            url = urlsplit((self.url or os.environ.get("OPENAI_BASE_URL", "")).strip())
        except ValueError:
            return None
        if url.scheme not in ("http", "https") or not url.netloc:
            return None
        return url._replace(path=url.path.rstrip("/").removesuffix(_CHAT) + _CHAT, fragment="")


def default_judge(agent: str) -> str:
    return "none" if agent in CONTROL_AGENTS else "claude"


def choose_judge(
    kind: str,
    model: str | None,
    votes: int | None,
    url: str | None,
    sandbox: Sandbox,
    prices: Mapping[str, Price],
) -> JudgeSpec:
    """The judge that the flags describe."""
    if kind not in ("claude", "openai-compatible", "none"):
        raise CasekitError(f"--judge {kind}: no such judge. Use claude, openai-compatible or none.")
    if url and kind != "openai-compatible":
        raise CasekitError("--judge-url would not be used. Add --judge openai-compatible.")
    if votes is not None and votes < 1:
        raise CasekitError("--judge-votes must be at least 1.")
    judge = JudgeSpec(kind, model, votes or 1, url, sandbox)
    return judge if kind == "none" else replace(judge, price=prices.get(judge.chosen_model))


def with_judge(config: RunConfig, judge: JudgeSpec) -> RunConfig:
    """Add the judge's settings, without its URL, which could redirect another user's key."""
    return structs.replace(
        config, judge=judge.kind, judge_model=judge.model, judge_votes=judge.votes
    )
