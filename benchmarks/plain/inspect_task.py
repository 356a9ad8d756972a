"""The peers' benchmark as a task for Inspect, which runs this in its own environment."""

# mypy: ignore-errors

import json
import re
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput
from inspect_ai.scorer import Score, accuracy, scorer
from inspect_ai.solver import solver
from inspect_ai.util import subprocess

WORK = json.loads(Path("work.json").read_bytes())


@solver
def program():
    async def solve(state, generate):
        done = await subprocess([WORK["agent"]], input=state.input_text)
        state.output = ModelOutput.from_content("program", done.stdout)
        state.messages.append(state.output.message)
        return state

    return solve


@scorer(metrics={"*": [accuracy()]})
def patterns():
    async def score(state, target):
        answer = state.output.completion
        return Score(value={k: int(bool(re.search(p, answer))) for k, p in WORK["graders"].items()})

    return score


@task
def trials():
    return Task([Sample(prompt) for prompt in WORK["prompts"]], solver=program(), scorer=patterns())
