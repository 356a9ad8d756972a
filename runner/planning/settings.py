"""What a run was asked to do."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Shard:
    index: int = 1
    """From 1."""
    count: int = 1

    def holds(self, place: int) -> bool:
        """Whether the item at `place`, counted from 0, is this shard's."""
        return place % self.count == self.index - 1


@dataclass(frozen=True)
class Settings:
    """One field for each option of `runner run`. None leaves the choice to the suite or agent."""

    suite_root: Path
    agent: str
    agent_command: str | None
    conditions: tuple[str, ...]
    """Empty for every condition that can run here."""
    conditions_file: Path | None
    cases: str
    tags: tuple[str, ...]
    exclude_tags: tuple[str, ...]
    runs: int | None
    jobs: int | None
    model: str | None
    timeout: float
    budget: float | None
    out: Path | None
    keep_inputs: bool
    hide_paths: tuple[Path, ...]
    no_sandbox: bool
    retries: int
    max_cost: float | None
    dry_run: bool
    judge: str | None
    judge_model: str | None
    judge_url: str | None
    judge_votes: int | None
    shard: Shard
    scheduler: str | None
    tls_ca_file: Path | None
    tls_cert: Path | None
    tls_key: Path | None


@dataclass(frozen=True)
class GradeSettings:
    """One field for each option of `runner grade`."""

    suite_root: Path
    skip_llm: bool
    judge: str | None
    judge_model: str | None
    judge_url: str | None
    judge_votes: int | None
    jobs: int
    retries: int
    no_sandbox: bool
