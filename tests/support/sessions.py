"""A stored trial's session, as the runner read it."""

from runner.agents import read_session
from tests.support.trials import stored


def session_of(lab, condition="baseline"):
    trial = stored(lab, condition)
    events = (trial.folder / "transcript.jsonl").read_bytes()
    stderr, meta = (trial.folder / "stderr.txt").read_text(), trial.meta
    return read_session(meta["agent"], events, stderr, meta["exit_code"], meta["timed_out"])
