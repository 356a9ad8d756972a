import pytest

from tests.support.investigation import long_investigation, write_suite
from tests.support.lab import MODELS, Lab


@pytest.fixture(scope="session")
def investigated(tmp_path_factory):
    """By CLI, the results of one full-length trial: the real CLI and tool, and a scripted model."""
    root = tmp_path_factory.mktemp("investigated")
    lab = Lab(root / "lab", write_suite(root / "suite"))
    try:
        lab.model.route = long_investigation
        for agent, model in MODELS.items():
            lab.need(agent)
            flags = "--agent", agent, "--model", model, "--judge", "none", "--runs", 1
            ran = lab.runner("run", *flags, "--out", agent)
            assert ran.returncode == 0, ran.stderr
    finally:
        lab.close()
    return {agent: lab.suite / agent for agent in MODELS}
