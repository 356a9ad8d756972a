"""From the settings of a run to its cases, conditions and keys, with all of them checked."""

import fnmatch
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import chain, count, product
from pathlib import Path

from casekit.checks.validate import require_no_lint_error
from casekit.errors import CasekitError
from casekit.files import shown
from casekit.hashing import file_sha256, tree_entries, value_sha256
from casekit.results import keys
from casekit.results.condition_files import FOLDER
from casekit.results.records import CONTROL_AGENTS, TrialId
from casekit.suite.case import Case
from casekit.suite.conditions import Condition
from casekit.suite.document import read_markdown
from casekit.suite.load import Suite, load_suite, parse_prompt
from runner.agents import default_model
from runner.planning.settings import Settings
from runner.sandbox.policy import Sandbox, hidden_within
from runner.scoring.judge import JudgeSpec
from runner.trials.attempt import AttemptSpec

HOW_TO_GET_ASSETS = (
    "Build the assets with `runner setup --out DIR` and set EVAL_ASSETS=DIR, "
    "or correct conditions.json."
)

_RESULT_FILES = ("run_config.json", "aggregate.json", "report.md", "report.html", FOLDER)
_SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


@dataclass(frozen=True)
class Task:
    """One case in one condition."""

    spec: AttemptSpec
    inputs: Mapping[str, str | None]
    case_key: str
    condition_key: str
    trial_key: str


@dataclass(frozen=True)
class Plan:
    settings: Settings
    suite: Suite
    cases: tuple[Case, ...]
    conditions: tuple[Condition, ...]
    skipped: tuple[Condition, ...]
    """They cannot run on this machine, and were not asked for by name."""
    tasks: Mapping[tuple[str, str], Task]
    """By condition and case."""
    agent_key: str
    model: str | None
    """Where a condition names none."""
    judge: JudgeSpec
    sandbox: Sandbox
    out: Path

    @cached_property
    def case_keys(self) -> Mapping[str, str]:
        return {case: task.case_key for (_, case), task in self.tasks.items()}

    @cached_property
    def condition_keys(self) -> Mapping[str, str]:
        return {name: task.condition_key for (name, _), task in self.tasks.items()}

    @cached_property
    def grading_keys(self) -> Mapping[str, str]:
        """By case, with this plan's judge."""
        return {case.id: keys.grading_key(case, self.judge.name) for case in self.cases}

    @property
    def needed_judge(self) -> JudgeSpec | None:
        is_asked = any(case.asks_judge for case in self.cases)
        return self.judge if self.judge.name and is_asked else None

    def trials(self) -> Iterator[TrialId]:
        """Conditions take turns, and turns at going first, so that no drift or stop favours one.

        A shard has a case's run in every condition, so that its machine favours none either.
        """
        runs = [self.settings.runs or case.runs for case in self.cases]
        names = [condition.name for condition in self.conditions]
        rounds = (
            (run, number, case)
            for run in range(max(runs))
            for number, case in enumerate(self.cases)
            if run < runs[number]
        )
        for place, (run, number, case) in enumerate(rounds):
            if self.settings.shard.holds(place):
                first = (run + number) % len(names)
                yield from (TrialId(name, case.id, run) for name in names[first:] + names[:first])


def make_plan(settings: Settings) -> Plan:
    """Reads the suite and writes nothing."""
    command = _command(settings)
    suite = load_suite(settings.suite_root, settings.conditions_file)
    conditions, skipped = _conditions(suite, settings.conditions)
    folders = _case_folders(suite, settings)
    require_no_lint_error(folders, suite)
    cases = tuple(suite.load_cases(folders))
    out = (settings.out or _new_folder(suite.root / "results")).resolve()
    _require_apart(conditions, (out, suite.cases_folder))
    hide = filter(None, (*settings.hide_paths, settings.tls_cert, settings.tls_key))
    sandbox = Sandbox.around(suite, out, hide, enabled=not settings.no_sandbox)
    inputs = _checked_inputs(cases, sandbox)
    model = settings.model or default_model(settings.agent, suite.model)
    agent_key = key_of_agent(settings.agent, command)
    case_keys = {case.id: keys.case_key(case) for case in cases}
    tasks = {}
    for condition in conditions:
        condition_key = keys.condition_key(condition, suite.variables)
        for case in cases:
            spec = AttemptSpec(
                case=case,
                condition=condition,
                agent=settings.agent,
                model=condition.model or model,
                timeout=case.timeout_seconds or settings.timeout,
                budget=settings.budget,
                command=command,
                sandbox=sandbox,
                keep_inputs=settings.keep_inputs,
            )
            key = keys.trial_key(case_keys[case.id], condition_key, agent_key, spec.model)
            task = Task(spec, inputs[case.id], case_keys[case.id], condition_key, key)
            tasks[condition.name, case.id] = task
    kind = settings.judge or default_judge(settings.agent)
    judge = choose_judge(kind, settings.judge_model, settings.judge_votes, settings.judge_url)
    judge = replace(judge, sandbox=sandbox)
    return Plan(
        settings, suite, cases, conditions, skipped, tasks, agent_key, model, judge, sandbox, out
    )


def default_judge(agent: str) -> str:
    return "none" if agent in CONTROL_AGENTS else "claude"


def choose_judge(kind: str, model: str | None, votes: int | None, url: str | None) -> JudgeSpec:
    if url and kind != "openai-compatible":
        raise CasekitError("--judge-url would not be used. Add --judge openai-compatible.")
    return JudgeSpec(kind, model, votes or 1, url)


