"""Keys that say whether a stored trial, or its grading, is still valid.

They come from parsed values and content hashes and never from paths, so a suite can be moved,
and a comment or a line end can change, without a trial being paid for again. A part that is
empty or has its default is left out, so that committed baseline evidence outlasts a new setting.
"""

from collections.abc import Mapping
from pathlib import Path

from casekit.hashing import tree_sha256, value_sha256
from casekit.suite.case import Case
from casekit.suite.conditions import Condition
from casekit.suite.secrets import is_credential
from casekit.suite.variables import Variables


def input_hashes(case: Case) -> dict[str, str | None]:
    """By `dst`. An input that is not on this machine counts by its recorded hash."""
    return {f.dst: tree_sha256(f.path) if f.path.exists() else f.sha256 for f in case.files}


def case_key(case: Case) -> str:
    """What the agent is asked, and the files that it gets."""
    return value_sha256([case.prompt, input_hashes(case)])


def condition_key(condition: Condition, variables: Variables) -> str:
    """What the agent is given. The condition's name and model are no part of it."""
    folders = [(value, name) for name, value in variables.values.items() if value.startswith("/")]
    folders.sort(key=lambda folder: -len(folder[0]))

    # The longest first, so that a folder does not take the place of a file in it.
    named = sorted(condition.env_assets, key=lambda asset: -len(str(asset)))

    def portable(text: str) -> str:
        for asset in named:
            if str(asset) in text:
                text = text.replace(str(asset), tree_sha256(asset))
        for value, name in folders:
            text = text.replace(value, f"{{{name}}}")
        return text

    def content(name: str, text: str) -> str:
        if is_credential(name):  # A new value for `$TOKEN` makes no new condition.
            return str(condition.raw["env"][name])
        return tree_sha256(Path(text)) if Path(text) in condition.env_assets else portable(text)

    optional = {
        "tools": sorted(condition.tools),
        "network": condition.network != Condition.network and condition.network,
        "allow": sorted(condition.allow),
    }
    return value_sha256(
        {
            "path": [tree_sha256(folder) for folder in condition.path],
            "plugin_dirs": [tree_sha256(folder) for folder in condition.plugin_dirs],
            "env": {name: content(name, value) for name, value in condition.env.items()},
            "append_system_prompt": portable(condition.append_system_prompt or ""),
            "effort": condition.effort,
            **{name: value for name, value in optional.items() if value},
        }
    )


def hint_key(case: Case) -> str | None:
    return value_sha256(case.hint)[:12] if case.hint else None


def guided_key(condition: str) -> str:
    """The key of a condition in which each case comes with its hint."""
    return value_sha256([condition, "guided"])


def trial_key(
    case: str, condition: str, agent: str, model: str | None, setup: Mapping[str, str] | None = None
) -> str:
    """From the keys of a case and a condition, the agent and model, and `Meta.setup`."""
    return value_sha256([case, condition, agent, model, *([setup] if setup else [])])


def grading_key(case: Case, judge: str | None) -> str:
    """`judge` names the judge, its model and its votes. It counts only where a grader asks it."""
    graders = {
        grader.name: {**grader.settings, "scored": grader.scored, "weight": float(grader.weight)}
        for grader in case.graders
    }
    return value_sha256([graders, judge if case.asks_judge else None])
