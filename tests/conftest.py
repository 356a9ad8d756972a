import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def scratch_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache of results."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CASEKIT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("CASEKIT_TRACE_PROCESSOR", raising=False)
        yield


@pytest.fixture
def suite(tmp_path, monkeypatch):
    """An empty suite, which is the working directory."""
    root = tmp_path / "suite"
    root.mkdir()
    monkeypatch.chdir(root)
    return root