def script_in(word: str) -> Path | None:
    """The script that a word of --agent-command names, if it names one."""
    path = Path(word)
    if not (os.access(word, os.R_OK) and path.is_file()):
        return None
    with path.open("rb") as file:
        return path if path.suffix in _SCRIPTS or file.read(2) == b"#!" else None


def key_of_agent(agent: str, command: Sequence[str]) -> str:
    """Another command, or an edit to its script, makes another agent."""
    words = [file_sha256(script) if (script := script_in(word)) else word for word in command]
    return f"{agent}:{value_sha256(words)[:12]}" if command else agent


def _command(settings: Settings) -> tuple[str, ...]:
    try:
        command = tuple(shlex.split(settings.agent_command or ""))
    except ValueError as error:
        raise CasekitError(f"--agent-command: {error}. Quote it as for a shell.") from error
    if settings.agent == "command" and not command:
        raise CasekitError("--agent command needs a program. Name it with --agent-command.")
    if settings.agent != "command" and command:
        raise CasekitError("--agent-command would not be used. Add --agent command.")
    return command


def _conditions(
    suite: Suite, names: Sequence[str]
) -> tuple[tuple[Condition, ...], tuple[Condition, ...]]:
    """Those to run, and those to skip."""
    if unknown := [name for name in names if name not in suite.conditions]:
        known = ", ".join(suite.conditions)
        raise CasekitError(f"{', '.join(unknown)}: no such condition. The suite has {known}.")
    chosen = [suite.conditions[name] for name in names or suite.conditions]
    if taken := [condition.name for condition in chosen if condition.name in _RESULT_FILES]:
        raise CasekitError(f"Condition {taken[0]}: a results file has that name. Rename it.")
    skipped = tuple(condition for condition in chosen if condition.unavailable)
    if (names and skipped) or len(skipped) == len(chosen):
        reasons = [f"Condition {c.name} cannot run: {c.unavailable}.\n" for c in skipped]
        raise CasekitError(f"{''.join(reasons)}{HOW_TO_GET_ASSETS}")
    return tuple(condition for condition in chosen if not condition.unavailable), skipped


def _require_apart(conditions: Sequence[Condition], folders: Sequence[Path]) -> None:
    """An asset counts by its content, which would change with every trial and every grader."""
    for condition in conditions:
        for asset, folder in product(condition.assets, folders):
            if folder.is_relative_to(asset.resolve()):
                raise CasekitError(
                    f"Condition {condition.name}: its asset {shown(asset)} holds {shown(folder)}. "
                    "Name a folder that has only what the agent is to get."
                )


def _case_folders(suite: Suite, settings: Settings) -> list[Path]:
    """A fault in a grader of a case that is not selected stops nothing."""
    everything = suite.case_folders()
    if not everything:
        raise CasekitError(
            f"{shown(suite.cases_folder)}: no cases. Make one with `casekit new`, or give --suite."
        )
    folders = [f for f in everything if fnmatch.fnmatchcase(f.name, settings.cases)]
    if settings.tags or settings.exclude_tags:
        folders = [folder for folder in folders if _has_wanted_tags(folder, suite, settings)]
    if not folders:
        some = ", ".join(folder.name for folder in everything[:12])
        raise CasekitError(
            "No case matches --cases, --tag and --exclude-tag. "
            f"The suite has {some}{' and more' if everything[12:] else ''}."
        )
    return folders


def _has_wanted_tags(folder: Path, suite: Suite, settings: Settings) -> bool:
    tags = set(parse_prompt(read_markdown(folder / "prompt.md"), suite.variables).tags)
    wanted = not settings.tags or not tags.isdisjoint(settings.tags)
    return wanted and tags.isdisjoint(settings.exclude_tags)


def _checked_inputs(cases: Sequence[Case], sandbox: Sandbox) -> dict[str, dict[str, str | None]]:
    hashes = {case.id: keys.input_hashes(case) for case in cases}
    faults = []
    for case in cases:
        for file in case.files:
            where = f"{shown(case.prompt_path)}:{file.line}: its input {shown(file.path)}"
            if not file.path.exists():
                faults.append(f"{where} does not exist. Put it there, or correct `src`.")
            elif leak := _leak(file.path, sandbox):
                faults.append(f"{where} would show the agent {shown(leak)}. Narrow `src`.")
            elif file.sha256 and file.sha256.lower() != hashes[case.id][file.dst]:
                faults.append(
                    f"{where} no longer has its recorded sha256, so the expected values may be "
                    "wrong. Restore it, or run `casekit refresh`."
                )
    if faults:
        raise CasekitError("\n".join(faults))
    return hashes


def _leak(source: Path, sandbox: Sandbox) -> Path | None:
    """An input may lie among the cases, or be hidden itself, but must not lead to more of that."""
    grader = next(filter(_is_a_grader, (source, *tree_entries(source))), None)
    return grader or hidden_within(source, set(sandbox.hidden) - {source.resolve()})


def _is_a_grader(path: Path) -> bool:
    folder = path.resolve().parent
    return folder.name == "graders" and (folder.parent / "prompt.md").exists()


def _new_folder(parent: Path) -> Path:
    name = f"{datetime.now():%Y%m%d-%H%M%S}"
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(parent / name for name in names if not (parent / name).exists())
