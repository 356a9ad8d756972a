"""The one table that says what each way of ending means for a trial and for the run."""

from dataclasses import dataclass
from enum import StrEnum

from casekit.results.gradings import Limit, Outcome


class Ending(StrEnum):
    ANSWERED = "answered"
    REFUSED = "refused"
    TIME = "time"
    TURNS = "turns"
    BUDGET = "budget"
    TOKENS = "tokens"
    RUNAWAY_OUTPUT = "runaway_output"
    RATE_LIMIT = "rate_limit"
    SERVER_ERROR = "server_error"
    CRASH = "crash"
    CUT_OFF = "cut_off"
    API_WAIT = "api_wait"
    MODEL_SWITCH = "model_switch"
    BROKEN_SHELL = "broken_shell"
    NETWORK = "network"
    DISK_FULL = "disk_full"
    REDACTED = "redacted"
    DOWNLOAD = "download"
    MODERATED = "moderated"
    NO_LOGIN = "no_login"
    NO_CREDIT = "no_credit"
    UNKNOWN_MODEL = "unknown_model"
    MISSING = "missing"
    JUDGE_FAILED = "judge_failed"
    CONTAMINATED = "contaminated"

    @classmethod
    def _missing_(cls, value: object) -> "Ending | None":
        """Read an ending stored when trials shared a network."""
        return cls.NETWORK if value == "port_collision" else None

    @property
    def is_scored(self) -> bool:
        return RULES[self].outcome is Outcome.SCORED


class Action(StrEnum):
    NOTHING = "nothing"
    RETRY = "retry"
    SLOW_DOWN = "slow_down"
    """Retry, and hold back the whole run."""
    STOP = "stop"
    """Every trial would fail alike."""
    ASK_JUDGE = "ask_judge"


@dataclass(frozen=True)
class Rule:
    outcome: Outcome
    action: Action
    says: str
    limit: Limit | None = None


_SCORED, _INFRA = Outcome.SCORED, Outcome.INFRA_ERROR

RULES = {
    Ending.ANSWERED: Rule(_SCORED, Action.NOTHING, "answered"),
    Ending.REFUSED: Rule(_SCORED, Action.NOTHING, "the model refused"),
    Ending.TIME: Rule(_SCORED, Action.NOTHING, "used up its time", "time"),
    Ending.TURNS: Rule(_SCORED, Action.NOTHING, "used up its turns", "turns"),
    Ending.BUDGET: Rule(_SCORED, Action.NOTHING, "used up its budget", "budget"),
    Ending.TOKENS: Rule(_SCORED, Action.NOTHING, "used up its tokens", "tokens"),
    Ending.RUNAWAY_OUTPUT: Rule(_SCORED, Action.NOTHING, "stopped for runaway output", "output"),
    Ending.RATE_LIMIT: Rule(_INFRA, Action.SLOW_DOWN, "rate limit"),
    Ending.SERVER_ERROR: Rule(_INFRA, Action.RETRY, "server error"),
    Ending.CRASH: Rule(_INFRA, Action.RETRY, "the agent's CLI or its sandbox crashed"),
    Ending.CUT_OFF: Rule(_INFRA, Action.RETRY, "the model's reply was cut off"),
    Ending.API_WAIT: Rule(_INFRA, Action.SLOW_DOWN, "time ran out while waiting on the API"),
    Ending.MODEL_SWITCH: Rule(_INFRA, Action.RETRY, "the CLI switched to another model"),
    Ending.BROKEN_SHELL: Rule(_INFRA, Action.RETRY, "the agent's shell did not work"),
    Ending.NETWORK: Rule(_INFRA, Action.RETRY, "the trial's network failed"),
    Ending.DISK_FULL: Rule(_INFRA, Action.RETRY, "the disk was full"),
    Ending.REDACTED: Rule(
        _INFRA, Action.NOTHING, "a value that cannot be stored decides a verdict"
    ),
    Ending.DOWNLOAD: Rule(_INFRA, Action.RETRY, "trace_processor could not be downloaded"),
    Ending.MODERATED: Rule(_INFRA, Action.RETRY, "the provider's moderation refused the input"),
    Ending.NO_LOGIN: Rule(_INFRA, Action.STOP, "no working login"),
    Ending.NO_CREDIT: Rule(_INFRA, Action.STOP, "the account has no credit or quota left"),
    Ending.UNKNOWN_MODEL: Rule(_INFRA, Action.STOP, "unknown model"),
    Ending.MISSING: Rule(_INFRA, Action.STOP, "a CLI, input or asset is missing"),
    Ending.JUDGE_FAILED: Rule(Outcome.UNGRADED, Action.ASK_JUDGE, "the judge gave no verdict"),
    Ending.CONTAMINATED: Rule(
        Outcome.CONTAMINATED, Action.NOTHING, "hidden material reached the agent"
    ),
}


def reason(ending: Ending, detail: str) -> str:
    """One line for a report or a log."""
    says = RULES[ending].says
    return f"{says}: {' '.join(detail.split())[:400]}" if detail.strip() else says
