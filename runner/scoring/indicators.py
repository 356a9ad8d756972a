"""Process indicators: how an agent went about its work. None of them affects a score."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from casekit.errors import CasekitError
from casekit.grading import patterns
from casekit.grading.check import GraderFault
from casekit.grading.transcript import ToolCall, Transcript
from casekit.results.records import Meta
from runner.agents.session import Session
from runner.outcome import Ending

_TP = re.compile(r"trace_processor(?:_shell)?(?![A-Za-z0-9_])")
_SQL = re.compile(r"\bSELECT\b|\bINCLUDE\s+PERFETTO\b", re.IGNORECASE)
_PIP = re.compile(r"pip3? install .*perfetto")
_SKILL_FILE = re.compile(r"SKILL\.md|/skills/[^\s/]+/")
_HELP = re.compile(r"trace_processor\S{0,200}[ \t]+(?:-h|--help|help)\b")
_HELP_AGENT = re.compile(r"trace_processor\S{0,200}[ \t]+help[ \t]+agent\b")
_REPORT_FILE = re.compile(r">\s*\S{0,500}report\S{0,500}\.md")
_MISSING_NAME = re.compile(r"no such (?:table|column|function)")
# The bare word is no sign of failure: it is a severity in `stats`, and part of many slice names.
_ERROR_LINE = re.compile(
    r'^(?:\[[\d. ]+\] +\S+ +)?(?:\w+ )?error:|: syntax error|^syntax error|^\{\s*"error" *:',
    re.I | re.M,
)

_WARM = ("--remote", "server unix", "--httpd", "server http")
_PYTHON = ("from perfetto", "import perfetto", "TraceProcessor(")
_DOWNLOADS = ("get.perfetto.dev", "perfetto-luci-artifacts", "releases/download")
_DOCS = ("perfetto.dev", "github.com/google/perfetto")


Definitions = Mapping[str, Mapping[str, str]]
"""A suite's own indicators: by name, the tool calls to count."""


def indicators(session: Session, meta: Meta, contaminated: bool) -> dict[str, Any]:
    """The built-in indicators, which include Perfetto's. What is not known is None."""
    transcript, duration = session.transcript, session.duration_s or meta.wall_seconds
    of_calls = _of_calls(transcript)
    return {
        "turns": session.turns,
        "cost_usd": session.cost_usd if meta.cost_usd is None else meta.cost_usd,
        "duration_s": None if duration is None else round(duration, 1),
        "input_tokens": session.input_tokens,
        "output_tokens": session.output_tokens,
        **(of_calls if transcript.calls_recorded else dict.fromkeys(of_calls)),
        "contaminated": contaminated,
        "is_error": session.ending is not Ending.ANSWERED,
        "final_chars": len(transcript.final_answer),
        "cached_input_tokens": session.cached_input_tokens,
        "cache_write_tokens": session.cache_write_tokens,
        "api_wait_s": meta.retry_seconds if session.api_wait_s is None else session.api_wait_s,
    }


def check_definitions(definitions: Definitions) -> None:
    """Raise CasekitError for a name that is taken, or a pattern that does not compile."""
    taken = indicators(Session(), Meta(), False)
    for name, definition in definitions.items():
        where = f"conditions.json: the indicator {name}"
        if name in taken:
            raise CasekitError(f"{where} has the name of a built-in one. Rename it.")
        try:
            for key in ("input_match", "output_match"):
                patterns.compiled(definition.get(key, ""))
        except GraderFault as fault:
            raise CasekitError(f"{where}: {fault}. Correct it.") from fault


def suite_indicators(transcript: Transcript, definitions: Definitions) -> dict[str, int | None]:
    """How many calls each definition matches. None where that is not known."""
    counts: dict[str, int | None] = dict.fromkeys(definitions)
    for name, definition in definitions.items() if transcript.calls_recorded else ():
        with suppress(GraderFault):  # The pattern ran out of time.
            counts[name] = sum(_matches(call, definition) for call in transcript.calls)
    return counts


def _matches(call: ToolCall, definition: Mapping[str, str]) -> bool:
    return (
        definition.get("tool", call.name) == call.name
        and patterns.matches(definition.get("input_match", ""), call.input_text)
        and patterns.matches(definition.get("output_match", ""), call.output)
    )


def _of_calls(transcript: Transcript) -> dict[str, Any]:
    commands = transcript.commands
    script = "\n".join(commands)
    shell = zip(_named(transcript, "Bash"), commands, strict=True)
    tp = [(command, call.output) for call, command in shell if _TP.search(command)]
    missing = ["no such " in output and bool(_MISSING_NAME.search(output)) for _, output in tp]
    reads = _inputs(transcript, "Read", "file_path")
    skills = _inputs(transcript, "Skill", "skill")
    skill_files = sum(_has(path, ("/skills/", "SKILL.md")) for path in reads)
    skill_files += sum(_has_skill_file(command) for command in commands)
    urls = _inputs(transcript, "WebFetch", "url") + _inputs(transcript, "WebSearch", "url")
    written = _inputs(transcript, "Write", "file_path")

    def read(name: str) -> bool:
        return name in script or any(path.endswith(name) for path in reads)

    return {
        "tool_calls": sum(not call.implied for call in transcript.calls),
        "bash_calls": len(commands),
        "tp_invocations": len(tp),
        "sql_bash_calls": sum(bool(_SQL.search(command)) for command in commands),
        "used_warm_session": any(_has(command, _WARM) for command, _ in tp),
        "used_python_api": _has(script, _PYTHON),
        "downloaded_tp": _has(script, _DOWNLOADS) or bool(_PIP.search(script)),
        "skill_invoked": bool(skills or skill_files),
        "skills": skills,
        "read_skill_files": skill_files,
        "read_setup_md": read("setup.md"),
        "read_querying_md": read("querying.md"),
        "ran_help": bool(_HELP.search(script)),
        "ran_help_agent": bool(_HELP_AGENT.search(script)),
        "web_fetches": len(urls),
        "fetched_perfetto_dev": any(_has(url, _DOCS) for url in urls),
        "sql_errors": sum(is_sql_error(output) for _, output in tp),
        "missing_name_errors": sum(missing),
        "missing_name_recovered_next": sum(a and not b for a, b in pairwise(missing)),
        "wrote_report_file": any("report" in path.lower() for path in written)
        or bool(_REPORT_FILE.search(script)),
    }


def is_sql_error(output: str) -> bool:
    """Whether the output of a trace processor reports a failed query."""
    if "no such " in output and _MISSING_NAME.search(output):
        return True
    if "Traceback (most recent call last)" in output:
        return True
    # The pattern has no fixed start, so it is tried only where it can match.
    return _has(output, ("rror", "RROR:")) and bool(_ERROR_LINE.search(output))


def _has_skill_file(command: str) -> bool:
    return _has(command, ("SKILL.md", "/skills/")) and bool(_SKILL_FILE.search(command))


def _named(transcript: Transcript, tool: str) -> list[ToolCall]:
    return [call for call in transcript.calls if call.name == tool]


def _inputs(transcript: Transcript, tool: str, key: str) -> list[str]:
    return [str(call.input.get(key, "")) for call in _named(transcript, tool)]


def _has(text: str, phrases: Sequence[str]) -> bool:
    return any(map(text.__contains__, phrases))
