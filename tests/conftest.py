import os
import signal

import platformdirs
import pytest
from hypothesis import settings

from tests.support.lab import lab
from tests.support.runs import agent

__all__ = ["agent", "lab"]

# A background job ignores SIGINT, and so would every program that a test means to interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of results."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CASEKIT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        # Only the compiled engine is shared, also with programs that get a scratch HOME.
        compiled = os.environ.get(
            "CASEKIT_ENGINE_DIR", platformdirs.user_cache_dir("casekit-engine")
        )
        patch.setenv("CASEKIT_ENGINE_DIR", compiled)
        patch.delenv("CASEKIT_TRACE_PROCESSOR", raising=False)
        yield


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """An empty suite, which is the working directory."""
    root = tmp_path / "suite"
    root.mkdir()
    monkeypatch.chdir(root)
    return root
