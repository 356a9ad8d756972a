"""What a results folder holds, as typed values. `schemas/` defines the files."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from casekit.results.gradings import Expectation, Grading, expectations
from casekit.stats.stopping import StopRule
from casekit.suite.case import Case
from casekit.suite.conditions import Price

CONTROL_AGENTS = ("oracle", "nop", "fabricator")
"""They answer without a model, so their trials prove a case and are never evidence."""


class Meta(Struct, frozen=True, kw_only=True):
    """meta.json: how an attempt went, whatever the graders make of it.

    It is first written at launch, without an ending, and again after the attempt's files.
    """

    case: str = ""
    condition: str = ""
    run: int = 0
    agent: str = "claude"
    exit_code: int | None = None
    timed_out: bool = False
    wall_seconds: float | None = None
    model: str | None = None
    """As asked for."""
    format_version: int | None = None
    """None in a file written by Perfetto's runner, which has none of the keys below."""
    started: datetime | None = None
    ending: str | None = None
    """A row of the runner's outcome table. None while the attempt has not ended."""
    detail: str = ""
    wrote_files: bool | None = None
    cut_files: tuple[str, ...] = ()
    """What the agent wrote past the caps on a kept workspace."""
    graded_files: tuple[str, ...] = ()
    """Paths and globs that graders read, which were kept whatever the cap on entries."""
    price: Price | None = None
    """The suite's rates for the model, where the CLI gave no cost."""
    cost_usd: float | None = None
    """As the CLI says, or else from its tokens and the suite's `prices`."""
    timeout_s: float | None = None
    """The time that the attempt had. None where it was not recorded, and then so is the budget."""
    budget_usd: float | None = None
    retry_seconds: float | None = None
    """The time that the CLI was seen to spend on retrying requests."""
    hosts: tuple[str, ...] = ()
    """Each `host:port` that the agent asked its proxy for."""
    lacked_tool: bool = False
    """The agent looked for trace_processor, found none, and never got one."""
    answering_model: str | None = None
    cli_version: str | None = None
    worker: str | None = None
    """The cluster's worker that ran it."""
    assets: tuple[str, ...] = ()
    """Where the agent saw its condition's assets."""
    prompt_sha256: str | None = None
    inputs: Mapping[str, str | None] = {}
    """Content hashes by `dst`."""
    agent_key: str | None = None
    """The agent as it enters `trial_key`."""
    setup: Mapping[str, str] = {}
    """Hashes of what else the agent had: its `program`, each `$VARIABLE` and tool, and a `hint`."""
    case_key: str | None = None
    condition_key: str | None = None
    trial_key: str | None = None


class CaseFacts(Struct, frozen=True):
    """What a report needs to know of a case, so that it does not need the suite."""

    name: str
    prompt: str
    tags: tuple[str, ...]
    inputs: tuple[str, ...]
    """Content hashes. Cases that share one are one cluster."""
    truth_sql: Mapping[str, tuple[str, ...]]
    """By grader."""
    graders: Mapping[str, Expectation] = {}


def case_facts(case: Case, inputs: Mapping[str, str | None]) -> CaseFacts:
    sql = {g.name: tuple(truth.sql for truth in g.truth) for g in case.graders if g.truth}
    hashes = tuple(filter(None, inputs.values()))
    return CaseFacts(case.name, case.prompt, case.tags, hashes, sql, expectations(case))


class RunConfig(Struct, frozen=True, kw_only=True):
    """run_config.json."""

    agent: str = "claude"
    model: str | None = None
    conditions: Mapping[str, Mapping[str, Any]] = {}
    cases: tuple[str, ...] = ()
    runs: int | None = None
    vars: Mapping[str, str] = {}
    timeout: float | None = None
    budget: float | None = None
    hidden: Mapping[str, tuple[str, ...]] = {}
    format_version: int | None = None
    judge: str | None = None
    judge_model: str | None = None
    judge_votes: int | None = None
    shards: tuple[tuple[int, int], ...] = ()
    """The I and N of each `--shard I/N` that was run into the folder."""
    case_facts: Mapping[str, CaseFacts] = {}
    planned: Mapping[str, Mapping[str, int]] = {}
    """By condition and case, how many trials the folder holds once its runs are complete."""
    stop: StopRule | None = None
    """The rule of `--until-decided`, if any run into the folder had it."""
    condition_files: Mapping[str, Mapping[str, str | None]] = {}
    """By condition and relative name, the hash of each text file. None for one past the cap."""


class TrialId(NamedTuple):
    condition: str
    case: str
    run: int

    def __str__(self) -> str:
        return f"{self.condition}/{self.case}/run-{self.run}"


class Trial(Struct, frozen=True):
    """One `<condition>/<case>/run-<run>` folder."""

    folder: Path
    condition: str
    case: str
    run: int
    grading: Grading
