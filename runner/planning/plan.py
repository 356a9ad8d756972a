"""From the settings of a run to its cases, conditions and keys, with all of them checked."""

import fnmatch
import logging
import shlex
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import chain, count
from pathlib import Path

from casekit.checks.validate import load_linted
from casekit.errors import CasekitError
from casekit.files import shown
from casekit.hashing import tree_entries
from casekit.results import keys
from casekit.results.condition_files import FOLDER
from casekit.results.records import CONTROL_AGENTS, TrialId
from casekit.suite.case import Case
from casekit.suite.conditions import Condition
from casekit.suite.document import read_markdown
from casekit.suite.load import Suite, load_suite, parse_prompt
from casekit.suite.secrets import environment_names
from runner.agents import default_model, require_agent
from runner.planning.agent_keys import agent_key, setup_of
from runner.planning.given import require_apart
from runner.planning.judge import JudgeSpec, choose_judge, default_judge
from runner.planning.settings import Settings, Shard, several
from runner.planning.spec import AttemptSpec
from runner.planning.tools import with_native_tools
from runner.sandbox.policy import Sandbox, hidden_within

log = logging.getLogger(__name__)

Place = tuple[str, str]
"""A condition and a case."""

_HOW_TO_GET_ASSETS = (
    "Build the assets with `runner setup --out DIR` and set EVAL_ASSETS=DIR, "
    "or correct conditions.json."
)
_RESULT_FILES = ("run_config.json", "aggregate.json", "report.md", "report.html", FOLDER)


@dataclass(frozen=True)
class Task:
    """One case in one condition."""

    case: Case
    condition: Condition
    """Both as in the suite. Those in `spec` may have a hint or a native tool added."""
    spec: AttemptSpec
    inputs: Mapping[str, str | None]
    case_key: str
    condition_key: str
    agent_key: str
    setup: Mapping[str, str]

    @cached_property
    def trial_key(self) -> str:
        parts = self.case_key, self.condition_key, self.agent_key, self.spec.model, self.setup
        return keys.trial_key(*parts)


@dataclass(frozen=True)
class Plan:
    settings: Settings
    suite: Suite
    tasks: Mapping[Place, Task]
    agent_key: str
    model: str | None
    """The model of the conditions that name none."""
    judge: JudgeSpec
    sandbox: Sandbox
    out: Path

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        return tuple({case: task.case for (_, case), task in self.tasks.items()}.values())

    @cached_property
    def arms(self) -> Mapping[str, Task]:
        """By condition, its first task, for what all of its tasks share."""
        first: dict[str, Task] = {}
        for (condition, _), task in self.tasks.items():
            first.setdefault(condition, task)
        return first

    @property
    def shard(self) -> Shard:
        return Shard.parse(self.settings.shard)

    @cached_property
    def case_keys(self) -> Mapping[str, str]:
        return {case: task.case_key for (_, case), task in self.tasks.items()}

    @cached_property
    def grading_keys(self) -> Mapping[str, str]:
        """By case, with this plan's judge."""
        return {case.id: keys.grading_key(case, self.judge.name) for case in self.cases}

    @property
    def needed_judge(self) -> JudgeSpec | None:
        is_control = self.settings.agent in CONTROL_AGENTS
        is_asked = any(case.needs_judge if is_control else case.asks_judge for case in self.cases)
        return self.judge if self.judge.name and is_asked else None

    def only(self, cases: Container[str]) -> "Plan":
        return replace(self, tasks={p: task for p, task in self.tasks.items() if p[1] in cases})

    def trials(self) -> Iterator[TrialId]:
        """The trials in the order of their launch, round by round.

        Conditions take turns, and turns at going first, so that no drift or stop favours one.
        A shard has a case's run in every condition, so that its machine favours none either.
        """
        runs = [self.settings.runs or case.runs for case in self.cases]
        names, shard = list(self.arms), self.shard
        rounds = (
            (run, number, case)
            for run in range(max(runs))
            for number, case in enumerate(self.cases)
            if run < runs[number]
        )
        for place, (run, number, case) in enumerate(rounds):
            if shard.holds(place):
                first = (run + number) % len(names)
                yield from (TrialId(name, case.id, run) for name in names[first:] + names[:first])


def open_suite(settings: Settings) -> Suite:
    file = settings.conditions_file
    return load_suite(Path(settings.suite), Path(file) if file else None)


