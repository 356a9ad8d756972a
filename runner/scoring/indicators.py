"""Process indicators: how an agent went about its work. None of them affects a score."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from casekit.grading.transcript import ToolCall, Transcript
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
    r"^(?:\[[\d. ]+\] +\S+ +)?(?:\w+ )?error:|: syntax error|^syntax error", re.I | re.M
)

_WARM = ("--remote", "server unix", "--httpd", "server http")
_PYTHON = ("from perfetto", "import perfetto", "TraceProcessor(")
_DOWNLOADS = ("get.perfetto.dev", "perfetto-luci-artifacts", "releases/download")
_DOCS = ("perfetto.dev", "github.com/google/perfetto")


def indicators(session: Session, wall_seconds: float | None, contaminated: bool) -> dict[str, Any]:
    """In the order in which Perfetto's runner stores them. What is not known is None."""
    duration = session.duration_s or wall_seconds
    return {
        "turns": session.turns,
        "cost_usd": session.cost_usd,
        "duration_s": None if duration is None else round(duration, 1),
        "input_tokens": session.input_tokens,
        "output_tokens": session.output_tokens,
        **_of_calls(session.transcript),
        "contaminated": contaminated,
        "is_error": session.ending is not Ending.ANSWERED,
        "final_chars": len(session.transcript.final_answer),
    }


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
        "sql_errors": sum(
            lacks or _failed(output) for lacks, (_, output) in zip(missing, tp, strict=True)
        ),
        "missing_name_errors": sum(missing),
        "missing_name_recovered_next": sum(a and not b for a, b in pairwise(missing)),
        "wrote_report_file": any("report" in path.lower() for path in written)
        or bool(_REPORT_FILE.search(script)),
    }


def _failed(output: str) -> bool:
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