def make_plan(settings: Settings) -> Plan:
    """Plan a run. It reads the suite and writes nothing."""
    command = _command(settings)
    suite = open_suite(settings)
    conditions = _conditions(suite, settings.condition_names)
    folders = _case_folders(suite, settings)
    cases = load_linted(folders, suite)
    out = Path(settings.out or _new_folder(suite.root / "results")).resolve()
    for condition in conditions:
        require_apart(condition, (out, suite.cases_folder))
    sandbox = Sandbox.around(suite, out, settings.hidden_paths, enabled=not settings.no_sandbox)
    inputs = _checked_inputs(cases, sandbox)
    model = settings.model or default_model(settings.agent, suite.model)
    agent = agent_key(settings.agent, command)
    case_keys = {case.id: keys.case_key(case) for case in cases}
    tasks, is_control = {}, settings.agent in CONTROL_AGENTS
    for condition in conditions:
        shared = AttemptSpec(
            case=cases[0],
            condition=condition if is_control else with_native_tools(condition),
            agent=settings.agent,
            model=condition.model or model,
            timeout=settings.timeout,
            budget=settings.budget,
            command=command,
            sandbox=sandbox,
            keep_inputs=settings.keep_inputs,
            private_variables=environment_names(condition, suite.variables),
        )
        setup = setup_of(shared, condition.tools)
        given = keys.condition_key(condition, suite.variables), agent, setup
        for case in cases:
            spec = replace(shared, case=case, timeout=case.timeout_seconds or settings.timeout)
            task = Task(case, condition, spec, inputs[case.id], case_keys[case.id], *given)
            tasks[condition.name, case.id] = task
    kind = settings.judge or default_judge(settings.agent)
    flags = settings.judge_model, settings.judge_votes, settings.judge_url
    judge = choose_judge(kind, *flags, sandbox, suite.prices)
    return Plan(settings, suite, tasks, agent, model, judge, sandbox, out)


def _command(settings: Settings) -> tuple[str, ...]:
    require_agent(settings.agent)
    try:
        command = tuple(shlex.split(settings.agent_command or ""))
    except ValueError as error:
        raise CasekitError(f"--agent-command: {error}. Quote it as for a shell.") from error
    if settings.agent == "command" and not command:
        raise CasekitError("--agent command needs a program. Name it with --agent-command.")
    if settings.agent != "command" and command:
        raise CasekitError("--agent-command would not be used. Add --agent command.")
    return command


def _conditions(suite: Suite, names: Sequence[str]) -> list[Condition]:
    """Return the conditions to run. An unavailable one is refused if named, and else skipped."""
    if unknown := [name for name in names if name not in suite.conditions]:
        known = ", ".join(suite.conditions)
        raise CasekitError(f"{', '.join(unknown)}: no such condition. The suite has {known}.")
    chosen = [suite.conditions[name] for name in names or suite.conditions]
    if taken := [condition.name for condition in chosen if condition.name in _RESULT_FILES]:
        raise CasekitError(f"Condition {taken[0]}: a results file has that name. Rename it.")
    skipped = tuple(condition for condition in chosen if condition.unavailable)
    if (names and skipped) or len(skipped) == len(chosen):
        reasons = [f"Condition {c.name} cannot run: {c.unavailable}.\n" for c in skipped]
        raise CasekitError(f"{''.join(reasons)}{_HOW_TO_GET_ASSETS}")
    for condition in skipped:
        log.info(f"Skipping the condition {condition.name}: {condition.unavailable}.")
    if skipped:
        log.info(_HOW_TO_GET_ASSETS)
    return [condition for condition in chosen if not condition.unavailable]


def _case_folders(suite: Suite, settings: Settings) -> list[Path]:
    """The selected cases. No grader is read, so that a fault in another case stops nothing."""
    everything = suite.case_folders()
    if not everything:
        raise CasekitError(
            f"{shown(suite.cases_folder)}: no cases. Make one with `casekit new`, or give --suite."
        )
    names = [folder.name for folder in everything]
    known = f"The suite has {', '.join(names[:12])}{' and more' if names[12:] else ''}."
    named: set[str] = set()
    for pattern in several(settings.cases) or ("*",):
        if not (matches := {name for name in names if fnmatch.fnmatchcase(name, pattern)}):
            raise CasekitError(f"No case matches --cases {pattern}. {known}")
        named |= matches
    folders = [folder for folder in everything if folder.name in named]
    if settings.tag or settings.exclude_tag:
        folders = [folder for folder in folders if _has_wanted_tags(folder, suite, settings)]
    if not folders:
        raise CasekitError(f"No case matches --cases, --tag and --exclude-tag. {known}")
    return folders


def _has_wanted_tags(folder: Path, suite: Suite, settings: Settings) -> bool:
    tags = set(parse_prompt(read_markdown(folder / "prompt.md"), suite.variables).tags)
    wanted = not settings.tag or not tags.isdisjoint(several(settings.tag))
    return wanted and tags.isdisjoint(several(settings.exclude_tag))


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
    """A grader or hidden path that an input would bring along. The input itself may be hidden."""
    grader = next(filter(_is_a_grader, (source, *tree_entries(source))), None)
    return grader or hidden_within(source, set(sandbox.hidden) - {source.resolve()})


def _is_a_grader(path: Path) -> bool:
    folder = path.resolve().parent
    return folder.name == "graders" and (folder.parent / "prompt.md").exists()


def _new_folder(parent: Path) -> Path:
    name = f"{datetime.now():%Y%m%d-%H%M%S}"
    names = chain([name], (f"{name}-{number}" for number in count(2)))
    return next(parent / name for name in names if not (parent / name).exists())
